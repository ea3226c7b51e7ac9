import { createRequire } from "node:module";
import { type AgentOptions, agent, type Part, tool } from "hawser";
import { scriptedModel } from "hawser/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { tempStore } from "../../test/support/files.ts";
import { listening } from "../../test/support/http.ts";
import type { Api, Wire } from "../../test/support/providers/api.ts";
import { APIS, providerServer, type Reply } from "../../test/support/providers/server.ts";
import { gate, started } from "../../test/support/runtimes.ts";

const { anthropic, google, local, ollama, openai } = APIS;

/** Gives a function that takes the next turn of one conversation. */
async function talkTo({ model }: Pick<Api, "model">, options: Partial<AgentOptions> = {}, store?: string) {
  const runtime = await started(agent({ name: "a", model, ...options } as AgentOptions), store ? { store } : {});
  return (input: string | Part[]) => runtime.run(input, { contextId: "c" });
}

/** The reply "Half", with one word of its stream changed. */
function altered(api: Api, from: string, to: string): Reply {
  return { events: JSON.parse(JSON.stringify(api.events({ text: "Half" }, "1")).replace(from, to)) };
}

const image = (base64: string): Part => ({ type: "file", mediaType: "image/png", base64 });
const giving = (value: unknown) => [tool({ name: "look", effect: "read", run: () => value })];
const LOOK = { calls: [{ name: "look", args: {} }] };

describe("a reply that did not end properly", () => {
  test.each<[string, Api, Reply]>([
    ["Anthropic's stream stops", anthropic, { events: anthropic.events({ text: "Half" }, "1").slice(0, -2) }],
    ["OpenAI's stream stops", openai, { events: openai.events({ text: "Half" }, "1").slice(0, -1) }],
    ["Gemini's stream stops", google, altered(google, ',"finishReason":"STOP"', "")],
    ["a local stream stops", local, altered(local, ',"finish_reason":"stop"', "")],
    ["Gemini finds it malformed", google, altered(google, "STOP", "MALFORMED_RESPONSE")],
    ["a server aborts it", local, altered(local, '"stop"', '"abort"')],
    ["a gateway fails midway", local, { events: [{ error: { code: 502, message: "Upstream is gone" } }] }],
  ])("is asked for again when %s", async (_, api, broken) => {
    // This draw makes the wait before another try nothing.
    const random = vi.spyOn(Math, "random").mockReturnValue(-1);
    onTestFinished(() => random.mockRestore());
    await providerServer(api, [broken, "Whole"]);
    expect(await (await talkTo(api))("hi")).toMatchObject({ error: undefined, text: "Whole" });
  });

  test("is not taken for one when a server has its own word for the end", async () => {
    await providerServer(local, [altered(local, '"stop"', '"eos_token"')]);
    expect((await (await talkTo(local))("hi")).text).toBe("Half");
  });

  test.each([
    ["refusal", /a content filter stopped it \(refusal\)/],
    ["pause_turn", /incomplete \(pause_turn\)/],
    ["max_tokens", /limit on output.*"maxOutputTokens"/],
  ])("fails the task at once if its reason is %s", async (reason, error) => {
    await providerServer(anthropic, [altered(anthropic, "end_turn", reason), "Whole"]);
    expect((await (await talkTo(anthropic))("hi")).error).toMatch(error);
  });
});

describe("a conversation that is too long", () => {
  const LONG = "word ".repeat(1000);
  const isSummarising = (body: Wire) => JSON.stringify(body).includes("Summarise this");

  test.each<[string, Api, Reply]>([
    ["xAI", local, { status: 400, message: "This model's maximum prompt length is 8 but the request contains 9" }],
    ["Groq", local, { status: 400, message: "Please reduce the length of the messages or completion" }],
    ["Bedrock", local, { status: 400, message: "Input is too long for requested model." }],
    ["a server with its own form of error", local, { status: 400, body: { error: "Context length exceeded" } }],
    ["OpenAI's quota", openai, { status: 429, message: "Request too large for m on tokens per min (TPM): Limit 8" }],
    ["Anthropic", anthropic, { status: 400, message: "input length and `max_tokens` exceed context limit: 5 + 4 > 8" }],
    ["Anthropic, midway", anthropic, altered(anthropic, "end_turn", "model_context_window_exceeded")],
  ])("for %s is summarised", async (_, api, refusal) => {
    const script = ["Noted", refusal, "Done"];
    const { requests } = await providerServer(api, (body) =>
      isSummarising(body) ? "Much was said" : (script.shift() as Reply),
    );
    const say = await talkTo(api);
    await say(LONG);
    expect((await say("And?")).text).toBe("Done");
    expect(JSON.stringify(requests.at(-1))).toContain("Much was said");
  });

  test("for Ollama, which drops its start unsaid, is summarised, or else is an error that names the setting", async () => {
    const { requests } = await providerServer(ollama, (body) => {
      const tokens = Math.min(JSON.stringify(body.messages).split(" ").length + 20, 1200);
      const events = JSON.stringify(ollama.events({ text: isSummarising(body) ? "Much was said" : "Noted" }, "1"));
      return { events: JSON.parse(events.replace('"prompt_tokens":10', `"prompt_tokens":${tokens}`)) };
    });
    const say = await talkTo(ollama);
    await say(LONG);
    expect(requests).toHaveLength(1);
    expect((await say("more ".repeat(500))).text).toBe("Noted");
    expect(JSON.stringify(requests.at(-1))).toContain("Much was said");
    expect((await (await talkTo(ollama))(LONG + LONG)).error).toMatch(/read only 1200 tokens.*OLLAMA_CONTEXT_LENGTH/);
  });

  test("leaves a model room to reason before its summary, and keeps no summary that is cut short", async () => {
    const summaries = [altered(anthropic, "end_turn", "max_tokens")];
    const { requests } = await providerServer(anthropic, (body) =>
      isSummarising(body) ? (summaries.shift() ?? "Much was said") : "Noted",
    );
    const say = await talkTo(anthropic, { compactAt: 1200 });
    await say("word ".repeat(950));
    await say("one ".repeat(20));
    expect((await say("two")).text).toBe("Noted");
    expect(JSON.stringify(requests.slice(3))).not.toContain("Half");
    expect(requests.find(isSummarising).max_tokens).toBe(requests[0].max_tokens);
  });
});

describe("what a provider refuses does not end the conversation", () => {
  test.each([
    [anthropic, "Invalid `signature` in `thinking` block. The block is bound to a different conversation."],
    [openai, "The encrypted content for item rs_1 could not be verified."],
  ])("reasoning that it no longer accepts is left out from then on: %#", async (api, message) => {
    const script = [
      { thought: "hm", signature: "b2xk", text: "One" },
      { thought: "ah", signature: "bmV3", text: "Two" },
      "Three",
    ];
    const { requests } = await providerServer(api, (body) =>
      JSON.stringify(body).includes("b2xk") ? { status: 400, message } : (script.shift() as Reply),
    );
    const store = tempStore();
    const spare = scriptedModel(() => "From the spare");
    for (const text of ["One", "Two", "Three"]) {
      const runtime = await started(agent({ name: "a", model: [api.model, spare] }), { store });
      expect((await runtime.run("hi", { contextId: "c" })).text).toBe(text);
      await runtime.close();
    }
    expect(requests).toHaveLength(4);
    expect(JSON.stringify(requests[3])).toMatch(/One.*bmV3.*Two/);
  });

  test.each([
    [anthropic, { status: 400, message: "At least one of the image dimensions exceed max allowed size" }],
    [local, { status: 500, message: "image input is not supported - hint: you may need to provide the mmproj" }],
  ])("a user's file fails its own turn, and is named in later ones: %#", async (api, refusal) => {
    const { requests } = await providerServer(api, (body) =>
      JSON.stringify(body).includes("AAAA") ? refusal : "Fine",
    );
    const say = await talkTo(api);
    expect((await say([image("AAAA")])).error).toContain(refusal.message);
    expect((await say([image("BBBB")])).text).toBe("Fine");
    expect((await say("And?")).text).toBe("Fine");
    expect(requests).toHaveLength(4);
    expect(JSON.stringify(requests[3])).toMatch(/cannot be shown.*BBBB/);
  });

  test("a tool's image is named, and the turn goes on", async () => {
    await providerServer(anthropic, (body) => {
      if (JSON.stringify(body).includes("AAAA")) return { status: 400, message: "Could not process image" };
      return anthropic.results(body)[0] ?? LOOK;
    });
    const say = await talkTo(anthropic, { tools: giving([image("AAAA")]) });
    expect((await say("Look")).text).toBe("[File (image/png), whose content cannot be shown]");
  });

  test("half a character is never sent", async () => {
    const half = "😀".slice(0, 1);
    const calls = [
      { name: "look", args: { half } },
      { name: "fail", args: {} },
    ];
    await providerServer(anthropic, [{ text: half, calls }, "Done"]);
    const input = { type: "object", properties: { half: { type: "string", description: half } } };
    const fail = tool({ name: "fail", description: half, input, run: () => Promise.reject(new Error(half)) });
    const say = await talkTo(anthropic, { instruction: half, tools: [...giving(half), fail] });
    expect(await say(half)).toMatchObject({ error: undefined, text: "Done" });
  });
});

test("an error in a server's own form gives its reason", async () => {
  await providerServer(local, [{ status: 404, body: { object: "error", message: "No such model" } }]);
  expect((await (await talkTo(local))("hi")).error).toMatch(/status 404: No such model$/);
});

test("Gemini 2.5 gets a response to a call that gave only an image", async () => {
  await providerServer(google, [LOOK, "Seen"]);
  const say = await talkTo({ model: "google/gemini-2.5-flash" }, { tools: giving([image("AAAA")]), retries: 0 });
  expect(await say("Look")).toMatchObject({ text: "Seen", usage: { calls: 2 } });
});

test("an image that the model makes reaches the caller", async () => {
  const picture = '{"inlineData":{"mimeType":"image/png","data":"AAAA"}}';
  await providerServer(google, [altered(google, '{"text":"Half"}', `{"text":"Here"},${picture}`)]);
  expect((await (await talkTo(google))("Draw")).parts).toEqual([{ type: "text", text: "Here" }, image("AAAA")]);
});

test("Ollama gets its reasoning back in the field that it reads, and the name of a PDF", async () => {
  const { requests } = await providerServer(ollama, [{ thought: "hm", ...LOOK }, "Done"]);
  const say = await talkTo(ollama, { tools: giving("ok"), settings: { reasoning: "low" } });
  expect((await say([{ type: "file", mediaType: "application/pdf", base64: "AAAA" }])).text).toBe("Done");
  expect(requests[1]).toMatchObject({ reasoning_effort: "low", messages: [{}, { reasoning: "hm" }, {}] });
});

describe("silence", () => {
  const line = (event: object) => `data: ${JSON.stringify(event)}\n\n`;

  async function serving(api: Api, listener: Parameters<typeof listening>[0]) {
    for (const [name, value] of Object.entries(api.env(await listening(listener)))) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
  }

  test("Anthropic's pings count as signs of life while it reasons unseen", async () => {
    await serving(anthropic, (_, response) => {
      const [first = {}, ...rest] = anthropic.events({ text: "Done" }, "1");
      response.writeHead(200, { "content-type": "text/event-stream" }).write(line(first));
      let pings = 0;
      const timer = setInterval(() => {
        if (++pings < 60) return response.write(line({ type: "ping" }));
        clearInterval(timer);
        response.end(rest.map(line).join(""));
      }, 20);
    });
    expect((await (await talkTo(anthropic, { timeout: 1000, retries: 0 }))("hi")).text).toBe("Done");
  });

  test("a timeout above five minutes is not cut short by that of fetch", async () => {
    const [asked, ready] = [gate(), gate()];
    await serving(local, async (_, response) => {
      asked.open();
      await ready;
      response.end(local.events({ text: "Done" }, "1").map(line).join(""));
    });
    const require = createRequire(import.meta.url);
    const undici: typeof import("undici") = require("undici");
    const before = undici.getGlobalDispatcher();
    // This agent's clock can be moved, unlike that of the one within Node.
    undici.setGlobalDispatcher(new undici.Agent());
    onTestFinished(() => undici.setGlobalDispatcher(before));
    const result = (await talkTo(local, { timeout: 900_000, retries: 0 }))("hi");
    await asked;
    for (const ms of [0, 400_000]) require("undici/lib/util/timers.js").tick(ms);
    ready.open();
    expect(await result).toMatchObject({ error: undefined, text: "Done" });
  });
});

test("a caller cannot have the provider read a bucket with the operator's rights", async () => {
  const model = Object.assign(scriptedModel(["Seen"]), { supportedUrls: { "*": [/./] } });
  const urls = [
    "https://files.test/a.png",
    "gs://pay/a.png",
    "s3://pay/a.png",
    "https://storage.googleapis.com/pay/a.png",
  ];
  const runtime = await started(agent({ name: "a", model }));
  await runtime.run(urls.map((url): Part => ({ type: "file", mediaType: "image/png", url })));
  expect(model.requests[0]?.prompt.at(-1)?.content).toMatchObject(
    ["file", "text", "text", "text"].map((type) => ({ type })),
  );
});
