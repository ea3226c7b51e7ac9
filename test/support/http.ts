import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type RequestListener, request } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** A loopback server that is closed when the test ends. Gives its URL. */
export async function listening(listener: RequestListener, port = 0): Promise<string> {
  const server = createServer(listener).listen(port, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A webhook that keeps what it is sent. `answer` gives each request's status, or where to redirect it. */
export async function webhook(answer: (body: string) => number | string = () => 200) {
  const posts: { headers: IncomingHttpHeaders; body: string; status: number }[] = [];
  const url = await listening(async (request, response) => {
    const body = await text(request);
    const given = answer(body);
    const status = typeof given === "string" ? 307 : given;
    posts.push({ headers: request.headers, body, status });
    response.writeHead(status, typeof given === "string" ? { location: given } : {}).end();
  });
  return { url: `${url}/hook`, posts };
}

/** A proxy in front of `target()`, which takes `prefix` off each path and drops a connection that is `idle` that long. */
export function proxy(target: () => string, { prefix = "", idle = 0 } = {}): Promise<string> {
  return listening((incoming, response) => {
    const forwarded = { "x-forwarded-host": incoming.headers.host, "x-forwarded-prefix": prefix };
    const all = { ...incoming.headers, ...forwarded, host: new URL(target()).host };
    const outgoing = request(target() + incoming.url?.slice(prefix.length), { method: incoming.method, headers: all });
    outgoing.setTimeout(idle, () => response.destroy()).on("error", () => response.destroy());
    outgoing.on("response", (reply) => reply.pipe(response.writeHead(reply.statusCode as number, reply.headers)));
    incoming.pipe(outgoing);
  });
}

/** The results in a JSON-RPC request's stream, as they arrive. */
export async function* streamOf(url: string, method: string, params: unknown): AsyncGenerator<Received["messages"][0]> {
  const sent = request(url, { method: "POST", headers: { "content-type": "application/json" }, agent: false });
  const [response] = await once(sent.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })), "response");
  response.on("error", () => {});
  onTestFinished(() => void response.destroy());
  try {
    for await (const line of createInterface(response)) {
      if (line.startsWith("data: ")) yield JSON.parse(line.slice(6)).result;
    }
  } finally {
    response.destroy();
  }
}

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const list: T[] = [];
  for await (const item of items) list.push(item);
  return list;
}

export interface Sent {
  method?: string;
  headers?: Record<string, string>;
  /** A string or bytes are sent as they are, and anything else as JSON. */
  body?: unknown;
}

export interface Received {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
  /** The JSON body, or the data of each server-sent event. */
  // biome-ignore lint/suspicious/noExplicitAny: tests read wire JSON by path, and assert its shape
  messages: any[];
}

/** One request with exactly these headers, which `fetch` would not allow. */
export async function send(url: string, { body, method, headers }: Sent = {}): Promise<Received> {
  const sent = request(url, {
    method: method ?? (body === undefined ? "GET" : "POST"),
    headers: { "content-type": "application/json", ...headers },
    agent: false,
  });
  sent.end(typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body));
  const [response] = await once(sent, "response");
  const all = await text(response);
  const type = response.headers["content-type"];
  const events = type === "text/event-stream" ? (all.match(/(?<=^data: ).*/gm) ?? []) : [];
  const messages = (type === "application/json" ? [all] : events).map((json) => JSON.parse(json));
  return { status: response.statusCode, headers: response.headers, text: all, messages };
}

/** Makes a JSON-RPC request, and gives the last message of its reply. */
export async function rpc(url: string, method: string, params?: unknown, headers?: Record<string, string>) {
  const { messages } = await send(url, { body: { jsonrpc: "2.0", id: 1, method, params }, headers });
  return messages.at(-1);
}

export function bearer(token: string): Record<string, string> {
  return { authorization: `Bearer ${token}` };
}

/** The params of an A2A `SendMessage`. */
export function saying(text: string, fields: object = {}, configuration?: object) {
  return {
    message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }], ...fields },
    configuration,
  };
}
