import { randomUUID } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { Served } from "../../../engine/definitions.ts";
import type { Engine } from "../../../engine/engine.ts";
import { EventStream } from "../../../http/event-stream.ts";
import { type Exchange, HttpError, readJson, sendJson } from "../../../http/exchange.ts";
import { errorJson, idOf, RpcError, type RpcMessage, toRpcError, toRpcMessage } from "../../json-rpc.ts";
import { decodeHeader, HEADER_MISMATCH, headerName, REVISIONS, STATELESS } from "../revisions.ts";
import { type Channel, type Client, stop } from "./channel.ts";
import { Dispatcher, missingEnvelope, revisionIn, unsupportedRevision } from "./dispatcher.ts";

/** The Streamable HTTP endpoint. */
export function mcpOverHttp(engine: Engine, served: Served): (exchange: Exchange) => Promise<void> {
  const dispatcher = new Dispatcher(engine, served);
  /** The calls of older clients, which cancel them by id in a later request. */
  const calls = new Map<string, Channel>();

  async function handle(message: RpcMessage, { request, response, user }: Exchange): Promise<void> {
    const { headers } = request;
    const sessionId = headers["mcp-session-id"];
    const callKey = (id: unknown) => JSON.stringify([user?.id, sessionId, id]);
    if (message.method === undefined || message.id === undefined) {
      if (message.method === undefined) dispatcher.receive(message);
      if (message.method === "notifications/cancelled")
        stop(calls.get(callKey(message.params?.requestId)), "cancelled");
      response.writeHead(202).end();
      return;
    }

    const stateless = checkHeaders(message, headers);
    let stream: EventStream | undefined;
    const channel: Channel = {
      user,
      session: stateless ? undefined : sessionFrom(headers),
      send(json) {
        stream ??= new EventStream(response);
        return stream.send(json);
      },
      stopped: undefined,
      onStop: undefined,
    };
    response.on("close", () => response.writableEnded || stop(channel, stateless ? "cancelled" : "disconnected"));
    // Without a session, one caller's request ids cannot be told from another's.
    const key = !stateless && sessionId !== undefined ? callKey(message.id) : undefined;
    if (key) calls.set(key, channel);
    try {
      const json = await dispatcher.respond(message, channel);
      if (message.method === "initialize")
        response.setHeader("mcp-session-id", newSessionId(channel.session as Client));
      if (json !== undefined && !stream) sendJson(response, 200, json);
      else (stream ?? new EventStream(response)).end(json);
    } catch (error) {
      if (!stream) throw error;
      const failure = toRpcError(error, engine.log);
      // A stream that ends with no response tells the client that the outcome is not known.
      stream.end(failure.status === 503 ? undefined : errorJson(message.id, failure));
    } finally {
      if (key) calls.delete(key);
    }
  }

  return async (exchange) => {
    if (exchange.request.method !== "POST") throw new HttpError(405, "Use POST", { allow: "POST" });
    const body = await readJson(exchange);
    try {
      await handle(toRpcMessage(body), exchange);
    } catch (error) {
      const failure = toRpcError(error, engine.log);
      sendJson(exchange.response, failure.status, errorJson(idOf(body), failure));
    }
  };
}

/** Checks that the headers which proxies route by agree with the body. Says whether the request is stateless. */
function checkHeaders(message: RpcMessage, headers: IncomingHttpHeaders): boolean {
  const declared = headers["mcp-protocol-version"];
  const revision = revisionIn(message);
  if (revision === undefined) {
    if (declared === STATELESS) throw missingEnvelope();
    const known = declared === undefined || REVISIONS.includes(declared as string);
    if (!known && message.method !== "initialize") throw unsupportedRevision(declared);
    return false;
  }
  const name = headerName(message.method as string, message.params);
  if (declared !== revision) throw mismatch("MCP-Protocol-Version");
  if (headers["mcp-method"] !== message.method) throw mismatch("Mcp-Method");
  const sentName = headers["mcp-name"];
  if (name !== undefined && (typeof sentName !== "string" || decodeHeader(sentName) !== name))
    throw mismatch("Mcp-Name");
  return true;
}

function mismatch(header: string): RpcError {
  return new RpcError(HEADER_MISMATCH, `The ${header} header is missing, or differs from the body`, { status: 400 });
}

// A session's id holds all there is to know of it, so any process can serve it. It grants nothing.

function newSessionId({ revision, canAsk }: Client): string {
  return `${revision}.${canAsk ? "ask" : "quiet"}.${randomUUID()}`;
}

function sessionFrom(headers: IncomingHttpHeaders): Client | undefined {
  const [revision = "", asks] = String(headers["mcp-session-id"] ?? headers["mcp-protocol-version"]).split(".");
  return revision !== STATELESS && REVISIONS.includes(revision) ? { revision, canAsk: asks === "ask" } : undefined;
}
