import { messageOf } from "../../../core/errors.ts";
import { isObject, parseJson } from "../../../core/json.ts";
import { atMost, noop } from "../../../core/promises.ts";
import { Stop } from "../../../core/stop.ts";
import { isEventStream, type Response, request } from "../../../http/requests.ts";
import type { RpcId, RpcMessage } from "../../json-rpc.ts";
import { encodeHeader, headerName, META, metaIn } from "../revisions.ts";
import { backOff, pause } from "./back-off.ts";
import { isPassing } from "./errors.ts";
import { failureOf, readEvents } from "./http-requests.ts";
import type { Inbox, SendOptions, Transport } from "./transport.ts";

/** How long a stream may stay open after its response. One that ends by itself leaves a connection to use again. */
const LINGER_MS = 250;
/** How long to wait for the GET stream's headers, which some servers hold back until they have an event. */
const LISTEN_MS = 250;
const MAX_RESUME_FAILURES = 3;
const MIN_RETRY_MS = 10;
const TYPES = { "content-type": "application/json", accept: "application/json, text/event-stream" };

/** Where a stream has got to. `of` is the request that it answers, and the GET stream has none. */
interface Stream {
  of?: RpcId;
  lastId?: string;
  retry?: number;
}

/** Streamable HTTP. `send` rejects if a request's stream ends without its response, and cannot be resumed. */
export class HttpTransport implements Transport {
  readonly streams = true;
  onlyReplies = false;
  readonly #url: URL;
  readonly #headers: Record<string, string>;
  readonly #inbox: Inbox;
  readonly #closed = new Stop();
  /** The requests that await a response, each with what to do when it comes, which may be on any stream. */
  readonly #unanswered = new Map<unknown, () => void>();
  #session: string | undefined;
  #revision: string | undefined;

  constructor(url: URL, headers: Record<string, string>, inbox: Inbox) {
    this.#url = url;
    this.#headers = headers;
    this.#inbox = inbox;
  }

  agree(revision: string): void {
    this.#revision = revision;
  }

  async send(message: RpcMessage, options: SendOptions = {}): Promise<void> {
    const id = message.method === undefined ? undefined : message.id;
    const signal = new Stop();
    const drop = () => signal.abort();
    let lingering: NodeJS.Timeout | undefined;
    let whole: string | undefined;
    this.#closed.addEventListener("abort", drop);
    options.signal?.addEventListener("abort", drop);
    if (id !== undefined) {
      this.#unanswered.set(id, () => {
        if (!whole) lingering = setTimeout(drop, LINGER_MS);
      });
    }
    try {
      const headers = Object.assign(this.#headersFor(message), options.headers);
      const [body, background] = [JSON.stringify(message), message.method === "subscriptions/listen"];
      const response = await request(this.#url, { method: "POST", background, headers, body, signal });
      if (response.statusCode >= 300)
        throw await failureOf(response, this.#session === undefined ? undefined : message);
      if (message.method === "initialize") this.#session = response.headers["mcp-session-id"] as string | undefined;
      if (id === undefined) return await response.body.dump();
      if (isEventStream(response)) await this.#follow(response, { of: id }, signal);
      else {
        whole = await response.body.text();
        this.#deliver(whole, id);
      }
      if (this.#unanswered.has(id)) throw new Error("its reply ended without a response");
    } finally {
      clearTimeout(lingering);
      this.#unanswered.delete(id);
      this.#closed.removeEventListener("abort", drop);
      options.signal?.removeEventListener("abort", drop);
    }
  }

  listen(): Promise<void> {
    const opened = Promise.withResolvers<void>();
    void this.#keepListening(opened.resolve);
    return atMost(LISTEN_MS, opened.promise);
  }

  async close(): Promise<void> {
    this.#closed.abort();
    if (this.#session === undefined) return;
    const headers = this.#headersFor();
    this.#session = undefined;
    const ending = request(this.#url, { method: "DELETE", headers, signal: AbortSignal.timeout(1000) });
    await ending.then(({ body }) => body.dump()).catch(noop);
  }

  #headersFor({ method, params }: Partial<RpcMessage> = {}): Record<string, string> {
    const headers: Record<string, string> = Object.assign({}, this.#headers, TYPES);
    const stateless = metaIn(params, META.revision) as string | undefined;
    const revision = stateless ?? this.#revision;
    if (revision) headers["mcp-protocol-version"] = revision;
    if (this.#session !== undefined) headers["mcp-session-id"] = this.#session;
    if (stateless && method) {
      headers["mcp-method"] = method;
      const name = headerName(method, params);
      if (name !== undefined) headers["mcp-name"] = encodeHeader(name);
    }
    return headers;
  }

  /** Reads a request's stream, and resumes it for as long as an older server keeps closing it. */
  async #follow(first: Response, stream: Stream, signal: Stop): Promise<void> {
    const waiting = () => this.#unanswered.has(stream.of) && !signal.aborted;
    const resumable = () => this.#revision !== undefined && stream.lastId !== undefined;
    await this.#read(first, stream).catch((error) => {
      if (waiting() && !resumable()) throw error;
    });
    for (let failures = 0; waiting() && resumable();) {
      await pause(stream.retry ?? backOff(failures), signal.signal);
      if (!waiting()) return;
      try {
        const response = await this.#get(stream, signal);
        if (!isEventStream(response)) throw await failureOf(response);
        failures = 0;
        await this.#read(response, stream).catch(noop);
      } catch (error) {
        // The request itself did arrive, so this must not pass for a refusal.
        if (++failures === MAX_RESUME_FAILURES) throw new Error(`its reply could not be resumed: ${messageOf(error)}`);
      }
    }
  }

  async #keepListening(opened: () => void): Promise<void> {
    const signal = this.#closed;
    const stream: Stream = {};
    for (let failures = 0, first = true; !signal.aborted; failures++, first = false) {
      const since = Date.now();
      try {
        const response = await this.#get(stream, signal);
        // 409: the server has yet to notice that the last stream is gone.
        const forNow = isPassing(response.statusCode) || [409, 500].includes(response.statusCode);
        // A server that has forgotten the last event may still give a new stream.
        const refused = !isEventStream(response) && !forNow;
        this.onlyReplies = refused && stream.lastId === undefined;
        if (refused || response.statusCode === 500) stream.lastId = undefined;
        opened();
        if (isEventStream(response)) {
          if (!first && stream.lastId === undefined) this.#inbox.interrupted();
          await this.#read(response, stream);
        } else await response.body.dump();
        if (this.onlyReplies) return;
      } catch {
        this.#inbox.interrupted();
      }
      if (Date.now() - since > backOff(failures)) failures = 0;
      await pause(stream.retry ?? backOff(failures), signal.signal);
    }
  }

  #get({ lastId }: Stream, signal: Stop): Promise<Response> {
    const headers = { ...this.#headersFor(), accept: "text/event-stream", "last-event-id": lastId };
    return request(this.#url, { method: "GET", background: true, headers, signal });
  }

  #read(response: Response, stream: Stream): Promise<void> {
    return readEvents(response, {
      onRetry(ms) {
        stream.retry = Math.max(ms, MIN_RETRY_MS);
      },
      onId(id) {
        stream.lastId = id || undefined;
      },
      onEvent: ({ event = "message", data }) => {
        if (event === "message") this.#deliver(data, stream.of);
      },
    });
  }

  #deliver(json: string, via: RpcId | undefined): void {
    const parsed = parseJson(json);
    for (const message of Array.isArray(parsed) ? parsed : [parsed]) {
      if (isObject(message) && message.method === undefined) {
        this.#unanswered.get(message.id)?.();
        this.#unanswered.delete(message.id);
      }
      this.#inbox.receive(message, via);
    }
  }
}
