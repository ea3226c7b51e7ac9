import { type AgentOptions, agent, app, mcp, tool } from "hawser";
import { crashAtEachRecord, type ScriptedRequest, scriptedModel } from "hawser/testing";
import { expect, test } from "vitest";
import { tempStore } from "../../../test/support/files.ts";
import { rpc, saying } from "../../../test/support/http.ts";
import { instructionIn, lastRequest, lastResults } from "../../../test/support/prompts.ts";
import { APIS, providerServer } from "../../../test/support/providers/server.ts";
import { served, started } from "../../../test/support/runtimes.ts";

const VERBS = "list get create update delete search archive export share count".split(" ");
const THINGS = "invoice customer ticket order refund project comment label webhook report".split(" ");

/** `count` tools, of which each hundred differs from the rest by a number. */
function server(name: string, count: number) {
  const tools = Array.from({ length: count }, (_, at) => {
    const [verb, thing] = [VERBS[at % 10], THINGS[Math.floor(at / 10) % 10]];
    const own = `${verb}_${thing}${Math.floor(at / 100) || ""}`;
    const input = { type: "object", properties: { id: { type: "string" } } };
    return tool({
      name: own,
      description: `Will ${verb} the ${thing}s.`,
      input,
      effect: "read",
      run: () => `${name}_${own} ran`,
    });
  });
  return { mount: mcp({ name, app: app({ name, tools }) }), names: tools.map((one) => `${name}_${one.name}`) };
}

/** Searches for what it is asked, and calls the first tool that this has added to the request. */
const seeker = () =>
  scriptedModel((request) => {
    const results = request.prompt.filter(({ role }) => role === "tool").length;
    if (results === 0) return { calls: [{ name: "search_tools", args: { query: lastRequest(request) } }] };
    return results === 1 ? { calls: [{ name: request.tools?.[1]?.name ?? "" }] } : lastResults(request);
  });

test("with 500 tools the first request is under a tenth of one that lists them, and each can be reached", async () => {
  const { mount, names } = server("crm", 500);
  const [model, whole] = [seeker(), scriptedModel(["ok"])];
  await (await started(agent({ name: "a", model: whole, tools: [mount], maxTools: 500 }))).run(names[0] as string);
  const runtime = await started(agent({ name: "a", model, tools: [mount] }));
  const replies = await Promise.all(names.map(async (name) => (await runtime.run(name)).text));
  expect(replies).toEqual(names.map((name) => `${name} ran`));
  expect(whole.requests[0]?.tools).toHaveLength(500);
  expect(JSON.stringify(model.requests[0]).length).toBeLessThan(JSON.stringify(whole.requests[0]).length / 10);
  expect((await runtime.run("archiving a customers")).text).toMatch(/^crm_archive_customer/);
});

test("a provider that takes 128 tools is never sent more, and no tool vanishes (field case 25)", async () => {
  const servers = [server("one", 90), server("two", 90)];
  const names = servers.flatMap((one) => one.names);
  const { openai: api } = APIS;
  const { requests } = await providerServer(api, (body) => {
    const some = names.slice(api.results(body).length).slice(0, 20);
    return some.length > 0 ? { calls: some.map((query) => ({ name: "search_tools", args: { query } })) } : "Done";
  });
  const own = tool({ name: "own", run: () => "" });
  const tools = [own, ...servers.map(({ mount }) => mount)];
  expect((await (await started(agent({ name: "a", model: api.model, tools }))).run("go")).text).toBe("Done");
  const offered = requests.map((body) => api.tools(body).map(({ name }) => name));
  expect(offered[0]).toEqual(["search_tools", "own"]);
  expect(new Set(offered.flat())).toEqual(new Set(["search_tools", "own", ...names]));
});

test("a search and its call end alike wherever a crash falls", async () => {
  const finder = agent({ name: "a", model: seeker(), tools: [server("crm", 70).mount] });
  expect((await crashAtEachRecord(finder, "crm_get_ticket")).result.text).toBe("crm_get_ticket ran");
});

const HUGE = `a${"😀é".repeat(850_000)}THE END`;
const dump = tool({ name: "dump", effect: "read", run: () => HUGE });

test("a huge result reaches the model in pages, the app whole, and remote callers not at all (field case 33)", async () => {
  const { local: api } = APIS;
  const { requests } = await providerServer(api, (body, size) => {
    const results = api.results(body);
    const id = /id "(\w+)"/.exec(results[0] ?? "")?.[1];
    if (size > 400_000) return { status: 400, message: "Too much" };
    if (results.length === 0) return { calls: [{ name: "dump", args: {} }] };
    const followUp = body.messages.at(-1).content === "And the end?";
    return followUp ? { calls: [{ name: "read_result", args: { id, find: "THE" } }] } : "Seen";
  });
  const reader = agent({ name: "a", model: api.model, tools: [dump] });
  const runtime = await started(reader);
  const first = await runtime.run("Dump it");
  expect(first.text).toBe("Seen");
  expect(first.artifacts.at(-1)?.parts[0]).toMatchObject({ text: HUGE });
  expect((await runtime.run("And the end?", { contextId: first.contextId })).text).toBe("Seen");

  const [start = "", end] = api.results(requests.at(-1));
  expect(start.isWellFormed() && HUGE.startsWith(start.split("\n")[0] as string)).toBe(true);
  expect(start).toContain(`${HUGE.length - 40_000} more are left out`);
  expect(end).toMatch(/^THE END\n.*That is the end/);
  const { result } = await rpc(`${(await served(reader)).url}/a2a`, "SendMessage", saying("Dump it"));
  expect(result.task.artifacts).toMatchObject([{ parts: [{ text: "Seen" }] }]);
});

test("pages add up to the whole result, wherever a crash falls", async () => {
  const whole = "ab😀".repeat(5);
  const model = scriptedModel((request) => {
    const results = request.prompt.flatMap((message) =>
      message.role === "tool" ? lastResults({ prompt: [message] }) : [],
    );
    const [, id, offset] = /id "(\w+)" and offset (\d+)/.exec(results.at(-1) ?? "") ?? [];
    if (results.length === 0) return { calls: [{ name: "dump" }] };
    return id
      ? { calls: [{ name: "read_result", args: { id, offset: Number(offset) } }] }
      : results.map((page) => page.split("\n")[0]).join("");
  });
  const tools = [tool({ name: "dump", effect: "read", run: () => whole })];
  expect((await crashAtEachRecord(agent({ name: "a", model, tools, maxResult: 7 }), "go")).result.text).toBe(whole);
});

const isSummarising = (request: ScriptedRequest) => instructionIn(request).startsWith("Summarise");
const factsIn = (value: unknown) => [...new Set(JSON.stringify(value).match(/fact\d+/g))].join(" ");

test("a long conversation is summarised once, keeps its facts, and has the same prefix after a restart", async () => {
  const model = scriptedModel((request) => (isSummarising(request) ? factsIn(request.prompt) : "Noted"));
  const store = tempStore();
  for (let turn = 0; turn < 8; turn++) {
    const runtime = await started(agent({ name: "a", model, compactAt: 1000 }), { store });
    await runtime.run(`fact${turn} ${"blah ".repeat(160)}`, { contextId: "c" });
    await runtime.close();
  }
  const prompts = model.requests.filter((request) => !isSummarising(request)).map(({ prompt }) => prompt);
  expect(factsIn(prompts.at(-1))).toBe("fact0 fact1 fact2 fact3 fact4 fact5 fact6 fact7");
  expect(Math.max(...prompts.map((prompt) => JSON.stringify(prompt).length))).toBeLessThan(5500);
  const breaks = prompts.filter(
    (prompt, at) => !JSON.stringify(prompt).startsWith(JSON.stringify(prompts[at - 1] ?? []).slice(0, -1)),
  );
  expect(breaks).toHaveLength(1);
});

test("each prompt of a conversation is the same whether or not the runtime remembers the one before", async () => {
  const image = { type: "file", mediaType: "image/png", base64: "AAAA" };
  const tools = [tool({ name: "look", input: { type: "object" }, run: ({ at }) => (at === "map" ? [image] : at) })];
  async function promptsOf(restarting: boolean) {
    const model = scriptedModel((request) =>
      request.prompt.at(-1)?.role === "user"
        ? { calls: [{ name: "look", id: "same", args: { at: lastRequest(request) } }] }
        : "Seen",
    );
    const store = tempStore();
    const open = () => started(agent({ name: "a", model, tools }), { store });
    let runtime = await open();
    for (const text of ["sky", "sea", "map", "sand", "map", "sun", "moon"]) {
      await runtime.run(text, { contextId: "c" });
      if (restarting) runtime = await runtime.close().then(open);
    }
    return model.requests.map(({ prompt }) => prompt);
  }
  const prompts = await promptsOf(false);
  expect(prompts).toHaveLength(14);
  expect(prompts).toEqual(await promptsOf(true));
});

function digger(options: Partial<AgentOptions>) {
  const dig = tool({
    name: "dig",
    input: { type: "object" },
    effect: "read",
    run: ({ n }) => `fact${n} ${"dirt ".repeat(400)}`,
  });
  return agent({ name: "a", tools: [dig], ...options } as AgentOptions);
}

function dig(prompt: unknown) {
  const n = factsIn(prompt).split(" ").filter(Boolean).length;
  return n < 5 ? { calls: [{ name: "dig", args: { n } }] } : factsIn(prompt);
}

test("a long turn is summarised as it goes and keeps its request, wherever a crash falls", async () => {
  const model = scriptedModel((request) => (isSummarising(request) ? factsIn(request.prompt) : dig(request.prompt)));
  const { result } = await crashAtEachRecord(digger({ model, compactAt: 1200 }), "Dig deep");
  expect(result.text).toBe("fact0 fact1 fact2 fact3 fact4");
  expect(model.requests.some(isSummarising)).toBe(true);
  for (const request of model.requests.filter((one) => !isSummarising(one))) {
    expect(JSON.stringify(request.prompt).match(/Dig deep/g)).toHaveLength(1);
  }
});

test("a model with a small window has its conversation summarised when it says that it is too long", async () => {
  const { anthropic: api } = APIS;
  await providerServer(api, (body, size) => {
    if (size > 6000) return { status: 400, message: "prompt is too long: 9 tokens > 8 maximum" };
    return body.tools ? dig(body.messages) : factsIn(body.messages);
  });
  const runtime = await started(digger({ model: api.model }));
  expect((await runtime.run("Dig deep")).text).toBe("fact0 fact1 fact2 fact3 fact4");
  expect((await runtime.run("x".repeat(7000))).error).toContain("prompt is too long");
});
