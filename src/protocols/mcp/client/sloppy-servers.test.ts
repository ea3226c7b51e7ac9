import { agent, mcp } from "hawser";
import { expect, onTestFinished, test } from "vitest";
import { callerOf } from "../../../../test/support/mcp-callers.ts";
import {
  type Heard,
  olderHttpServer,
  plainServer,
  saying,
  statelessHttpServer,
} from "../../../../test/support/older-mcp-servers.ts";
import { until } from "../../../../test/support/processes.ts";
import { gate, started } from "../../../../test/support/runtimes.ts";

const toolsOf = (...tools: object[]) => tools.map((tool) => ({ inputSchema: { type: "object" }, ...tool }));
const TASK = { taskId: "t", status: "working", pollInterval: 20 };
const withTasks = {
  "tools/list": ({ reply }: Heard) =>
    reply({ result: { tools: toolsOf({ name: "work", execution: { taskSupport: "required" } }, { name: "other" }) } }),
  "tools/call": ({ reply }: Heard) => reply({ result: { task: TASK } }),
};

test.each<[string, (heard: Heard) => unknown]>([
  ["got HTTP 504", ({ response }) => response.writeHead(504).end()],
  ["lost its connection", ({ response }) => response.destroy()],
  ["became a task", withTasks["tools/call"]],
])("the question of a call that %s does not reach another user", async (_, treat) => {
  const [stream, bobs, left] = [gate<Heard>(), gate<Heard>(), gate()];
  const { options, all } = await olderHttpServer({
    ...withTasks,
    GET(heard) {
      heard.event();
      stream.open(heard);
    },
    "tools/call": (heard) => (heard.params.name === "other" ? bobs.open(heard) : treat(heard)),
    "tasks/get"({ reply }) {
      reply({ result: TASK });
      left.open();
    },
  });
  const runtime = await started(callerOf(options));
  const alice = await runtime.send("work", { user: "alice" });
  await Promise.race([alice.result(), left]);
  const bob = await runtime.send("other", { user: "bob" });
  const call = await bobs;
  const params = { message: "Pay, Alice?", requestedSchema: { type: "object", properties: {} } };
  (await stream).event({ id: "e", method: "elicitation/create", params });
  await until(() => all("reply").length > 0);
  expect(all("reply")).toMatchObject([{ error: { code: -32600 } }]);
  call.reply(saying("Done"));
  expect(await bob.result()).toMatchObject({ text: "Done", questions: [] });
});

test.each([
  [400, -32602, "sessionId 7 has no browser"],
  [404, -32602, "No such customer"],
  [404, -32603, "No such customer"],
  [404, 404, "No such customer"],
])(
  "a tool's own refusal with HTTP %i and code %i is not taken for the end of the session",
  async (status, code, message) => {
    const { options, all } = await olderHttpServer({
      "tools/call": ({ reply }) => reply({ error: { code, message } }, status),
    });
    expect((await (await started(callerOf(options))).run("work")).error).toContain(message);
    expect([all("tools/call").length, all("initialize").length]).toEqual([1, 1]);
  },
);

test("a session's end is known by its words, where the server answers with the request's id", async () => {
  const { options, all } = await olderHttpServer({
    "tools/call": ({ headers, reply }) =>
      headers["mcp-session-id"] === "s1"
        ? reply({ error: { code: -32000, message: "Unknown session" } }, 404)
        : reply(saying("Done")),
  });
  expect([(await (await started(callerOf(options))).run("work")).text, all("initialize").length]).toEqual(["Done", 2]);
});

test("an error with no id ends the only call that it can be about", async () => {
  const runtime = await started(callerOf(plainServer().options));
  const task = await runtime.send("garble");
  expect((await task.result()).questions).toMatchObject([{ kind: "outcome" }]);
  await task.answer("failed");
  expect((await task.result()).error).toContain("Parse error");
});

test("an error with no id ends no call if it may be about another, or about a notification", async () => {
  const { options, heard } = plainServer({ elicitation: false, env: { FUSSY: "1" } });
  const logged: string[] = [];
  const runtime = await started(callerOf(options), { log: (level, text) => level === "warning" && logged.push(text) });
  const first = await runtime.send("pair");
  await until(() => heard("tools/call")[0]);
  await runtime.send("garble");
  await until(() => logged.some((text) => text.includes("Parse error")));
  expect([(await runtime.run("pair")).text, (await first.result()).text]).toEqual(["second", "first"]);
});

test.each([{ resultType: "partial" }, { resultType: "task" }])(
  "a result of %j is not taken for success",
  async (result) => {
    const { options } = await statelessHttpServer({ "tools/call": ({ reply }) => reply({ result }) });
    expect((await (await started(callerOf(options))).run("work")).questions).toMatchObject([{ kind: "outcome" }]);
    expect((await (await started(callerOf({ ...options, effect: "read" }))).run("work")).error).toContain("not valid");
  },
);

test.each([
  { error: { code: -32022, message: "No", data: { supported: ["2031-01-01"] } } },
  { result: { supportedVersions: ["2031-01-01"], capabilities: {} } },
])("a server of a later revision only is not sent a handshake, and the error names its revision", async (body) => {
  const { options, all } = await olderHttpServer({ "server/discover": ({ reply }) => reply(body) });
  expect((await (await started(callerOf(options))).run("work")).error).toContain("2031-01-01");
  expect(all("initialize")).toEqual([]);
});

test("a write that is answered with 303 may have happened", async () => {
  const { options } = await olderHttpServer({
    "tools/call": ({ response }) => response.writeHead(303, { location: "/done" }).end(),
  });
  expect((await (await started(callerOf(options))).run("work")).questions).toMatchObject([{ kind: "outcome" }]);
});

test.each([401, 408, 429])("a finished task's result is fetched again after HTTP %i", async (status) => {
  const { options, all } = await olderHttpServer({
    ...withTasks,
    "tasks/get": ({ reply }) => reply({ result: { ...TASK, status: "completed" } }),
    "tasks/result": ({ response, reply }) =>
      all("tasks/result").length === 1 ? response.writeHead(status).end() : reply(saying("Paid")),
  });
  expect((await (await started(callerOf(options))).run("work")).text).toBe("Paid");
});

test.each([-32603, -32000])("a task that is not found, with the code %i, is lost and not waited for", async (code) => {
  const { options } = await olderHttpServer({
    ...withTasks,
    "tasks/get": ({ reply }) => reply({ error: { code, message: "Task not found: t" } }),
  });
  expect((await (await started(callerOf(options))).run("work")).questions).toMatchObject([{ kind: "outcome" }]);
});

test("a list whose last cursor leads back to its first page ends", async () => {
  const { options } = await olderHttpServer({
    "tools/list": ({ params, reply }) =>
      reply({
        result: params?.cursor
          ? { tools: toolsOf({ name: "work" }), nextCursor: "" }
          : { tools: toolsOf({ name: "first" }), nextCursor: "2" },
      }),
    "tools/call": ({ reply }) => reply(saying("Done")),
  });
  expect((await (await started(callerOf(options))).run("work")).text).toBe("Done");
});

test("a field that is null counts as absent", async () => {
  const image = { type: "image", data: "AAAA", mimeType: "image/png", annotations: null };
  const { options } = await olderHttpServer({
    "tools/call": ({ reply }) => reply({ result: { content: [image] } }),
    "resources/read": ({ reply }) => reply({ result: { contents: [{ uri: "x://a", mimeType: null, text: "Hi" }] } }),
  });
  const server = mcp(options);
  const reader = agent({
    name: "reader",
    tools: [server],
    run: async (ctx) => ({
      parts: (await ctx.call("old_work", {})).parts,
      read: (await server.readResource(ctx, "x://a")).text,
    }),
  });
  expect((await (await started(reader)).run("go")).data).toEqual({
    parts: [{ type: "file", mediaType: "image/png", base64: "AAAA" }],
    read: "Hi",
  });
});

test("a null list is empty, and null is neither structured content nor a state", async () => {
  const { options, all } = await statelessHttpServer({
    "server/discover": ({ reply }) =>
      reply({ result: { supportedVersions: ["2026-07-28"], capabilities: { tools: {}, prompts: {} } } }),
    "prompts/list": ({ reply }) => reply({ result: { prompts: null } }),
    "tools/call": ({ params, reply }) =>
      reply({
        result: params.inputResponses
          ? { ...saying("Done").result, structuredContent: null }
          : { resultType: "input_required", inputRequests: { r: { method: "roots/list" } }, requestState: null },
      }),
  });
  const server = mcp({ ...options, roots: [] });
  const reader = agent({
    name: "reader",
    tools: [server],
    run: async (ctx) => ({ parts: (await ctx.call("old_work")).parts, prompts: await server.listPrompts(ctx) }),
  });
  expect((await (await started(reader)).run("go")).data).toEqual({
    parts: [{ type: "text", text: "Done" }],
    prompts: [],
  });
  expect(all("tools/call")[1]?.params).not.toHaveProperty("requestState");
});

test.each([401, 429])("a subscription is asked for again after HTTP %i", async (status) => {
  const { options, all } = await statelessHttpServer({
    "subscriptions/listen": ({ response }) => response.writeHead(status).end(),
    "tools/call": ({ reply }) => reply(saying("Done")),
  });
  expect((await (await started(callerOf(options))).run("work")).text).toBe("Done");
  await until(() => all("subscriptions/listen")[1]);
});

test.each([401, 429])("the GET stream is opened again after HTTP %i", async (status) => {
  const { options, all } = await olderHttpServer({
    GET: ({ response, event }) => (all("GET").length === 1 ? response.writeHead(status).end() : event()),
    "tools/call": ({ reply }) => reply(saying("Done")),
  });
  expect((await (await started(callerOf(options))).run("work")).text).toBe("Done");
  await until(() => all("GET").length === 2);
});

test("a server's death is noticed although a process that left its group holds its pipes", async () => {
  const runtime = await started(callerOf(plainServer().options));
  const daemon = Number((await runtime.run("daemon")).text);
  onTestFinished(() => void process.kill(daemon));
  expect((await runtime.run("charge")).questions).toMatchObject([{ kind: "outcome" }]);
  expect((await runtime.run("pid")).state).toBe("completed");
});
