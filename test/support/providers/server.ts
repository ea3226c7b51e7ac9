import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { listening } from "../http.ts";
import { anthropic } from "./anthropic.ts";
import type { Api, Said, Wire } from "./api.ts";
import { gemini } from "./gemini.ts";
import { chat, openai } from "./openai.ts";

export const APIS = {
  anthropic,
  openai,
  google: gemini,
  ollama: chat("ollama/llama3", "HAWSER_OLLAMA_URL", (body) => ({
    "invalid message format": /"type":"file"|data:image\/gif/.test(JSON.stringify(body.messages)),
  })),
  local: chat("local/small", "HAWSER_MODEL_URL"),
};

/** `body` stands in place of the usual form of error. */
export type Refusal = { status: number; message?: string; headers?: Record<string, string>; body?: object };
export type Reply = string | Said | Refusal | { events: object[] };

/** Serves an API, and points this process at it. A request that breaks a rule gets 400, and uses up no reply. */
export async function providerServer(api: Api, script: Reply[] | ((body: Wire, size: number) => Reply)) {
  const requests: Wire[] = [];
  const url = await listening(async (request, response) => {
    const json = await text(request);
    const body = JSON.parse(json);
    requests.push(body);
    // JSON.stringify escapes a surrogate only if it stands alone.
    const rules = { "No low surrogate in string": /(?<!\\)\\ud[89a-f]/.test(json), ...api.broken(body) };
    const [rule] = Object.entries(rules).find(([, broken]) => broken) ?? [];
    const next = () => (Array.isArray(script) ? script.shift() : script(body, Buffer.byteLength(json)));
    const reply = rule ? { status: 400, message: rule } : (next() ?? { status: 400, message: "The script has ended" });
    if (typeof reply === "object" && "status" in reply) {
      const error = { type: "error", code: reply.status, status: "ERROR", message: reply.message ?? "Try later" };
      return void response
        .writeHead(reply.status, reply.headers)
        .end(JSON.stringify(reply.body ?? { type: "error", error }));
    }
    const said = typeof reply === "string" ? { text: reply } : reply;
    const events = "events" in said ? said.events : api.events(said, String(requests.length));
    response.setHeader("content-type", "text/event-stream");
    response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
  });
  const env = api.env(`${url}/v1`);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { requests, env };
}
