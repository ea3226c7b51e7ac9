import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { app, mcp, tool } from "hawser";
import { expect, test } from "vitest";
import { tempStore } from "../../../../test/support/files.ts";
import { bearer, rpc, send } from "../../../../test/support/http.ts";
import { plainServer } from "../../../../test/support/older-mcp-servers.ts";
import { gate, served, started } from "../../../../test/support/runtimes.ts";

const REVISION = "io.modelcontextprotocol/protocolVersion";
const META = { [REVISION]: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": { elicitation: {} } };
const HEADERS = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "refund" };
const refund = tool({ name: "refund", input: { type: "object" }, approve: true, run: () => "Refunded" });

async function endpoint() {
  const { url } = await served(app({ name: "shop", tools: [refund], auth: { tokens: { t1: "ann", t2: "bob" } } }));
  return async (params: object, headers: Record<string, string> = {}, method = "tools/call") => {
    const body = { jsonrpc: "2.0", id: 1, method, params: { name: "refund", _meta: META, ...params } };
    const { status, messages } = await send(`${url}/mcp`, {
      body,
      headers: { ...HEADERS, ...bearer("t1"), ...headers },
    });
    return { status, ...messages[0] };
  };
}

test("a stateless request whose headers, envelope or params are wrong gets the error that the protocol names", async () => {
  const call = await endpoint();
  const failing = async (...args: Parameters<typeof call>) => {
    const { status, error } = await call(...args);
    return [status, error?.code];
  };
  for (const name of Object.keys(HEADERS)) expect(await failing({}, { [name]: "other" })).toEqual([400, -32020]);
  expect(await failing({ _meta: {} })).toEqual([400, -32602]);
  expect(await failing({ _meta: { [REVISION]: "2026-07-28" } })).toEqual([400, -32602]);
  expect(await failing({ _meta: { ...META, [REVISION]: "2099" } }, { "mcp-protocol-version": "2099" })).toEqual([
    400, -32022,
  ]);
  expect(await failing({}, { "mcp-method": "ping" }, "ping")).toEqual([404, -32601]);
  for (const params of [
    { arguments: [] },
    { name: 7 },
    { requestState: { toString: 1 } },
    { requestState: "made up" },
  ]) {
    expect(await failing(params)).toEqual([200, -32602]);
  }
});

test("a requestState holds for its own user and arguments, and its answer is used once", async () => {
  const call = await endpoint();
  const args = { cents: 5 };
  const { requestState } = (await call({ arguments: args })).result;
  const retry = {
    arguments: args,
    requestState,
    inputResponses: { q1: { action: "accept", content: { approve: true } } },
  };
  expect((await call(retry, bearer("t2"))).error.code).toBe(-32602);
  expect((await call({ ...retry, arguments: { cents: 500 } })).error.code).toBe(-32602);
  expect((await call({ ...retry, inputResponses: { q1: "yes" } })).result.resultType).toBe("input_required");
  expect((await call(retry)).result.content).toEqual([{ type: "text", text: "Refunded" }]);
  expect((await call({ ...retry, inputResponses: { q1: { action: "decline" } } })).result.content[0].text).toBe(
    "Refunded",
  );
});

test("an older client's cancel names a request of its own session, by an id of the same type", async () => {
  const running = gate<AbortSignal>();
  const slow = tool({ name: "slow", run: (_, { signal }) => new Promise(() => running.open(signal)) });
  const url = `${(await served(app({ name: "shop", tools: [slow] }))).url}/mcp`;
  const session = (name: string) => ({ "mcp-session-id": `2025-11-25.quiet.${name}` });
  const cancel = (requestId: unknown, name: string) =>
    send(url, {
      body: { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } },
      headers: session(name),
    });
  const calling = rpc(url, "tools/call", { name: "slow" }, session("a"));
  const signal = await running;
  const misses = [await cancel(1, "b"), await cancel("1", "a"), await cancel({ toString: 1 }, "a")];
  expect([misses.map(({ status }) => status), signal.aborted]).toEqual([[202, 202, 202], false]);
  await Promise.all([once(signal, "abort"), cancel(1, "a")]);
  expect(await calling).toBeUndefined();
});

test("a fronted server that is down is not passed off as an unknown tool, and its details stay in the log", async () => {
  const logged: string[] = [];
  const front = app({ name: "front", tools: [mcp({ name: "far", command: "no-such-binary" })] });
  const { url } = await served(front, { log: (_, message) => logged.push(message) });
  expect((await rpc(`${url}/mcp`, "tools/call", { name: "far_echo" })).error).toEqual({
    code: -32603,
    message: 'The tools of "far" are not available now',
  });
  expect(logged.join()).toContain("no-such-binary");
});

test("the standard error of a fronted server that dies in a call, and will not start again, stays in the log", async () => {
  const logged: string[] = [];
  const { options, log } = plainServer({ effect: "read", approve: ["pid"] });
  const front = app({ name: "front", tools: [mcp(options)] });
  const shared = { store: tempStore(), log: (_: string, message: string) => logged.push(message) };
  const server = await served(front, shared);
  const call = (name: string) => rpc(`${server.url}/mcp`, "tools/call", { name });
  await call("plain_pid");
  writeFileSync(`${log}.broken`, "");
  expect((await call("plain_charge")).result.content).toEqual([
    { type: "text", text: 'The connection was lost: MCP server "plain" exited with code 1' },
  ]);
  await server.close();

  const runtime = await started(front, shared);
  const [waiting] = await runtime.tasks();
  const task = await runtime.task(waiting?.id as string);
  await task.answer(true);
  expect((await task.result()).error).toBe('The server of "plain_pid" is not available now');
  expect(logged).toContain('MCP server "plain" exited with code 1: plain is up');
  expect(logged).toContain('MCP server "plain" exited with code 2: still broken');
});
