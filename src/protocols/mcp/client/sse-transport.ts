import { setMaxListeners } from "node:events";
import { messageOf, NotSentError } from "../../../core/errors.ts";
import { parseJson } from "../../../core/json.ts";
import { handled } from "../../../core/promises.ts";
import { isEventStream, request } from "../../../http/requests.ts";
import { shownUrl } from "../../../http/urls.ts";
import type { RpcMessage } from "../../json-rpc.ts";
import { failureOf, readEvents } from "./http-requests.ts";
import type { Inbox, Transport } from "./transport.ts";

/** HTTP+SSE, of 2024-11-05: one stream brings all that the server says, and first where to post. */
export class SseTransport implements Transport {
  readonly streams = false;
  ended: string | undefined;
  readonly #headers: Record<string, string>;
  readonly #endpoint = Promise.withResolvers<URL>();
  readonly #closed = new AbortController();

  constructor(url: URL, headers: Record<string, string>, inbox: Inbox) {
    this.#headers = headers;
    setMaxListeners(0, this.#closed.signal);
    handled(this.#endpoint.promise);
    void this.#read(url, inbox)
      .catch((error) => error)
      .then((cause) => {
        const why =
          cause instanceof NotSentError
            ? cause.message
            : cause
              ? `failed: ${messageOf(cause)}`
              : "closed its event stream";
        this.ended = why;
        this.#endpoint.reject(new NotSentError(why, { cause }));
        inbox.ended();
      });
  }

  async send(message: RpcMessage): Promise<void> {
    const endpoint = await this.#endpoint.promise;
    if (this.ended !== undefined) throw new NotSentError(this.ended);
    const headers = { ...this.#headers, "content-type": "application/json" };
    const { signal } = this.#closed;
    const response = await request(endpoint, { method: "POST", headers, body: JSON.stringify(message), signal });
    if (response.statusCode < 300) return response.body.dump();
    throw await failureOf(response, message);
  }

  async close(): Promise<void> {
    this.#closed.abort();
  }

  async #read(url: URL, inbox: Inbox): Promise<void> {
    const headers = { ...this.#headers, accept: "text/event-stream" };
    const response = await request(url, { method: "GET", background: true, headers, signal: this.#closed.signal });
    if (!isEventStream(response)) throw await failureOf(response);
    await readEvents(response, {
      onEvent: ({ event = "message", data }) => {
        if (event === "message") inbox.receive(parseJson(data));
        if (event !== "endpoint") return;
        const endpoint = new URL(data, url);
        if (endpoint.origin === url.origin) this.#endpoint.resolve(endpoint);
        else throw new NotSentError(`asks for messages at ${shownUrl(endpoint)}, which is another origin`);
      },
    });
  }
}
