// An older MCP server with no SDK, which misbehaves on request. It appends what it hears to the file in argv[2].
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const say = (id, text) => send({ id, result: { content: [{ type: "text", text }] } });
const tools = ["charge", "slow", "pid", "env"].map((name) => ({ name, inputSchema: { type: "object" } }));

for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(process.argv[2], `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  const tool = method === "tools/call" && params.name;
  if (method === "initialize") {
    const serverInfo = { name: "plain", version: "1" };
    send({ id, result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list") send({ id, result: { tools } });
  else if (method === "notifications/cancelled") say(params.requestId, "late");
  else if (tool === "charge") process.exit(1);
  else if (tool === "pid") say(id, String(process.pid));
  else if (tool === "env") say(id, JSON.stringify(process.env));
  else if (!tool && id !== undefined) send({ id, error: { code: -32601, message: "Method not found" } });
}
