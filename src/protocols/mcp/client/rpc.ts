import { NotSentError } from "../../../core/errors.ts";
import { asText, isObject, type JsonObject } from "../../../core/json.ts";
import { noop } from "../../../core/promises.ts";
import { Stop } from "../../../core/stop.ts";
import type { Tap } from "../../../engine/definitions.ts";
import { INTERNAL_ERROR, idOf, RpcError, type RpcId, type RpcMessage } from "../../json-rpc.ts";
import { META, metaIn } from "../revisions.ts";
import type { Inbox, SendOptions, Transport } from "./transport.ts";

/** The requests that a server may leave unanswered. */
const UNHURRIED = ["server/discover", "subscriptions/listen"];

/** What a server asks of its client, in any revision. */
export type ServerRequest = { method: string; params?: JsonObject };

/** The signal aborts when the server no longer waits for the reply. */
export type Answerer = (request: ServerRequest, signal: AbortSignal) => Promise<object>;

export interface RequestOptions extends SendOptions {
  /** Hears of the request's progress, or of what its subscription brings. */
  onNotification?(method: string, params: JsonObject): void;
  /** Answers what an older server asks on the request's own stream. */
  onRequest?: Answerer;
}

export interface RpcOwner {
  /** `own` answers for the request on whose stream this came, if any. */
  answer(request: ServerRequest, signal: AbortSignal, own: Answerer | undefined): Promise<object>;
  notified(method: string, params: JsonObject): void;
  /** Hears of an error that names no request, and that could be about several. */
  complained(message: string): void;
  interrupted(): void;
  ended(): void;
}

/** JSON-RPC over one transport: matches responses to requests, and carries progress and cancels both ways. */
export class Rpc implements Inbox {
  transport!: Transport;
  /** What every request to a stateless server has in its `_meta`. */
  envelope: JsonObject | undefined;
  readonly #owner: RpcOwner;
  readonly #tap: Tap | undefined;
  readonly #pending = new Map<
    unknown,
    RequestOptions & { method: string; response: PromiseWithResolvers<JsonObject> }
  >();
  readonly #answering = new Map<unknown, AbortController>();
  #nextId = 1;
  /** Once the request with this id is answered, the server has read all that we sent and expect no prompt reply to. */
  #readBy = 0;
  #answered = 0;
  #ended = false;

  constructor(owner: RpcOwner, tap?: Tap) {
    this.#owner = owner;
    this.#tap = tap;
  }

  /** Rejects with `RpcError` if the server says no. The signal cancels the request at the server. */
  async request(method: string, params: JsonObject = {}, options: RequestOptions = {}): Promise<JsonObject> {
    const { signal, headers, onNotification } = options;
    signal?.throwIfAborted();
    if (this.#ended) throw new NotSentError("is closed");
    const id = this.#nextId++;
    const response = Promise.withResolvers<JsonObject>();
    const stream = this.transport.streams && signal ? new Stop() : undefined;
    const cancel = () => {
      response.reject(signal?.reason);
      if (stream && this.envelope) stream.abort();
      else void this.notify("notifications/cancelled", { requestId: id }).then(() => stream?.abort());
    };
    const progress = onNotification && method !== "subscriptions/listen" && { progressToken: id };
    const _meta = Object.assign({}, this.envelope, params._meta, progress);
    const sent = Object.keys(_meta).length > 0 ? { ...params, _meta } : params;
    this.#pending.set(id, { method, onNotification, onRequest: options.onRequest, response });
    signal?.addEventListener("abort", cancel);
    this.#send({ jsonrpc: "2.0", id, method, params: sent }, { signal: stream, headers }).catch(response.reject);
    try {
      return await response.promise;
    } finally {
      this.#pending.delete(id);
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Never rejects, as a connection that is broken shows in the next request. */
  notify(method: string, params?: JsonObject): Promise<void> {
    return this.#send({ jsonrpc: "2.0", method, params }).catch(noop);
  }

  receive(message: unknown, via?: RpcId): void {
    if (Array.isArray(message)) for (const one of message) if (isObject(one)) this.receive(one, via);
    if (!isObject(message) || this.#ended) return;
    this.#tap?.("received", message);
    const { method, result, error } = message;
    const id = idOf(message);
    const params = (isObject(message.params) ? message.params : {}) as JsonObject;
    if (typeof method === "string") {
      if (id === undefined) this.#notified(method, params);
      else void this.#answer(id, { method, params }, this.#pending.get(via)?.onRequest);
      return;
    }
    if (id === undefined && isObject(error)) {
      this.#unaddressed(asText(error.message), via);
      return;
    }
    const response = this.#pending.get(id)?.response;
    if (response) this.#answered = Math.max(this.#answered, id as number);
    if (isObject(error))
      response?.reject(new RpcError(Number(asText(error.code)), asText(error.message), { data: error.data }));
    else if (isObject(result)) response?.resolve(result as JsonObject);
    else response?.reject(new Error("its response has no result"));
  }

  interrupted(): void {
    this.#owner.interrupted();
  }

  ended(): void {
    if (this.#ended) return;
    this.#ended = true;
    for (const { response } of this.#pending.values()) response.reject(new Error("the connection closed"));
    for (const abort of this.#answering.values()) abort.abort();
    this.#owner.ended();
  }

  #send(message: RpcMessage, options?: SendOptions): Promise<void> {
    if (message.id === undefined || message.method === undefined || UNHURRIED.includes(message.method))
      this.#readBy = this.#nextId;
    this.#tap?.("sent", message);
    return this.transport.send(message, options);
  }

  /** An error with no id ends a request only if it can be about no other message. The server may have acted on it. */
  #unaddressed(message: string, via: RpcId | undefined): void {
    const waiting = [...this.#pending.values()].filter(({ method }) => !UNHURRIED.includes(method));
    const isClear = !this.transport.streams && waiting.length === 1 && this.#answered >= this.#readBy;
    const about = isClear ? waiting[0] : this.#pending.get(via);
    if (about) about.response.reject(new RpcError(INTERNAL_ERROR, message, { status: 500 }));
    else this.#owner.complained(message);
  }

  #notified(method: string, params: JsonObject): void {
    if (method === "notifications/cancelled") {
      if (!this.envelope) this.#answering.get(params.requestId)?.abort();
      // A stateless server asks nothing, so this is how it ends a subscription.
      else this.#pending.get(params.requestId)?.response.reject(new Error("it cancelled the request"));
      return;
    }
    const about = params.progressToken ?? metaIn(params, META.subscription);
    this.#pending.get(about)?.onNotification?.(method, params);
    this.#owner.notified(method, params);
  }

  async #answer(id: RpcId, request: ServerRequest, own: Answerer | undefined): Promise<void> {
    const abort = new AbortController();
    this.#answering.set(id, abort);
    const reply = await this.#owner.answer(request, abort.signal, own).then(
      (result) => ({ result }),
      (error) => {
        const { code, message } = error instanceof RpcError ? error : new RpcError(INTERNAL_ERROR, "Internal error");
        return { error: { code, message } };
      },
    );
    this.#answering.delete(id);
    if (!abort.signal.aborted) await this.#send({ jsonrpc: "2.0", id, ...reply }).catch(noop);
  }
}
