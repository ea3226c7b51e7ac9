import type { Agent, RemoteAgent } from "../engine/definitions.ts";
import { agent } from "./agent.ts";
import { passOn } from "./pass-on.ts";

/** A local agent that gives each request to a remote one, and its output back. */
export function standIn(remote: RemoteAgent, name: string, description?: string): Agent {
  return agent({
    name,
    description,
    agents: [remote],
    // What the agent chose to show is passed on.
    share: ["thoughts", "tools"],
    async run(ctx) {
      const { parts, metadata: given = {} } = ctx.message;
      const ofRenderer = Object.entries(given).filter(([key]) => key.startsWith("a2uiRenderer"));
      const metadata = ofRenderer.length > 0 ? Object.fromEntries(ofRenderer) : undefined;
      return passOn(ctx, await ctx.delegate(remote, parts, { stream: true, metadata }));
    },
  });
}
