// An older MCP server with no SDK, which misbehaves on request. It appends what it hears to the file in argv[2].
// It will not start while a file of that name with ".broken" added exists. With NOISY it also logs to standard output,
// and with FUSSY it answers a notification with an error.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";

const log = process.argv[2];
if (existsSync(`${log}.broken`)) {
  console.error("still broken");
  process.exit(2);
}
console.error("plain is up");

const lineOf = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const noise = process.env.NOISY ? 'ready v1\n\n{"level":"info","msg":"hi"}\n' : "";
const send = (message) => process.stdout.write(noise + lineOf(message));
const said = (id, text) => ({ id, result: { content: [{ type: "text", text }] } });
const say = (id, text) => send(said(id, text));
const named = (names) => names.map((name) => ({ name, inputSchema: { type: "object" } }));
const ALWAYS = ["charge", "slow", "pid", "env", "argv", "split", "pair", "ask", "sample", "roots", "daemon", "garble"];
let tools = named([...ALWAYS, "unlock"]);
let paired;

const replies = new Map();
function ask(method, params) {
  const id = `ask-${replies.size}`;
  send({ id, method, params });
  return new Promise((resolve) => replies.set(id, resolve));
}
const form = (message) => ({ message, requestedSchema: { type: "object", properties: { ok: { type: "boolean" } } } });

const calls = {
  charge: () => process.exit(1),
  slow() {},
  garble: () => send({ id: null, error: { code: -32700, message: "Parse error" } }),
  daemon(id) {
    const options = { detached: true, stdio: ["ignore", "ignore", "inherit"] };
    say(id, String(spawn(process.execPath, ["-e", "setTimeout(() => {}, 120_000)"], options).pid));
  },
  pid: (id) => say(id, String(process.pid)),
  env: (id) => say(id, JSON.stringify(process.env)),
  argv: (id) => say(id, JSON.stringify(process.argv.slice(3))),
  split(id) {
    const bytes = Buffer.from(lineOf(said(id, "é")));
    const middle = bytes.indexOf("é") + 1;
    process.stdout.write(bytes.subarray(0, middle), () =>
      setTimeout(() => process.stdout.write(bytes.subarray(middle))),
    );
  },
  /** Answers only once two calls are in flight, and then both in one write. */
  pair(id) {
    if (paired !== undefined) process.stdout.write(lineOf(said(paired, "first")) + lineOf(said(id, "second")));
    paired = paired === undefined ? id : undefined;
  },
  async ask(id, { message, quietly, after }) {
    if (quietly) return say(id, "Nothing to ask");
    if (after) await new Promise((resolve) => replies.set(after, resolve));
    say(id, await ask("elicitation/create", form(message)));
  },
  async sample(id, { text }) {
    const messages = [{ role: "user", content: { type: "text", text } }];
    say(id, await ask("sampling/createMessage", { messages, systemPrompt: "Be brief", maxTokens: 50 }));
  },
  roots: async (id) => say(id, await ask("roots/list")),
  unlock(id) {
    tools = named([...ALWAYS, "export"]);
    tools.find(({ name }) => name === "env").inputSchema.required = ["key"];
    send({ method: "notifications/tools/list_changed" });
    say(id, "Unlocked");
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(log, `${line}\n`);
  const { id, method, params, result, error } = JSON.parse(line);
  if (method === "initialize") {
    const serverInfo = { name: "plain", version: "1" };
    send({ id, result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list") send({ id, result: { tools } });
  else if (method === "notifications/cancelled") say(params.requestId, "late");
  else if (id === undefined && process.env.FUSSY) send({ id: null, error: { code: -32600, message: "No id" } });
  else if (method === "tools/call") {
    // A call of `ask` may wait for one of another tool.
    replies.get(params.name)?.();
    calls[params.name](id, params.arguments);
  } else if (method === undefined) replies.get(id)(JSON.stringify(result ?? error));
  else if (id !== undefined) send({ id, error: { code: -32601, message: "Method not found" } });
}
