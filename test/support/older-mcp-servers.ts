import { request as forward, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import type { McpOptions } from "hawser";
import { linesOf, ROOT, tempFolder } from "./files.ts";
import { listening } from "./http.ts";

export const PLAIN_SERVER = join(ROOT, "test/support/plain-mcp-server.mjs");

/** The options that start `plain-mcp-server.mjs`, and the messages of a method that it has heard. */
export function plainServer(options: Partial<McpOptions> = {}) {
  const log = join(tempFolder(), "heard");
  const heard = (method: string) =>
    linesOf(log).flatMap((line) => (line.includes(`"${method}"`) ? JSON.parse(line) : []));
  const all = { name: "plain", command: process.execPath, args: [PLAIN_SERVER, log], ...options } as McpOptions;
  return { options: all, heard, log };
}

export interface Heard {
  id?: number | string;
  /** The HTTP method, where that is not POST, and "reply" for a response. */
  method: string;
  // biome-ignore lint/suspicious/noExplicitAny: tests read wire JSON by path, and assert its shape
  params: any;
  result?: unknown;
  headers: IncomingMessage["headers"];
  response: ServerResponse;
  /** Responds with JSON. */
  reply(body: object, status?: number): void;
  /** Responds with an event stream, if it has not yet, and sends a message on it. */
  event(message?: object, fields?: string): void;
}

export const saying = (text: string) => ({ result: { content: [{ type: "text", text }] } });

/** A 2025-11-25 server over HTTP with the tool `work`. `handlers` replace what it does for each method. */
export async function olderHttpServer(handlers: Record<string, (heard: Heard) => unknown>, port?: number) {
  const log: Heard[] = [];
  const all = (method: string) => log.filter((heard) => heard.method === method);
  const usual: typeof handlers = {
    initialize({ response, reply }) {
      response.setHeader("mcp-session-id", `s${all("initialize").length}`);
      const tasks = { requests: { tools: { call: {} } } };
      reply({ result: { protocolVersion: "2025-11-25", capabilities: { tools: {}, tasks } } });
    },
    "tools/list": ({ reply }) => reply({ result: { tools: [{ name: "work", inputSchema: { type: "object" } }] } }),
    reply: ({ response }) => response.writeHead(202).end(),
  };
  const url = await listening(async (request, response) => {
    const message = (request.method === "POST" ? await json(request) : { method: request.method }) as Heard;
    const { id, method = "reply" } = message;
    const heard: Heard = {
      ...message,
      method,
      headers: request.headers,
      response,
      reply(body, status = 200) {
        response.writeHead(status, { "content-type": "application/json" });
        response.end(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
      },
      event(sent, fields = "") {
        if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
        response.write(`${fields}data: ${sent ? JSON.stringify({ jsonrpc: "2.0", ...sent }) : ""}\n\n`);
      },
    };
    log.push(heard);
    const handler = handlers[method] ?? usual[method];
    if (handler) handler(heard);
    else response.writeHead(method.startsWith("notifications/") ? 202 : 405).end();
  }, port);
  return { options: { name: "old", url, approve: false }, all, log };
}

/** A 2026-07-28 server with the same tool, which says that it tells of changes to its list. */
export function statelessHttpServer(handlers: Record<string, (heard: Heard) => unknown>) {
  const result = { supportedVersions: ["2026-07-28"], capabilities: { tools: { listChanged: true } } };
  return olderHttpServer({ "server/discover": ({ reply }) => reply({ result }), ...handlers });
}

/** Passes requests on to an MCP endpoint, which it makes look like one that has no stateless revision. */
export function withoutDiscovery(endpoint: string): Promise<string> {
  return listening((request, response) => {
    if (request.headers["mcp-method"]) return void response.writeHead(400).end();
    const { host: _, ...headers } = request.headers;
    const forwarded = forward(endpoint, { method: request.method, headers }, (reply) => {
      response.writeHead(reply.statusCode as number, reply.headers).flushHeaders();
      reply.pipe(response);
    });
    response.on("close", () => forwarded.destroy());
    request.pipe(forwarded.on("error", () => response.destroy()));
  });
}
