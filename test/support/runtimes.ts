import {
  type Agent,
  type App,
  agent,
  type Context,
  type RemoteAgent,
  type ServeOptions,
  type StartOptions,
  serve,
  start,
} from "hawser";
import { inject, onTestFinished } from "vitest";
import { tempStore } from "./files.ts";

const quiet = () => ({ store: inject("postgres") ? tempStore() : ":memory:", log: () => {}, grace: 0 });

/** The agent "a", made of this function. */
export function code(run: (ctx: Context) => unknown): Agent {
  return agent({ name: "a", run });
}

/** A quiet runtime that is closed when the test ends. Closing it does not wait for writes. */
export async function started(target: App | Agent, options: StartOptions = {}) {
  const runtime = await start(target, { ...quiet(), ...options });
  onTestFinished(() => runtime.close());
  return runtime;
}

/** The same, served on a free loopback port. */
export async function served(target: App | Agent, options: ServeOptions = {}) {
  const server = await serve(target, { ...quiet(), port: 0, ...options });
  onTestFinished(() => server.close());
  return server;
}

/** An agent that passes each request to this one, and gives the whole result as data. */
export function relay(remote: RemoteAgent): Agent {
  return agent({
    name: "relay",
    agents: [remote],
    async run(ctx) {
      const { text, parts } = await ctx.delegate(remote, ctx.message.parts);
      return { text, parts };
    },
  });
}

/** A promise that the test resolves. */
export function gate<T = void>(): Promise<T> & { open(value: T): void } {
  const { promise, resolve: open } = Promise.withResolvers<T>();
  return Object.assign(promise, { open });
}
