import { json } from "node:stream/consumers";
import { a2a, agent, app, embeddingModel, type MemoryOptions, memory } from "hawser";
import { crashAtEachRecord, type ScriptedReply, scriptedModel } from "hawser/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { listening } from "../../test/support/http.ts";
import { instructionIn, lastRequest, lastResults } from "../../test/support/prompts.ts";
import { code, served, started } from "../../test/support/runtimes.ts";

const call = (name: string, args: object): ScriptedReply => ({ calls: [{ name, args }] });

/** Saves each request, and answers with the memories that it was given unasked. */
function keeper(options?: MemoryOptions) {
  const model = scriptedModel([
    (request) => call("save_memory", { text: lastRequest(request) }),
    (request) => `[${[...instructionIn(request).matchAll(/"text":(".*")/g)].map(([, text]) => text)}]`,
  ]);
  return agent({ name: "keeper", model, tools: [memory(options)] });
}

test("over A2A, a model is reminded of what that user said before, and of nobody else's", async () => {
  const auth = { tokens: { "token-a": "ann", "token-b": "bob" } };
  const [closed, open] = [await served(app({ agents: [keeper()], auth })), await served(keeper())];
  async function say(text: string, token?: string) {
    const remote = token ? a2a(closed.url, { headers: { authorization: `Bearer ${token}` } }) : a2a(open.url);
    const caller = await started(code(async (ctx) => (await ctx.delegate(remote, text)).text));
    return JSON.parse((await caller.run("go")).text);
  }
  await say("Likes tea", "token-a");
  await say("Likes gin");
  expect([await say("Hi", "token-a"), await say("Hi", "token-b"), await say("Hi")]).toEqual([["Likes tea"], [], []]);
});

test("of more memories than fit, those that match the request come before the latest", async () => {
  const runtime = await started(keeper({ preload: 2 }));
  for (const text of ["Has a dog", "Likes tea", "Lives in Oslo"]) await runtime.memory({ user: "ann" }).save(text);
  const { text } = await runtime.run("Food for dogs?", { user: "ann" });
  expect(JSON.parse(text)).toEqual(["Has a dog", "Lives in Oslo"]);
});

test("a model saves, finds and forgets, wherever a crash falls", async () => {
  const model = scriptedModel([
    call("save_memory", { text: "Likes green tea" }),
    call("save_memory", { text: "Likes rain" }),
    call("search_memory", { query: "tea" }),
    (request) => call("forget_memory", { id: JSON.parse(lastResults(request)).id }),
    call("search_memory", { query: "likes" }),
    lastResults,
  ]);
  const { result } = await crashAtEachRecord(agent({ name: "a", model, tools: [memory()] }), "go", { user: "ann" });
  expect(JSON.parse(result.text)).toMatchObject({ text: "Likes rain" });
}, 120_000);

test.each([
  ["local", "HAWSER_MODEL_URL"],
  ["openai", "OPENAI_BASE_URL"],
])("an embedding model of %s is called by name", async (provider, variable) => {
  const url = await listening(async (request, response) => {
    const { input } = (await json(request)) as { input: string[] };
    const data = input.map((text) => ({ embedding: /dog|pet/.test(text) ? [3, 0] : [0, 3] }));
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ data }));
  });
  vi.stubEnv(variable, `${url}/v1`).stubEnv("OPENAI_API_KEY", "key");
  onTestFinished(() => void vi.unstubAllEnvs());
  const embedding = `${provider}/small`;
  const runtime = await started(keeper({ embedding, preload: 1 }));
  await runtime.run("Has a dog", { user: "ann" });
  await runtime.memory({ user: "ann" }).save("Likes tea", { embedding: embeddingModel(embedding) });
  expect((await runtime.run("Any pets?", { user: "ann" })).text).toBe('["Has a dog"]');
});

test("an embedding model is tried again after a rate limit, and a request that it refuses is matched by words", async () => {
  const statuses = [429, 200, 400];
  const url = await listening((_, response) => {
    const body = { embedding: { values: [1, 0] }, error: { code: 0, status: "NO", message: "No" } };
    response.writeHead(statuses.shift() ?? 200, { "retry-after": "0" }).end(JSON.stringify(body));
  });
  vi.stubEnv("HAWSER_GOOGLE_URL", url).stubEnv("GOOGLE_GENERATIVE_AI_API_KEY", "key");
  onTestFinished(() => void vi.unstubAllEnvs());
  const runtime = await started(keeper({ embedding: "google/small", preload: 1 }));
  await runtime.memory({ user: "ann" }).save("Has a dog", { embedding: embeddingModel("google/small") });
  await runtime.memory({ user: "ann" }).save("Likes tea");
  expect((await runtime.run("Food for dogs?", { user: "ann" })).text).toBe('["Has a dog"]');
  expect(statuses).toEqual([]);
});

test("an unknown provider of embeddings is refused at once", () => {
  expect(() => memory({ embedding: "anthropic/x" })).toThrow("with one of: google, openai, ollama, local");
});
