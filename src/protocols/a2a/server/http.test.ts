import { agent } from "hawser";
import { expect, test } from "vitest";
import { rpc, saying, send } from "../../../../test/support/http.ts";
import { served } from "../../../../test/support/runtimes.ts";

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
    { messageId: "", message_id: "m" },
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
      error: { code: -32602, message: expect.stringMatching(/^Invalid params: /) },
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

test("what is not supported is refused with the protocol's error for it, whatever the params", async () => {
  const url = await endpoint();
  const codeOf = async (...args: [string, unknown?, Record<string, string>?]) => (await rpc(url, ...args)).error.code;
  expect(await codeOf("ListTasks", { contextId: UNPRINTABLE })).toBe(-32004);
  expect(await codeOf("GetExtendedAgentCard")).toBe(-32004);
  expect(await codeOf("CreateTaskPushNotificationConfig", { url: UNPRINTABLE })).toBe(-32003);
  expect(await codeOf("SendMessage", saying("hi", {}, { taskPushNotificationConfig: { url: UNPRINTABLE } }))).toBe(
    -32003,
  );
  expect(await codeOf("message/send", {})).toBe(-32009);
  expect(await codeOf("SendMessage", saying("hi"), { "a2a-version": "2.0" })).toBe(-32009);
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
