// An MCP server whose tools say how it was started. `look` only reads, `slow` never answers, and the rest have no hints.
import { createInterface } from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const tools = ["look", "add", "wipe", "slow"].map((name) => ({
  name,
  inputSchema: { type: "object" },
  annotations: name === "look" ? { readOnlyHint: true } : {},
}));
const facts = { args: process.argv.slice(2), env: process.env, cwd: process.cwd(), pids: [process.ppid, process.pid] };
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "m", version: "1" } },
  "tools/list": { tools },
  "tools/call": { content: [{ type: "text", text: JSON.stringify(facts) }] },
};

if (process.env.LINGER) setInterval(() => {}, 1000);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || params?.name === "slow") continue;
  send(
    results[method] ? { id, result: results[method] } : { id, error: { code: -32601, message: "Method not found" } },
  );
}
