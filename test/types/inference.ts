// Checked by the compiler in `npm run typecheck`. It is never run.
import { agent, type Context, tool } from "hawser";
import { expectTypeOf } from "vitest";
import { z } from "zod";

const add = tool({
  name: "add",
  input: z.object({ a: z.number(), b: z.number().default(1) }),
  approve: (args) => args.a > args.b,
  async run(args) {
    expectTypeOf(args).toEqualTypeOf<{ a: number; b: number }>();
    return { sum: args.a + args.b, at: new Date() };
  },
});

tool({
  name: "plain",
  input: {
    type: "object",
    properties: { to: { type: "string" }, tags: { type: "array", items: { enum: ["a", "b"] } } },
    required: ["to"],
  },
  run: (args) => expectTypeOf(args).toEqualTypeOf<{ to: string; tags?: ("a" | "b")[] }>(),
});

const ping = tool({ name: "ping", run: () => "pong" });

export async function use(ctx: Context): Promise<void> {
  expectTypeOf((await ctx.call(add, { a: 1 })).data).toEqualTypeOf<{ sum: number; at: string }>();
  await ctx.call(ping);
  // @ts-expect-error: the argument has the wrong type
  await ctx.call(add, { a: "1" });
  // @ts-expect-error: the arguments are missing
  await ctx.call(add);
  expectTypeOf(await ctx.step("when", () => new Date())).toEqualTypeOf<string>();
  expectTypeOf(await ctx.ask({ message: "Name?" })).toEqualTypeOf<string>();
  expectTypeOf(await ctx.ask({ message: "Sure?", schema: z.object({ ok: z.boolean() }) })).toEqualTypeOf<{
    ok: boolean;
  }>();
}

agent({ name: "both", tools: [add, ping], model: "openai/gpt-6.2-sol" });
// @ts-expect-error: an agent has a model or a function, not both
agent({ name: "both", model: "openai/gpt-6.2-sol", run: () => "hi" });
