import { expect, test } from "vitest";
import { problemsIn, specsFor } from "./schemas.ts";
import type { Passed, Side } from "./wire.ts";

const sent = (from: Side, message: object): Passed => ({ from, json: JSON.stringify({ jsonrpc: "2.0", ...message }) });

test.for([
  ["2024-11-05", [expect.stringContaining("not a CallToolResult")]],
  ["2025-03-26", []],
] as const)("the schema check knows whether %s has audio", ([protocolVersion, problems], context) => {
  const passed = [
    sent("client", { id: 1, method: "initialize", params: { protocolVersion: "2025-11-25" } }),
    sent("server", { id: 1, result: { protocolVersion, capabilities: {}, serverInfo: { name: "s", version: "1" } } }),
    sent("client", { id: 2, method: "tools/call" }),
    sent("server", { id: 2, result: { content: [{ type: "audio", mimeType: "audio/wav", data: "aGk=" }] } }),
  ];
  expect(problemsIn(passed, "server", specsFor(context))).toEqual(problems);
  expect(problemsIn(passed, "client", specsFor(context))).toHaveLength(2);
});
