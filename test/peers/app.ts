// What other people's clients are tried against. The peers' own servers offer the same where they can.
import { agent, app, prompt, resource, tool } from "hawser";
import { z } from "zod";

const add = tool({
  name: "add",
  effect: "read",
  input: z.object({ a: z.number(), b: z.number() }),
  output: z.object({ sum: z.number() }),
  run({ a, b }, ctx) {
    ctx.progress("Adding");
    ctx.log("Added");
    return { sum: a + b };
  },
});

const greet = tool({
  name: "greet",
  effect: "read",
  run: async (_, ctx) => `Hello ${(await ctx.ask({ message: "Who?", schema: z.object({ name: z.string() }) })).name}`,
});

const poem = tool({ name: "poem", effect: "read", run: async (_, ctx) => (await ctx.sample("A poem")).text });

const fail = tool({
  name: "fail",
  effect: "read",
  run() {
    throw new Error("Out of order");
  },
});

const media = tool({
  name: "media",
  effect: "read",
  run: () => [
    { type: "file", mediaType: "image/png", base64: "aGk=" },
    { type: "file", mediaType: "audio/wav", base64: "aGk=" },
    { type: "file", name: "a.bin", mediaType: "application/octet-stream", base64: "aGk=" },
    { type: "file", name: "note", url: "notes://7" },
  ],
});

export default app({
  name: "ours",
  agents: [agent({ name: "echo", run: (ctx) => `You said ${ctx.text}` })],
  tools: [add, greet, poem, fail, media],
  resources: [resource({ uri: "notes://{id}", name: "note", read: ({ id }) => `Note ${id}` })],
  prompts: [
    prompt({
      name: "review",
      input: z.object({ language: z.string() }),
      complete: { language: ["go", "java", "python"] },
      run: ({ language }) => `Review my ${language}`,
    }),
  ],
  pageSize: 4,
});
