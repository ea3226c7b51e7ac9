import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { agent, app, mcp, tool } from "hawser";
import { scriptedModel } from "hawser/testing";
import { expect, test } from "vitest";
import { listening } from "../../../../test/support/http.ts";
import { callerOf } from "../../../../test/support/mcp-callers.ts";
import { type Heard, olderHttpServer, saying } from "../../../../test/support/older-mcp-servers.ts";
import { freePort, until } from "../../../../test/support/processes.ts";
import { gate, served, started } from "../../../../test/support/runtimes.ts";

/** An older server with one tool, `charge`, whose calls are handled by `onCall`. */
async function bank(
  onCall: (response: ServerResponse, reply: Heard["reply"], id: unknown) => void,
  annotations?: object,
) {
  const serverInfo = { name: "bank", version: "1" };
  const { options, all } = await olderHttpServer({
    initialize: ({ reply }) =>
      reply({ result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } }),
    "tools/list": ({ reply }) =>
      reply({ result: { tools: [{ name: "charge", inputSchema: { type: "object" }, annotations }] } }),
    "tools/call": ({ response, reply, id }) => onCall(response, reply, id),
  });
  return {
    options: { ...options, name: "bank" },
    all,
    ledger: () => all("tools/call").map(({ params }) => params.arguments),
  };
}

const CHARGED = saying("Charged");
const stream = (response: ServerResponse) => response.writeHead(200, { "content-type": "text/event-stream" });
const charging = () => scriptedModel([{ calls: [{ name: "bank_charge", args: { cents: 500 } }] }, "Told"]);

test.each<[string, (response: ServerResponse) => void]>([
  ["drops the connection", (response) => response.destroy()],
  ["ends its stream", (response) => stream(response).end(": nothing\n\n")],
  ["is cut off by a gateway", (response) => response.writeHead(502).end()],
])("a write is not sent again when the server %s (field case 9)", async (_, onCall) => {
  const { options, ledger } = await bank(onCall);
  const model = charging();
  const task = await (await started(agent({ name: "payer", model, tools: [mcp(options)] }))).send("Pay");
  expect(await task.result()).toMatchObject({ state: "input-required", questions: [{ kind: "outcome" }] });
  expect(model.requests).toHaveLength(1);
  await task.answer("done");
  expect((await task.result()).text).toBe("Told");
  expect(ledger()).toEqual([{ cents: 500 }]);
});

test.each([200, 400])("a JSON-RPC error with status %i is given to the model (field case 9)", async (status) => {
  const { options, ledger } = await bank((_, reply) =>
    reply({ error: { code: -32603, message: "Card declined" } }, status),
  );
  const model = charging();
  expect((await (await started(agent({ name: "payer", model, tools: [mcp(options)] }))).run("Pay")).text).toBe("Told");
  expect(JSON.stringify(model.requests[1]?.prompt.at(-1))).toContain("Card declined");
  expect(ledger()).toEqual([{ cents: 500 }]);
});

test.each(["readOnlyHint", "idempotentHint"])(
  "a tool with %s is sent again, under the same key (field case 9)",
  async (hint) => {
    let calls = 0;
    const { options, all } = await bank((response, reply) => (calls++ === 0 ? response.destroy() : reply(CHARGED)), {
      [hint]: true,
    });
    expect((await (await started(callerOf(options))).run("charge")).text).toBe("Charged");
    const keys = all("tools/call").map(({ params }) => params._meta["hawser/idempotencyKey"]);
    expect(keys).toEqual([expect.any(String), keys[0]]);
  },
);

test("an older server is sent a cancel for the request's id (field case 34)", async () => {
  const called = gate<unknown>();
  const { options, all } = await bank((_, __, id) => called.open(id));
  const task = await (await started(callerOf(options))).send("charge");
  const requestId = await called;
  expect((await task.cancel()).state).toBe("canceled");
  expect((await until(() => all("notifications/cancelled")[0])).params).toMatchObject({ requestId });
});

test("a stateless server's call is cancelled by closing its stream (field case 34)", async () => {
  const running = gate<AbortSignal>();
  const slow = tool({ name: "slow", run: (_, { signal }) => new Promise(() => running.open(signal)) });
  const { url } = await served(app({ name: "far", tools: [slow, tool({ name: "echo", run: () => "Here" })] }));
  const runtime = await started(callerOf({ name: "far", url: `${url}/mcp` }));
  const task = await runtime.send("slow");
  const aborted = once(await running, "abort");
  await task.cancel();
  await aborted;
  expect((await runtime.run("echo")).text).toBe("Here");
});

test("a stream that the server leaves open after its response is let go", async () => {
  const closed = gate();
  const { options } = await bank((response, _, id) => {
    response.on("close", closed.open);
    stream(response).write(`data: ${JSON.stringify({ jsonrpc: "2.0", id, ...CHARGED })}\n\n`);
  });
  expect((await (await started(callerOf(options))).run("charge")).text).toBe("Charged");
  await closed;
});

test("a redirect to another origin is not followed, and the error says where it led", async () => {
  let reached = false;
  const other = await listening((_, response) => {
    reached = true;
    response.end();
  });
  const url = await listening((_, response) => response.writeHead(307, { location: `${other}/mcp?key=secret` }).end());
  const { error } = await (await started(callerOf({ name: "moved", url }))).run("charge");
  expect(error).toContain(`${other}/mcp`);
  expect(error).not.toContain("secret");
  expect(reached).toBe(false);
});

test("a server that is down or refuses the token fails the call plainly, and shows no secret", async () => {
  const down = `http://127.0.0.1:${await freePort()}/mcp`;
  const errorAt = async (url: string) => (await (await started(callerOf({ name: "far", url }))).run("charge")).error;
  const error = await errorAt(`${down}?key=secret`);
  expect(error).toContain(`MCP server "far" cannot be reached at ${down}: `);
  expect(error).not.toContain("secret");
  const { url } = await served(app({ name: "far", auth: { tokens: { t: "ann" } } }));
  expect(await errorAt(`${url}/mcp`)).toMatch(/^MCP server "far" .*401/);
});

test("an error result that is only structured content keeps its reason", async () => {
  const structuredContent = { reason: "Card declined" };
  const { options } = await bank((_, reply) => reply({ result: { isError: true, content: [], structuredContent } }));
  expect((await (await started(callerOf(options))).run("charge")).error).toBe('{"reason":"Card declined"}');
});

test("a server that refuses our revision and lists its own is greeted again in the latest of those", async () => {
  const data = { supported: ["2024-11-05", "2025-03-26"] };
  const { options, all } = await olderHttpServer({
    initialize: ({ params: { protocolVersion }, reply }) =>
      data.supported.includes(protocolVersion)
        ? reply({ result: { protocolVersion, capabilities: { tools: {} } } })
        : reply({ error: { code: -32602, message: "Unsupported protocol version", data } }),
    "tools/call": ({ reply }) => reply(CHARGED),
  });
  expect((await (await started(callerOf(options))).run("work")).text).toBe("Charged");
  expect(all("initialize").map(({ params }) => params.protocolVersion)).toEqual(["2025-11-25", "2025-03-26"]);
});

test.each([400, 500])("a GET stream whose resumption gets HTTP %i is opened anew", async (status) => {
  const { options, all } = await olderHttpServer({
    GET({ headers, event, reply, response }) {
      if (headers["last-event-id"]) return reply({ error: { code: -32000, message: "Invalid event ID" } }, status);
      if (all("GET").length > 1) return event({ id: "p", method: "ping" });
      event(undefined, "id: g1\nretry: 10\n");
      response.end();
    },
    "tools/call": ({ reply }) => reply(CHARGED),
  });
  await (await started(callerOf(options))).run("work");
  expect(await until(() => all("reply")[0])).toMatchObject({ id: "p", result: {} });
});
