import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { agent, app } from "hawser";
import { expect, test } from "vitest";
import { ROOT } from "../support/files.ts";
import { mcpClient, textIn } from "../support/mcp-clients.ts";
import { CLI, hawser } from "../support/processes.ts";
import { served } from "../support/runtimes.ts";

const SHOP = join(ROOT, "test/interop/fixtures/shop.ts");

test("over stdio, stray output goes to standard error, and bad lines do not end the connection", async () => {
  const call = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "noisy" } });
  const input = `not json\n\nnull\n${call}\r\n`;
  const { code, stdout, stderr } = await hawser(["serve", SHOP, "--stdio", "--store", ":memory:"], { input });
  expect(
    stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual([
    { jsonrpc: "2.0", error: { code: -32700, message: expect.any(String) } },
    { jsonrpc: "2.0", error: { code: -32600, message: expect.any(String) } },
    { jsonrpc: "2.0", id: 1, result: { content: [{ type: "text", text: "quiet" }] } },
  ]);
  expect(stderr).toBe("a stray line\nhalf a line");
  expect(code).toBe(0);
});

test("an A2A agent's URL is served as an MCP tool, with its questions and its token", async () => {
  const far = agent({ name: "far", run: async (ctx) => `${ctx.user?.id}: ${await ctx.ask("Which day?")}` });
  const { url } = await served(app({ agents: [far], auth: { tokens: { t1: "ann" } } }));
  const args = [CLI, "serve", url, "--stdio", "--store", ":memory:"];
  const bridge = new StdioClientTransport({ command: process.execPath, args, env: { HAWSER_TOKEN: "t1" } });
  const client = await mcpClient(bridge, "legacy", () => ({ action: "accept", content: { answer: "Monday" } }));
  expect(textIn(await client.callTool({ name: "far", arguments: { message: "book" } }))).toBe("ann: Monday");
});
