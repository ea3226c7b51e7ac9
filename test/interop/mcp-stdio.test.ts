import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/files.ts";
import { hawser } from "../support/processes.ts";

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
