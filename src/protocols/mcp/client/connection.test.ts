import { existsSync, readFileSync } from "node:fs";
import type { Server, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { agent, app, mcp, tool } from "hawser";
import { scriptedModel } from "hawser/testing";
import { expect, test } from "vitest";
import { tempStore } from "../../../../test/support/files.ts";
import { listening } from "../../../../test/support/http.ts";
import { callerOf } from "../../../../test/support/mcp-callers.ts";
import { type Heard, olderHttpServer, saying } from "../../../../test/support/older-mcp-servers.ts";
import { freePort, until } from "../../../../test/support/processes.ts";
import { marked } from "../../../../test/support/prompts.ts";
import { served, started } from "../../../../test/support/runtimes.ts";

const namesIn = (request?: { tools?: { name: string }[] }) => request?.tools?.map(({ name }) => name);
const echo = tool({ name: "echo", effect: "read", run: (_, { user }) => `Hello ${user?.id}` });

test("an expired session is replaced once, and each refused call runs once on the new one (field case 4)", async () => {
  const ran: unknown[] = [];
  const { options, all } = await olderHttpServer({
    "tools/call"({ headers, response, reply }) {
      const session = headers["mcp-session-id"];
      if (session === "s1" && ran.length > 0) return response.writeHead(404).end();
      ran.push(session);
      return reply(saying("Worked"));
    },
  });
  const work = { name: "old_work" };
  const model = scriptedModel([{ calls: [work] }, { calls: [work, work, work] }, "Done"]);
  await (await started(agent({ name: "a", model, tools: [mcp(options)] }))).run("Go");
  expect(ran).toEqual(["s1", "s2", "s2", "s2"]);
  expect(all("initialize").map(({ headers }) => headers["mcp-session-id"])).toEqual([undefined, undefined]);
  expect(model.requests[2]?.prompt.at(-1)?.content).toMatchObject(
    Array(3).fill({ output: { value: marked("Worked") } }),
  );
});

test("an HTTP server that dies in a call, and stays down, is used again once it is back (field case 5)", async () => {
  const port = await freePort();
  const die = ({ response }: Heard) => {
    const { server } = response.socket as unknown as { server: Server };
    server.close().closeAllConnections();
  };
  const { options } = await olderHttpServer({ "tools/call": die }, port);
  const runtime = await started(callerOf({ ...options, effect: "read" }));
  expect((await runtime.run("work")).error).toMatch(/^The connection was lost: MCP server "old"/);
  expect((await runtime.run("work")).error).toMatch(/^MCP server "old" cannot be reached/);
  await olderHttpServer({ "tools/call": ({ reply }) => reply(saying("Back")) }, port);
  expect((await runtime.run("work")).text).toBe("Back");
});

test("a turn goes on without a server that is down, unless that is required (field case 6)", async () => {
  let broken = true;
  const { options } = await olderHttpServer({
    "tools/list": ({ reply, response }) =>
      broken ? response.writeHead(500).end("disk full") : reply({ result: { tools: [{ name: "work" }] } }),
  });
  const a = mcp({ name: "a", app: app({ name: "far", tools: [echo] }) });
  const model = scriptedModel([{ calls: [{ name: "a_echo" }] }, "Done"]);
  const logged: string[] = [];
  const log = (_: string, message: string) => logged.push(message);
  const runtime = await started(agent({ name: "x", model, tools: [a, mcp(options)] }), { log });
  const strict = await started(agent({ name: "x", model, tools: [a, mcp({ ...options, required: true })] }));
  expect((await runtime.run("Go")).text).toBe("Done");
  expect(logged[0]).toBe('Going on without the tools of "old": MCP server "old" failed: HTTP 500: disk full');
  expect((await strict.run("Go")).error).toBe('MCP server "old" failed: HTTP 500: disk full');
  broken = false;
  await runtime.run("Again");
  expect([namesIn(model.requests[0]), namesIn(model.requests.at(-1))]).toEqual([["a_echo"], ["a_echo", "old_work"]]);
});

test("a stateless server's change to its list comes by subscription (field case 24)", async () => {
  const unlock = tool({
    name: "unlock",
    run() {
      far.remove(unlock);
      far.add(echo);
    },
  });
  const far = app({ name: "far", tools: [unlock] });
  const model = scriptedModel([{ calls: [{ name: "far_unlock" }] }, "Done"]);
  const tools = [mcp({ name: "far", url: `${(await served(far)).url}/mcp`, approve: false })];
  await (await started(agent({ name: "a", model, tools }))).run("Go");
  expect(model.requests.map(namesIn)).toEqual([["far_unlock"], ["far_echo"]]);
});

test("an older server's change to its list comes on the GET stream, which is resumed", async () => {
  let name = "work";
  const { options, all } = await olderHttpServer({
    GET: ({ event }) => event(undefined, "id: g1\nretry: 10\n"),
    "tools/list": ({ reply }) => reply({ result: { tools: [{ name }] } }),
    "tools/call": ({ reply }) => reply(saying("Worked")),
  });
  const runtime = await started(callerOf(options));
  await runtime.run("work");
  all("GET")[0]?.response.end();
  const again = await until(() => all("GET")[1]);
  expect(again.headers).toMatchObject({ "last-event-id": "g1", "mcp-session-id": "s1" });
  name = "play";
  again.event({ method: "notifications/tools/list_changed" });
  await until(async () => (await runtime.run("play")).text === "Worked");
});

test.each([
  ["an event", "id: e1\nretry: 10\ndata: \n\n"],
  ["an id with no data", "id: e1\nretry: 10\n\n"],
])("a write whose stream is cut after %s is resumed from there, and not sent again", async (_, sent) => {
  const { options, all } = await olderHttpServer({
    "tools/call": ({ response }) => response.writeHead(200, { "content-type": "text/event-stream" }).end(sent),
    GET({ headers, event, response }) {
      if (headers["last-event-id"] === "e1") event({ id: all("tools/call")[0]?.id, ...saying("Resumed") });
      else response.writeHead(405).end();
    },
  });
  expect((await (await started(callerOf(options))).run("work")).text).toBe("Resumed");
  expect(all("tools/call")).toHaveLength(1);
});

test("a write whose stream cannot be resumed has an unknown outcome", async () => {
  const { options } = await olderHttpServer({
    "tools/call"({ event, response }) {
      event(undefined, "id: e1\nretry: 10\n");
      response.end();
    },
    GET: ({ response }) => response.writeHead(404).end(),
  });
  expect((await (await started(callerOf(options))).run("work")).questions).toMatchObject([{ kind: "outcome" }]);
});

/** `refuse` may give the body of a 404 for a call. */
async function sseServer(endpoint = "/messages?session=1", refuse?: (id: unknown) => string | undefined) {
  let stream: ServerResponse;
  const seen: string[] = [];
  const url = await listening(async (request, response) => {
    seen.push(`${request.method} ${request.url} ${request.headers["x-key"]}`);
    if (request.method === "GET") {
      stream = response.writeHead(200, { "content-type": "text/event-stream" });
      return void stream.write(`event: endpoint\ndata: ${endpoint}\n\n`);
    }
    if (request.url !== endpoint) return void response.writeHead(404).end();
    const { id, method } = (await json(request)) as Heard;
    const refusal = method === "tools/call" ? refuse?.(id) : undefined;
    if (refusal) return void response.writeHead(404).end(refusal);
    const result = {
      initialize: { protocolVersion: "2024-11-05", capabilities: { tools: {} } },
      "tools/list": { tools: [{ name: "work" }] },
      "tools/call": saying("Worked").result,
    }[method];
    response.writeHead(202).end();
    if (result) stream.write(`event: message\ndata: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\n\n`);
  });
  return { options: { name: "old", url: `${url}/sse`, headers: { "X-Key": "k" } }, seen };
}

test("an HTTP+SSE server is found with no setting, and `transport` forces one way", async () => {
  const { options, seen } = await sseServer();
  const run = async (transport?: "sse" | "http") => (await started(callerOf({ ...options, transport }))).run("work");
  expect((await run("sse")).text).toBe("Worked");
  expect(new Set(seen)).toEqual(new Set(["GET /sse k", "POST /messages?session=1 k"]));
  expect((await run()).text).toBe("Worked");
  expect((await run("http")).error).toBe('MCP server "old" failed: HTTP 404');
});

test("over HTTP+SSE a call is sent again after the end of its session, and not after its tool's own 404", async () => {
  let calls = 0;
  const { options } = await sseServer(undefined, (id) => {
    const error = { code: -32602, message: "No such customer" };
    return ["Could not find session", undefined, JSON.stringify({ jsonrpc: "2.0", id, error })][calls++];
  });
  const runtime = await started(callerOf(options));
  expect((await runtime.run("work")).text).toBe("Worked");
  expect([(await runtime.run("work")).error, calls]).toEqual([expect.stringContaining("No such customer"), 3]);
});

test("an HTTP+SSE server cannot send the headers to another origin", async () => {
  const other = await sseServer();
  const { options } = await sseServer(other.options.url);
  const { error } = await (await started(callerOf({ ...options, transport: "sse" }))).run("work");
  expect([error, other.seen]).toEqual([expect.stringContaining("which is another origin"), []]);
});

test("an app in memory runs as the calling user", async () => {
  const runtime = await started(callerOf({ name: "far", app: app({ name: "far", tools: [echo] }) }));
  const results = await Promise.all(["ann", "bob"].map((user) => runtime.run("echo", { user })));
  expect(results.map(({ text }) => text)).toEqual(["Hello ann", "Hello bob"]);
});

test("each user has their own headers, session and list, and no header is stored (field case 28)", async () => {
  const tokenOf = ({ headers }: Heard) => String(headers.authorization);
  const { options, log, all } = await olderHttpServer({
    "tools/list": (heard) => heard.reply({ result: { tools: [{ name: tokenOf(heard).slice(-3) }] } }),
    "tools/call": ({ reply }) => reply(saying("Worked")),
  });
  const store = tempStore();
  const headers = async ({ user }: { user?: { id: string } }) => ({ Authorization: `Bearer hush-${user?.id}` });
  const runtime = await started(callerOf({ ...options, headers, connections: 2 }), { store });
  const results = await Promise.all(["ann", "bob"].map((user) => runtime.run(user, { user })));
  expect(results.map(({ text }) => text)).toEqual(["Worked", "Worked"]);
  expect((await runtime.run("ann", { user: "bob" })).error).toBe('There is no tool "old_ann". There are: old_bob');
  const inSession = log.filter(({ headers }) => headers["mcp-session-id"]);
  expect(new Set(inSession.map((heard) => heard.headers["mcp-session-id"] + tokenOf(heard))).size).toBe(2);
  expect(new Set(log.map(tokenOf))).toEqual(new Set(["Bearer hush-ann", "Bearer hush-bob"]));

  await runtime.run("cat", { user: "cat" });
  expect(tokenOf(await until(() => all("DELETE")[0]))).toBe("Bearer hush-ann");
  await runtime.close();
  const stored = Buffer.concat([store, `${store}-wal`].filter(existsSync).map((path) => readFileSync(path)));
  expect(["Worked", "hush"].map((text) => stored.includes(text))).toEqual([true, false]);
});

test("a misspelt option is refused when the server is defined", () => {
  const url = "http://127.0.0.1/mcp";
  expect(() => mcp({ name: "a", url, transport: "ws" as never })).toThrow('"transport" must be "http" or "sse"');
  expect(() => mcp({ name: "a", url, stderr: "inherit" })).toThrow('has no option "stderr"');
  expect(() => mcp({ name: "a", url, sampling: true as never })).toThrow('"sampling" needs a model or a function');
  expect(() => mcp({ name: "a", url, sampling: { model: "caller", reveiw: false } as never })).toThrow('"reveiw"');
});
