import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../../test/support/files.ts";
import { bearer, send } from "../../test/support/http.ts";
import { textIn } from "../../test/support/mcp-clients.ts";
import { hawserServe } from "../../test/support/processes.ts";

test("each of two users reaches their own folder, and nothing else", async () => {
  const root = tempFolder();
  const env = { FILES_ROOT: root, FILES_TOKENS: JSON.stringify({ t1: "u1", t2: "u2", t3: ".." }) };
  const { url } = await hawserServe([join(import.meta.dirname, "app.ts"), "--store", ":memory:"], { env });

  /** A client that approves every call, and offers the folder of all users as its root. */
  async function signedIn(token: string, mode: "auto" | "legacy") {
    const capabilities = { elicitation: { form: {} }, roots: {} };
    const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
    client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { approve: true } }));
    client.setRequestHandler("roots/list", () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
    onTestFinished(() => client.close());
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers: bearer(token) } }),
    );
    return client;
  }
  const call = async (client: Client, tool: string, args: Record<string, unknown>) =>
    textIn({ content: (await client.callTool({ name: `files_${tool}`, arguments: args })).content.slice(0, 1) });

  const users = await Promise.all([signedIn("t1", "auto"), signedIn("t2", "legacy")]);
  await Promise.all(
    users.map((user, index) => call(user, "write_file", { path: "note.txt", content: `by u${index + 1}` })),
  );
  const read = await Promise.all(users.map((user) => call(user, "read_text_file", { path: "note.txt" })));
  expect(read).toEqual(["by u1", "by u2"]);

  for (const [index, user] of users.entries()) {
    const other = `u${2 - index}`;
    for (const path of [join(root, other, "note.txt"), `../${other}/note.txt`]) {
      expect(await call(user, "read_text_file", { path })).toContain("Access denied");
      expect(await call(user, "write_file", { path, content: "changed" })).toContain("Access denied");
    }
    expect(await call(user, "list_directory", { path: root })).toContain("Access denied");
    expect(readFileSync(join(root, other, "note.txt"), "utf8")).toBe(`by ${other}`);
  }

  expect((await (await signedIn("t3", "auto")).listTools()).tools).toEqual([]);
  expect((await send(`${url}/mcp`, { body: { jsonrpc: "2.0", id: 1, method: "tools/list" } })).status).toBe(401);
  expect(readdirSync(root).sort()).toEqual(["u1", "u2"]);
});
