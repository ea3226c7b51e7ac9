import { type Agent, agent, type McpOptions, mcp } from "hawser";

/** An agent that calls the server's tool that its message names, as in `echo {"text":"hi"}`. */
export function callerOf(options: McpOptions): Agent {
  return agent({
    name: "caller",
    tools: [mcp(options)],
    async run(ctx) {
      const [, tool, args] = /^(\S+)(.*)$/s.exec(ctx.text) ?? [];
      return (await ctx.call(`${options.name}_${tool}`, JSON.parse(args || "{}"))).text;
    },
  });
}
