import { setTimeout as delay } from "node:timers/promises";
import { agent, app, resource, tool } from "hawser";
import { expect, test } from "vitest";
import { tempStore } from "../../../../test/support/files.ts";
import { proxy, rpc, saying, send } from "../../../../test/support/http.ts";
import { eventsOf, sessionAt } from "../../../../test/support/mcp-wire.ts";
import { served } from "../../../../test/support/runtimes.ts";

/** Two servers of one app on one store. */
async function replicas() {
  const store = tempStore();
  const watched = resource({ uri: "app://watched", read: () => "" });
  const tools = [
    tool({ name: "noisy", run: (_, ctx) => ctx.log("detail", { level: "debug" }) }),
    tool({ name: "asks", effect: "read", run: (_, ctx) => ctx.ask("Name?") }),
  ];
  const target = app({ name: "a", tools, resources: [watched] });
  return { a: (await served(target, { store })).url, b: (await served(target, { store })).url, watched };
}

test("an older client's session works on whichever replica each request reaches (field case 11)", async () => {
  const { a, b } = await replicas();
  const session = await sessionAt(a);
  expect((await rpc(`${b}/mcp`, "tools/list", {}, session)).result.tools).toHaveLength(2);
  for (const url of [a, b])
    expect((await rpc(`${url}/mcp`, "tools/call", { name: "noisy" }, session)).result).toEqual({ content: [] });
});

test("its log level and subscriptions hold on another replica, and for that session alone", async () => {
  const { a, b, watched } = await replicas();
  const [session, other] = [await sessionAt(a), await sessionAt(a)];
  await rpc(`${a}/mcp`, "logging/setLevel", { level: "debug" }, session);
  await rpc(`${a}/mcp`, "resources/subscribe", { uri: "app://watched" }, session);
  const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "noisy" } };
  expect((await send(`${b}/mcp`, { body, headers: session })).messages).toMatchObject([
    { params: { data: "detail" } },
    { id: 1 },
  ]);
  expect((await send(`${b}/mcp`, { body, headers: other })).messages).toMatchObject([{ id: 1 }]);

  const stream = eventsOf(b, session);
  await stream.next();
  watched.changed();
  expect((await stream.next()).value).toMatchObject({ params: { uri: "app://watched" } });
  await stream.return();
});

test("its reply to a question may reach another replica than the one that asked", async () => {
  const { a, b } = await replicas();
  const session = await sessionAt(a, "2025-06-18", { elicitation: {} });
  let last: unknown;
  for await (const message of eventsOf(a, session, "tools/call", { name: "asks" })) {
    last = message;
    const body = { jsonrpc: "2.0", id: message?.id, result: { action: "accept", content: { answer: "Ada" } } };
    if (message?.method === "elicitation/create") await send(`${b}/mcp`, { body, headers: session });
  }
  expect(last).toMatchObject({ result: { content: [{ text: "Ada" }] } });
});

test("a session that another server began is not found, so that its client begins a new one", async () => {
  const { url } = await served(app({ name: "a" }));
  const headers = { "mcp-session-id": crypto.randomUUID(), "mcp-protocol-version": "2025-11-25" };
  const body = { jsonrpc: "2.0", id: 1, method: "tools/list" };
  expect((await send(`${url}/mcp`, { body, headers })).status).toBe(404);
  expect((await send(`${url}/mcp`, { headers })).status).toBe(404);
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  expect((await rpc(`${url}/mcp`, "initialize", params, headers)).result.protocolVersion).toBe("2025-11-25");
});

test("choices with titles are asked in the form that 2025-06-18 has for them", async () => {
  const schema = { type: "string", oneOf: [{ const: "s", title: "Small" }] };
  const size = tool({ name: "size", effect: "read", run: (_, ctx) => ctx.ask({ message: "Size?", schema }) });
  const { url } = await served(app({ name: "a", tools: [size] }));
  const stream = eventsOf(url, await sessionAt(url, "2025-06-18", { elicitation: {} }), "tools/call", { name: "size" });
  await stream.next();
  const { properties } = (await stream.next()).value.params.requestedSchema;
  expect(properties.answer).toEqual({ type: "string", enum: ["s"], enumNames: ["Small"] });
  await stream.return();
});

test("a batch is answered in the one revision that has them", async () => {
  const { a } = await replicas();
  const body = [
    { jsonrpc: "2.0", id: 1, method: "ping" },
    { jsonrpc: "2.0", method: "notifications/initialized" },
    { jsonrpc: "2.0", id: 2, method: "nope" },
  ];
  const answered = await send(`${a}/mcp`, { body, headers: await sessionAt(a, "2025-03-26") });
  expect(answered.messages).toMatchObject([
    [
      { id: 1, result: {} },
      { id: 2, error: { code: -32601 } },
    ],
  ]);
  expect((await send(`${a}/mcp`, { body, headers: await sessionAt(a, "2025-06-18") })).status).toBe(400);
});

test("a silent call outlasts a proxy that drops idle connections (field case 27)", async () => {
  const run = () => delay(1500, "late");
  const target = app({ agents: [agent({ name: "slow", run })], tools: [tool({ name: "quiet", run })] });
  const through = async (keepAlive: number) => {
    const server = await served(target, { keepAlive });
    const url = await proxy(() => server.url, { idle: 750 });
    const request = (path: string, method: string, params: object) =>
      send(url + path, {
        body: { jsonrpc: "2.0", id: 1, method, params },
        headers: { accept: "application/json, text/event-stream" },
      }).then(
        ({ text }) => text,
        () => "dropped",
      );
    return Promise.all([
      request("/mcp", "tools/call", { name: "quiet" }),
      request("/a2a", "SendStreamingMessage", saying("go")),
    ]);
  };
  const [kept, dropped] = await Promise.all([through(50), through(60_000)]);
  for (const text of kept) expect(text).toMatch(/^:$.*"late"/ms);
  expect(dropped).toEqual(["dropped", "dropped"]);
});

test("a response to a request that was never sent answers nothing", async () => {
  const { a } = await replicas();
  const session = await sessionAt(a);
  const { result } = await rpc(`${a}/mcp`, "tools/call", { name: "asks" }, session);
  const taskId = /tasks answer (\S+)/.exec(result.content[0].text)?.[1];
  const body = { jsonrpc: "2.0", id: `${taskId}/q1`, result: { action: "accept", content: { answer: "Ada" } } };
  await send(`${a}/mcp`, { body, headers: session });
  expect((await rpc(`${a}/mcp`, "tasks/get", { taskId }, session)).result.statusMessage).toContain("Name?");
});

test("a listener that falls behind hears of a change once, and is told when the server stops", async () => {
  const watched = resource({ uri: "app://watched", read: () => "" });
  const server = await served(app({ name: "a", resources: [watched] }));
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": "subscriptions/listen" };
  const stream = eventsOf(server.url, headers, "subscriptions/listen", {
    _meta,
    notifications: { resourceSubscriptions: ["app://watched"] },
  });
  await stream.next();
  for (let count = 0; count < 100_000; count++) watched.changed();
  await server.close();
  const messages = [];
  for await (const message of stream) messages.push(message);
  expect(messages.length).toBeLessThan(5000);
  expect(messages.slice(-2)).toMatchObject([
    { method: "notifications/cancelled" },
    { result: { resultType: "complete" } },
  ]);
});

test("progress keeps the numbers that code gave, and an error is not lost in a flood of logs", async () => {
  const busy = tool({
    name: "busy",
    run(_, ctx) {
      for (const progress of [{ done: 0.1 }, "Halfway", { done: 0.5 }, { done: 2e10 }, "Nearly"])
        ctx.progress(progress);
      for (let count = 0; count < 3000; count++) ctx.log("noise", { level: "debug" });
      ctx.log("broken", { level: "error" });
    },
  });
  const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "busy", _meta: { progressToken: 1 } } };
  const { messages } = await send(`${(await served(app({ name: "a", tools: [busy] }))).url}/mcp`, { body });
  const progress = messages.flatMap(({ params }) => params?.progress ?? []);
  expect(progress).toEqual([0.1, expect.closeTo(0.1), 0.5, 2e10, expect.closeTo(2e10, 0)]);
  expect(new Set(progress).size).toBe(5);
  expect(messages.flatMap(({ params }) => params?.data ?? [])).toEqual(["broken"]);
});
