import { ScopeError } from "../../../core/errors.ts";
import type { User } from "../../../core/task.ts";
import { TransientMap } from "../../../core/transient-map.ts";
import type { Served } from "../../../engine/definitions.ts";
import type { Engine } from "../../../engine/engine.ts";
import { EventStream } from "../../../http/event-stream.ts";
import { type Exchange, HttpError, readJson, sendJson } from "../../../http/exchange.ts";
import { errorJson, INVALID_REQUEST, idOf, RpcError, toRpcError, toRpcMessage } from "../../json-rpc.ts";
import { respondToBatch } from "./batches.ts";
import { type Channel, type Settings, stop } from "./channel.ts";
import { clientOfSession, newSessionId } from "./client.ts";
import { Dispatcher } from "./dispatcher.ts";
import { checkHeaders } from "./headers.ts";

const NO_SETTINGS: Settings = { get() {}, set() {} };
/** For an id that we did not give, which says nothing of what its client can do. */
const UNKNOWN_SESSION = "Session not found. Begin a new one with initialize.";

/** One POST. It becomes an event stream if anything goes ahead of its response, or it is quiet for long. */
class Post {
  readonly exchange: Exchange;
  stream: EventStream | undefined;

  constructor(exchange: Exchange) {
    this.exchange = exchange;
  }

  readonly send = (json: string): Promise<void> | undefined => this.open().send(json);

  open(): EventStream {
    this.stream ??= new EventStream(this.exchange);
    return this.stream;
  }

  end(status: number, json: string | undefined): void {
    // A stream that ends with no response tells the client that the outcome is not known.
    if (this.stream) this.stream.end(status === 503 ? undefined : json);
    else if (json === undefined) this.exchange.response.writeHead(202).end();
    else sendJson(this.exchange.response, status, json);
  }
}

/** The Streamable HTTP endpoint. */
export function mcpOverHttp(engine: Engine, served: Served): (exchange: Exchange) => Promise<void> {
  const dispatcher = new Dispatcher(engine, served);
  /** The calls of older clients, which cancel them by id in a later request. */
  const calls = new TransientMap<string, Channel>();
  /** The GET stream of each session that has one here. */
  const streams = new Map<string, EventStream>();

  /** In the store, so that they hold in every process. */
  function settingsOf(session: string | undefined, user?: User): Settings {
    if (session === undefined) return NO_SETTINGS;
    return {
      get: (name) => engine.recall(`${session} ${name}`),
      set: (name, value) => engine.remember(`${session} ${name}`, value, user?.id),
    };
  }

  async function respond(value: unknown, post: Post): Promise<string | undefined> {
    const { request, response, user } = post.exchange;
    const { headers } = request;
    const message = toRpcMessage(value);
    // Without a session, one caller's request ids cannot be told from another's.
    const session = sessionKeyOf(post.exchange);
    const callKey = (id: unknown) => `${session} ${JSON.stringify(id)}`;
    if (message.method === undefined) await dispatcher.asker.receive(message, user);
    if (message.method === "notifications/cancelled" && session !== undefined) {
      const key = callKey(message.params?.requestId);
      if (calls.has(key)) stop(calls.get(key), "cancelled");
      else await engine.mail.send(key, true, user?.id);
    }
    if (message.method === undefined || message.id === undefined) return undefined;

    const stateless = checkHeaders(message, headers);
    const client = stateless ? undefined : clientOf(post.exchange);
    if (!stateless && !client && session !== undefined && message.method !== "initialize")
      throw new RpcError(INVALID_REQUEST, UNKNOWN_SESSION, { status: 404 });
    const channel: Channel = {
      user,
      session: client,
      settings: settingsOf(session, user),
      headers,
      send: post.send,
      stopped: undefined,
      onStop: undefined,
    };
    response.on("close", () => response.writableEnded || stop(channel, stateless ? "cancelled" : "disconnected"));
    const key = !stateless && session !== undefined ? callKey(message.id) : undefined;
    if (key) calls.set(key, channel);
    const stopListening = key ? engine.mail.listen(key, () => stop(channel, "cancelled")) : undefined;
    try {
      const json = await dispatcher.respond(message, channel);
      if (message.method === "initialize" && channel.session)
        response.setHeader("mcp-session-id", newSessionId(channel.session));
      // A request is never answered with 202, even when it was cancelled.
      if (json === undefined) post.open();
      return json;
    } finally {
      if (key) calls.delete(key);
      stopListening?.();
    }
  }

  /** A session's stream of changes. Each goes to one stream only, so a new one ends the last. */
  function listen(exchange: Exchange, session: string): void {
    streams.get(session)?.end();
    const stream = new EventStream(exchange);
    exchange.response.flushHeaders();
    streams.set(session, stream);
    const stopListening = dispatcher.listeners.forSession(settingsOf(session), (json) => stream.send(json));
    const close = () => {
      stopListening();
      if (streams.get(session) === stream) streams.delete(session);
    };
    if (exchange.response.destroyed) close();
    else exchange.response.on("close", close);
  }

  return async (exchange) => {
    const { method, headers } = exchange.request;
    const session = method === "GET" ? sessionKeyOf(exchange) : undefined;
    if (session && !clientOf(exchange)) throw new HttpError(404, UNKNOWN_SESSION);
    if (session) return listen(exchange, session);
    if (method !== "POST") throw new HttpError(405, "Use POST", { allow: "POST" });
    const body = await readJson(exchange);
    const post = new Post(exchange);
    // Each request of a batch listens for the connection's end.
    if (Array.isArray(body)) exchange.response.setMaxListeners(0);
    const quiet = setTimeout(
      () => headers.accept?.includes("text/event-stream") && post.open().keepAlive(),
      exchange.keepAlive,
    );
    try {
      const inBatch = (value: unknown) =>
        respond(value, post).catch((error) => errorJson(idOf(value), toRpcError(error, engine.log)));
      post.end(
        200,
        await (Array.isArray(body) ? respondToBatch(body, clientOf(exchange), inBatch) : respond(body, post)),
      );
    } catch (thrown) {
      const error = toRpcError(thrown, engine.log);
      if (thrown instanceof ScopeError && !post.stream)
        exchange.response.setHeader("www-authenticate", exchange.challenge(thrown.scopes));
      post.end(error.status, errorJson(idOf(body), error));
    } finally {
      clearTimeout(quiet);
    }
  };
}

function sessionKeyOf({ request, user }: Exchange): string | undefined {
  const id = request.headers["mcp-session-id"];
  return id === undefined ? undefined : JSON.stringify(["mcp", user?.id, id]);
}

function clientOf({ request: { headers } }: Exchange) {
  return clientOfSession(String(headers["mcp-session-id"] ?? headers["mcp-protocol-version"]));
}
