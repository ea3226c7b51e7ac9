import {
  type JSONRPCMessage,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { createParser } from "eventsource-parser";
import type { Dispatcher } from "undici";
import { isObject } from "../../../core/json.ts";
import { atMost, noop } from "../../../core/promises.ts";
import { dispatcher, networkReason, neverConnected } from "../../../http/outgoing.ts";
import { shownUrl } from "../../../http/urls.ts";
import type { RpcMessage } from "../../json-rpc.ts";
import { parseLine } from "../lines.ts";
import { encodeHeader, headerName, META } from "../revisions.ts";
import { NotSentError, SessionExpiredError } from "./errors.ts";
import type { HttpServer } from "./mcp.ts";

const MAX_REDIRECTS = 3;
/** How long a stream may stay open after its response. One that ends by itself leaves a connection to use again. */
const LINGER_MS = 250;

type Body = Dispatcher.ResponseData["body"];

/** Streamable HTTP. `send` rejects if a request's stream ends without its response, which the SDK would wait out. */
export class HttpTransport implements Transport {
  readonly hasPerRequestStream = true;
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  sessionId?: string;
  readonly #url: URL;
  readonly #headers: Record<string, string>;
  /** Ends each request in flight, by id. */
  readonly #requests = new Map<unknown, AbortController>();
  #revision: string | undefined;

  constructor({ url, headers = {} }: HttpServer) {
    this.#url = new URL(url);
    this.#headers = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
  }

  async start(): Promise<void> {}

  setProtocolVersion(revision: string): void {
    this.#revision = revision;
  }

  async send(sent: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const message = sent as RpcMessage;
    const isRequest = message.method !== undefined && message.id !== undefined;
    const abort = new AbortController();
    options?.requestSignal?.addEventListener("abort", () => abort.abort());
    this.#requests.set(isRequest ? message.id : abort, abort);
    try {
      const headers = { ...this.#headersFor(message), ...options?.headers };
      const response = await this.#request({
        method: "POST",
        headers,
        body: JSON.stringify(message),
        signal: abort.signal,
      });
      await this.#read(message, isRequest, response);
    } catch (cause) {
      if (!neverConnected(cause)) throw cause;
      throw new NotSentError(`cannot be reached at ${shownUrl(this.#url)}: ${networkReason(cause)}`, { cause });
    } finally {
      this.#requests.delete(isRequest ? message.id : abort);
      if (message.method === "notifications/cancelled") this.#requests.get(message.params?.requestId)?.abort();
    }
  }

  async close(): Promise<void> {
    for (const abort of this.#requests.values()) abort.abort();
    if (this.sessionId !== undefined) {
      const ending = this.#request({
        method: "DELETE",
        headers: this.#headersFor({ jsonrpc: "2.0" }),
        signal: AbortSignal.timeout(1000),
      });
      this.sessionId = undefined;
      await atMost(
        1000,
        ending.then(({ body }) => body.dump(), noop),
      );
    }
    this.onclose?.();
  }

  /** Follows a redirect only if it keeps the method, and the origin that the headers are meant for. */
  async #request(options: Omit<Dispatcher.RequestOptions, "origin" | "path">): Promise<Dispatcher.ResponseData> {
    for (let url = this.#url, hops = 0; ; hops++) {
      const response = await dispatcher.request({ origin: url.origin, path: url.pathname + url.search, ...options });
      const {
        statusCode: status,
        headers: { location },
      } = response;
      const redirects = status >= 300 && status < 400 && typeof location === "string";
      if (!redirects || !URL.canParse(location, url.href)) return response;
      await response.body.dump();
      url = new URL(location, url);
      if ((status !== 307 && status !== 308) || url.origin !== this.#url.origin || hops === MAX_REDIRECTS) {
        throw new NotSentError(`redirects to ${shownUrl(url)} with HTTP ${status}, which is not followed`);
      }
    }
  }

  #headersFor({ method, params }: RpcMessage): Record<string, string> {
    const headers: Record<string, string> = {
      ...this.#headers,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    };
    const stateless = isObject(params?._meta) ? (params._meta[META.revision] as string | undefined) : undefined;
    const revision = stateless ?? this.#revision;
    if (revision) headers["mcp-protocol-version"] = revision;
    if (this.sessionId !== undefined) headers["mcp-session-id"] = this.sessionId;
    if (stateless && method) {
      headers["mcp-method"] = method;
      const name = headerName(method, params);
      if (name !== undefined) headers["mcp-name"] = encodeHeader(name);
    }
    return headers;
  }

  async #read(message: RpcMessage, isRequest: boolean, response: Dispatcher.ResponseData): Promise<void> {
    const { statusCode: status, headers, body } = response;
    if (status >= 300) {
      const text = await body.text();
      if (status === 404 && this.sessionId !== undefined) throw new SessionExpiredError("has ended the session");
      throw new SdkHttpError(SdkErrorCode.ClientHttpNotImplemented, `answered HTTP ${status}: ${text.slice(0, 300)}`, {
        status,
        text,
      });
    }
    if (message.method === "initialize") this.sessionId = headers["mcp-session-id"] as string | undefined;
    if (!isRequest) return body.dump();
    const streamed = String(headers["content-type"]).startsWith("text/event-stream");
    const answered = streamed ? await this.#readEvents(body, message.id) : this.#deliver(await body.text(), message.id);
    if (!answered) throw new Error("its reply ended without a response");
  }

  async #readEvents(body: Body, id: unknown): Promise<boolean> {
    let answered: NodeJS.Timeout | undefined;
    const parser = createParser({
      onEvent: ({ event = "message", data }) => {
        if (event === "message" && this.#deliver(data, id)) answered ??= setTimeout(() => body.destroy(), LINGER_MS);
      },
    });
    const decoder = new TextDecoder();
    try {
      for await (const chunk of body) parser.feed(decoder.decode(chunk, { stream: true }));
    } catch (error) {
      if (!answered) throw error;
    }
    clearTimeout(answered);
    return answered !== undefined;
  }

  /** Says whether the message was the response to request `id`. */
  #deliver(json: string, id: unknown): boolean {
    const message = parseLine(json);
    if (!isObject(message)) return false;
    this.onmessage?.(message as JSONRPCMessage);
    return message.id === id && message.method === undefined;
  }
}
