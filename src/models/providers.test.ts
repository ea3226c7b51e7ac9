import { type AgentOptions, agent, app, mcp, tool } from "hawser";
import { describe, expect, test, vi } from "vitest";
import { tempStore } from "../../test/support/files.ts";
import { nodesIn } from "../../test/support/providers/api.ts";
import { APIS, providerServer } from "../../test/support/providers/server.ts";
import { started } from "../../test/support/runtimes.ts";

const NODE = { type: "object", properties: { label: { type: "string" }, next: { $ref: "#/$defs/N" } } };
const SCHEMAS = {
  nested: {
    type: "object",
    properties: { a: { $ref: "#/$defs/N" }, b: { $ref: "#/properties/a" } },
    $defs: { N: NODE },
  },
  loose: {
    type: "object",
    properties: {
      p: { description: "anything" },
      q: { enum: ["x", "y"] },
      r: { type: ["array", "null"], items: { type: "string" } },
      s: { anyOf: [{ type: "integer" }, { type: "array" }] },
    },
  },
  bare: { type: "object" },
  optional: { type: "object", properties: { q: { type: "string" }, limit: { type: "integer" } }, required: ["q"] },
  union: {
    type: "object",
    anyOf: [
      { properties: { id: { type: "string" } }, required: ["id"] },
      { properties: { slug: { type: "string" } }, required: ["slug"] },
    ],
  },
  odd: { type: "object", properties: { "filter[tag]": { type: "string" }, $top: { const: 5 } } },
};

/** An MCP server whose tools give back their names and arguments. */
function mirror(name: string, schemas: Record<string, Record<string, unknown>>) {
  const tools = Object.entries(schemas).map(([name, input]) =>
    tool({ name, input, effect: "read", run: (args) => JSON.stringify([name, args]) }),
  );
  return mcp({ name, app: app({ name: "mirror", tools }) });
}

describe.each(Object.entries(APIS))("%s", (provider, api) => {
  const { model } = api;
  const run = async (options: Partial<AgentOptions> = {}, store?: string) =>
    (await started(agent({ name: "a", model, ...options } as AgentOptions), store ? { store } : {})).run("hi", {
      contextId: "c",
    });

  test("takes any MCP schema, and arguments are held to the original (field cases 13, 14, 15 and 16)", async () => {
    const deep = { a: { label: "1", next: { label: "2", next: { label: "3" } } } };
    const { requests } = await providerServer(api, (body) => {
      const odd = Object.keys(api.tools(body).at(-1)?.schema.properties).map((key, at) => [key, at ? 5 : "t"]);
      const calls = [
        { name: "s_nested", args: deep },
        { name: "s_optional", args: { q: "x", limit: null } },
        { name: "s_union", args: {} },
        { name: "s_odd", args: Object.fromEntries(odd) },
      ];
      return api.results(body).length > 0 ? "Done" : { calls };
    });
    const result = await run({ tools: [mirror("s", SCHEMAS)] });
    expect(result).toMatchObject({ error: undefined, text: "Done", usage: { calls: 2, input: 20, output: 4 } });
    expect(api.results(requests[1])).toEqual([
      JSON.stringify(["nested", deep]),
      '["optional",{"q":"x"}]',
      expect.stringMatching(/Invalid arguments.*'id'.*'slug'/),
      '["odd",{"filter[tag]":"t","$top":5}]',
    ]);

    const [nested, loose, , , union] = api.tools(requests[0]).map(({ schema }) => schema?.properties);
    expect(nested).toMatchObject({ a: { properties: { label: {} } }, b: { properties: { label: {} } } });
    expect(Object.keys({ ...loose, ...union })).toEqual(["p", "q", "r", "s", "id", "slug"]);
    expect(loose.q.enum).toEqual(["x", "y"]);
    expect(nodesIn(loose.r).some((node) => node.nullable || node.type?.includes("null"))).toBe(true);
  });

  test("is shown names that it accepts, the same after a restart (field case 17)", async () => {
    const names = ["files.read", `${"n".repeat(69)}a`, `${"n".repeat(69)}b`];
    const { requests } = await providerServer(api, (body) =>
      api.results(body).length > 0 ? "Done" : { calls: api.tools(body).map(({ name }) => ({ name, args: {} })) },
    );
    const tools = () => [mirror("acme.cloud tools", Object.fromEntries(names.map((name) => [name, SCHEMAS.bare])))];
    for (const _ of [1, 2]) expect((await run({ tools: tools() })).text).toBe("Done");
    const [first, , again] = requests.map((body) => api.tools(body).map(({ name }) => name));
    expect(new Set(first?.filter((name) => /^[\w-]{1,64}$/.test(name))).size).toBe(3);
    expect(again).toEqual(first);
    expect(api.results(requests[1])).toEqual(names.map((name) => JSON.stringify([name, {}])));
  });

  test("goes on with a turn that another provider began, and gets none of its reasoning (field case 38)", async () => {
    const other = provider === "anthropic" ? APIS.google : APIS.anthropic;
    const calls = [{ name: "s_bare", args: {} }];
    await providerServer(other, [{ thought: "hm", signature: "c2ln", calls }, { status: 500 }]);
    const { requests } = await providerServer(api, ["Done"]);
    expect(await run({ model: [other.model, model], tools: [mirror("s", SCHEMAS)] })).toMatchObject({ text: "Done" });
    expect(api.results(requests[0])).toEqual(['["bare",{}]']);
    expect(JSON.stringify(requests)).not.toMatch(/c2ln|"hm"/);
  });

  test("gives structured output", async () => {
    await providerServer(api, [{ calls: [{ name: "final_answer", args: { value: [1, 2] } }] }]);
    expect((await run({ output: { type: "array", items: { type: "integer" } } })).data).toEqual([1, 2]);
  });
});

test("each provider is tried again after the wait that it asks for, but not after a refusal", async () => {
  const script = [
    { status: 429, headers: { "retry-after": "1" } },
    { status: 503, headers: { "retry-after": "0" } },
    "Done",
  ];
  // They wait side by side.
  const trials = Object.values(APIS).map(async (api) => {
    const times: number[] = [];
    await providerServer(api, () => script[times.push(Date.now()) - 1] ?? { status: 401, message: "Bad key" });
    const runtime = await started(agent({ name: "a", model: api.model }));
    expect((await runtime.run("hi")).text, api.model).toBe("Done");
    expect((times[1] as number) - (times[0] as number), api.model).toBeGreaterThanOrEqual(990);
    expect((await runtime.run("hi")).error, api.model).toMatch(/failed with status 401: Bad key$/);
    expect(times, api.model).toHaveLength(4);
  });
  await Promise.all(trials);
});

test.each([
  [
    "anthropic",
    "messages",
    { content: [{ type: "thinking", thinking: "hm", signature: "c2ln" }, { name: "f" }, { name: "g" }] },
  ],
  ["openai", "input", { type: "reasoning", encrypted_content: "c2ln", summary: [{ text: "hm" }] }],
  [
    "google",
    "contents",
    {
      parts: [
        { text: "hm", thought: true },
        { functionCall: { name: "f" }, thoughtSignature: "c2ln" },
        expect.not.objectContaining({ thoughtSignature: expect.anything() }),
      ],
    },
  ],
] as const)(
  "%s gets its signed reasoning back as it was, after a restart (field case 38)",
  async (provider, field, replayed) => {
    const calls = ["f", "g"].map((name) => ({ name, args: {} }));
    const { requests } = await providerServer(APIS[provider], [{ thought: "hm", signature: "c2ln", calls }, "Done"]);
    const tools = [
      tool({ name: "f", approve: true, run: () => "ok" }),
      tool({ name: "g", run: () => Promise.reject(new Error("No")) }),
    ];
    const store = tempStore();
    const open = () => started(agent({ name: "a", model: APIS[provider].model, tools }), { store, grace: 1000 });
    const first = await open();
    const { id } = await first.run("hi");
    await first.close();
    const task = await (await open()).task(id);
    await task.answer(true);
    expect((await task.result()).text).toBe("Done");
    expect(requests[1][field][1]).toMatchObject(replayed);
  },
);

test.each([
  ["anthropic/m", "ANTHROPIC_API_KEY"],
  ["openai/m", "OPENAI_API_KEY"],
  ["google/m", "GOOGLE_GENERATIVE_AI_API_KEY"],
  ["local/m", "HAWSER_MODEL_URL"],
])("%s names the variable that it lacks", async (model, variable) => {
  vi.stubEnv(variable, "");
  expect((await (await started(agent({ name: "a", model }))).run("hi")).error).toContain(variable);
  vi.unstubAllEnvs();
});
