import { type AgentOptions, a2a, agent, app, tool } from "hawser";
import { scriptedModel } from "hawser/testing";
import { expect, test } from "vitest";
import { rpc, saying, send } from "../../../../test/support/http.ts";
import { relay, served, started } from "../../../../test/support/runtimes.ts";

const EXTENSION = "urn:hawser:a2a:durable-tasks:v1";
/** Makes `String(value)` throw. */
const UNPRINTABLE = { toString: 1 };

async function endpoint() {
  const echo = agent({ name: "echo", run: (ctx) => (ctx.text === "ask" ? ctx.ask("Well?") : ctx.message.parts) });
  return `${(await served(echo)).url}/a2a`;
}

test("params of the wrong shape are invalid params, with nothing internal in the error", async () => {
  const url = await endpoint();
  const fields = [
    { parts: [] },
    { parts: [{}] },
    { parts: [null] },
    { parts: [{ text: { a: 1 } }] },
    { parts: [{ text: "a", url: "b" }] },
    { parts: [{ raw: "not base64!" }] },
    { role: "ROLE_AGENT" },
    { messageId: "" },
    { contextId: 7 },
    { extensions: [UNPRINTABLE] },
    { referenceTaskIds: [UNPRINTABLE] },
    { reference_task_ids: [UNPRINTABLE] },
  ];
  const configurations = [{ historyLength: -1 }, { returnImmediately: "no" }, { acceptedOutputModes: [UNPRINTABLE] }];
  const sends = [
    undefined,
    { ...saying("hi"), tenant: UNPRINTABLE },
    ...fields.map((wrong) => saying("hi", wrong)),
    ...configurations.map((wrong) => saying("hi", {}, wrong)),
  ];
  const cases: [string, unknown][] = [
    ...["SendMessage", "SendStreamingMessage"].flatMap((method) =>
      sends.map((params): [string, unknown] => [method, params]),
    ),
    ["GetTask", { id: 7 }],
    ["CancelTask", {}],
    ["SubscribeToTask", { id: "a", tenant: UNPRINTABLE }],
  ];
  for (const [method, params] of cases) {
    const { error } = await rpc(url, method, params);
    expect({ params, error }).toEqual({
      params,
      error: {
        code: -32602,
        message: expect.stringMatching(/^Invalid params: /),
        data: [expect.objectContaining({ reason: "INVALID_PARAMS" })],
      },
    });
  }
});

test("data that is nested too deeply to store is refused, and the server goes on", async () => {
  const url = await endpoint();
  const request = { jsonrpc: "2.0", id: 1, method: "SendMessage", params: saying("", { parts: [{ data: "DEEP" }] }) };
  const body = JSON.stringify(request).replace('"DEEP"', "[".repeat(50_000) + "]".repeat(50_000));
  expect((await send(url, { body })).messages[0].error).toMatchObject({
    code: -32602,
    message: expect.not.stringContaining("stack"),
  });
  expect((await rpc(url, "SendMessage", saying("hi"))).result.task.status.state).toBe("TASK_STATE_COMPLETED");
});

test("what an agent does not offer is refused with the protocol's error for it", async () => {
  const card = { capabilities: { streaming: false, pushNotifications: false }, defaultInputModes: ["text/plain"] };
  const url = `${(await served(agent({ name: "plain", card, run: () => "ok" }))).url}/a2a`;
  const codeOf = async (...args: [string, unknown?, Record<string, string>?]) => (await rpc(url, ...args)).error.code;
  const hook = { url: "http://127.0.0.1/" };
  expect(await codeOf("GetExtendedAgentCard")).toBe(-32004);
  expect(await codeOf("SendStreamingMessage", saying("hi"))).toBe(-32004);
  expect(await codeOf("CreateTaskPushNotificationConfig", { taskId: "t", ...hook })).toBe(-32003);
  expect(await codeOf("SendMessage", saying("hi", {}, { taskPushNotificationConfig: hook }))).toBe(-32003);
  expect(await codeOf("SendMessage", saying("", { parts: [{ raw: "aGk=", mediaType: "image/png" }] }))).toBe(-32005);
  expect(await codeOf("SendMessage", saying("hi"), { "content-type": "text/plain" })).toBe(-32005);
  expect(await codeOf("SendMessage", saying("hi"), { "a2a-version": "2.0" })).toBe(-32009);
  expect(await codeOf("Dance")).toBe(-32601);
});

test("a data part that is null stays one", async () => {
  const { result } = await rpc(await endpoint(), "SendMessage", saying("", { parts: [{ data: null }] }));
  expect(result.task.artifacts[0].parts).toEqual([{ data: null }]);
});

test("a task can be cancelled by the id of its first message", async () => {
  const url = await endpoint();
  const { id } = (await rpc(url, "SendMessage", saying("ask", { messageId: "m" }))).result.task;
  const { result } = await rpc(url, "CancelTask", { id: "m", metadata: { [`${EXTENSION}/byMessage`]: true } });
  expect(result).toMatchObject({ id, status: { state: "TASK_STATE_CANCELED" } });
});

test("a caller that asks for the extension is told that it is active", async () => {
  const body = { jsonrpc: "2.0", id: 1, method: "SendMessage", params: saying("hi") };
  const { headers } = await send(await endpoint(), { body, headers: { "a2a-extensions": `urn:other, ${EXTENSION}` } });
  expect(headers["a2a-extensions"]).toBe(EXTENSION);
});

test("each caller is answered in its own dialect, at one endpoint (field case 23)", async () => {
  const url = await endpoint();
  const message = { kind: "message", messageId: "m", role: "user", parts: [{ kind: "text", text: "hi" }] };
  const { result } = await rpc(url, "message/send", { message });
  expect(result).toMatchObject({ kind: "task", status: { state: "completed" }, history: [message] });
  const current = await rpc(url, "SendMessage", saying("hi"), { "a2a-version": "1.0" });
  expect(current.result.task.status.state).toBe("TASK_STATE_COMPLETED");
  expect((await send(`${url}/tasks/${result.id}`)).messages[0].history[0].parts).toEqual([{ text: "hi" }]);
  expect((await send(`${url}/v1/tasks/${result.id}`)).messages[0].history[0].content).toEqual([{ text: "hi" }]);
});

test("a message of data and a file reaches a model, which is told of a type that it cannot take (field case 20)", async () => {
  const model = scriptedModel(["ok"]);
  const { url } = await served(agent({ name: "a", model }));
  const parts = [
    { kind: "data", data: { qty: 2 } },
    { kind: "file", file: { name: "n.txt", mimeType: "text/plain", bytes: "aGk=" } },
    { kind: "file", file: { name: "n.bin", mimeType: "application/x-odd", bytes: "AAE=" } },
  ];
  const { result } = await rpc(`${url}/a2a`, "message/send", { message: { messageId: "m", role: "user", parts } });
  expect((await rpc(`${url}/a2a`, "tasks/get", { id: result.id })).result.history[0].parts).toEqual(parts);
  expect(model.requests[0]?.prompt[0]?.content).toEqual([
    { type: "text", text: '{"qty":2}' },
    { type: "text", text: expect.stringMatching(/n\.txt.*hi/s) },
    { type: "text", text: expect.stringMatching(/n\.bin.*application\/x-odd/s) },
  ]);
});

test("callers who cannot be told apart cannot list each other's tasks", async () => {
  const { url } = await served(app({ agents: [agent({ name: "a", run: () => "ok" })], auth: "none" }));
  const { contextId } = (await rpc(`${url}/a2a`, "SendMessage", saying("hi"))).result.task;
  expect((await rpc(`${url}/a2a`, "ListTasks", {})).error.code).toBe(-32004);
  expect((await rpc(`${url}/a2a`, "ListTasks", { contextId })).result.totalSize).toBe(1);
});

test("an agent that does not deduplicate takes a used id as a new message, and does not claim the extension", async () => {
  const { url } = await served(agent({ name: "a", deduplicate: false, run: (ctx) => ctx.ask("Well?") }));
  const say = async (fields?: object) =>
    (await rpc(`${url}/a2a`, "SendMessage", saying("hi", { messageId: "m", ...fields }))).result.task;
  const { id } = await say();
  expect((await say()).id).not.toBe(id);
  expect((await say({ taskId: id })).status.state).toBe("TASK_STATE_COMPLETED");
  expect((await send(`${url}/.well-known/agent-card.json`)).text).not.toContain(EXTENSION);
});

test("a model's thoughts, calls and signatures cross a hop only where its agent shares them", async () => {
  const look = tool({ name: "look", effect: "read", run: () => "clear" });
  const model = scriptedModel([{ thought: "Hm", calls: [{ name: "look", id: "c1", signature: "c2ln" }] }, "Sunny"]);
  async function seenWith(share?: AgentOptions["share"]) {
    const { url } = await served(agent({ name: "a", model, instruction: "Be brief", tools: [look], share }));
    const { result } = await rpc(`${url}/a2a`, "SendMessage", saying("Weather?"));
    return { wire: JSON.stringify(result), data: (await (await started(relay(a2a(url)))).run("Weather?")).data };
  }
  expect((await seenWith()).wire).not.toMatch(/Hm|look|c2ln|brief/);
  expect((await seenWith(["thoughts"])).wire).not.toMatch(/look|c2ln|brief/);
  const { wire, data } = await seenWith(["thoughts", "tools"]);
  expect(wire).toContain('{"text":"Hm","metadata":{"adk_thought":true}}');
  expect(wire).toContain('"metadata":{"adk_type":"function_call","adk_thought_signature":"c2ln"}');
  expect(data).toEqual({
    text: "Sunny",
    parts: expect.arrayContaining([
      { type: "text", text: "Hm", trace: "thought" },
      { type: "data", data: { id: "c1", name: "look", args: {} }, trace: "tool-call", signature: "c2ln" },
      { type: "data", data: { id: "c1", name: "look", response: { result: "clear" } }, trace: "tool-result" },
    ]),
  });
});

test("over REST in 0.3, a history length of 0 sets no limit", async () => {
  const { url } = await served(agent({ name: "a", run: () => "pong" }));
  const message = { messageId: "m", role: "ROLE_USER", content: [{ text: "ping" }] };
  const body = { message, configuration: { blocking: true, historyLength: 0 } };
  const [{ task }] = (await send(`${url}/a2a/v1/message:send`, { body })).messages;
  const [again] = (await send(`${url}/a2a/v1/tasks/${task.id}?historyLength=0`)).messages;
  for (const { history } of [task, again]) expect(history).toContainEqual(expect.objectContaining({ messageId: "m" }));
});
