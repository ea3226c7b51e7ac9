import type { Toolset, User } from "hawser";

/** Gives each user a server of their own under one set of names. It starts at their first request. */
export function perUser(name: string, serverFor: (user: User) => Toolset): Toolset {
  return {
    kind: "toolset",
    name,
    prefix: `${name}_`,
    open(host) {
      const servers = new Map<string, ReturnType<Toolset["open"]>>();
      return {
        async tools(caller) {
          const { user } = caller;
          if (!user) throw new Error(`"${name}" is only for callers who have signed in`);
          const server = servers.get(user.id) ?? serverFor(user).open(host);
          servers.set(user.id, server);
          return server.tools(caller);
        },
        async close() {
          await Promise.all([...servers.values()].map((server) => server.close()));
        },
      };
    },
  };
}
