import { createParser, type ParserCallbacks } from "eventsource-parser";
import type { Dispatcher } from "undici";
import { isObject } from "../../../core/json.ts";
import { backgroundDispatcher, dispatcher, networkReason, neverConnected } from "../../../http/outgoing.ts";
import { shownUrl } from "../../../http/urls.ts";
import { INTERNAL_ERROR, RpcError } from "../../json-rpc.ts";
import { parseLine } from "../lines.ts";
import { NotSentError } from "./errors.ts";

// What both HTTP transports do.

const MAX_REDIRECTS = 3;

export type Response = Dispatcher.ResponseData;

/** A `background` request does not keep the process alive. Whoever waits for it has a timer that does. */
type RequestOptions = Omit<Dispatcher.RequestOptions, "origin" | "path"> & { background?: boolean };

/** Follows a redirect only if it keeps the method, and the origin that the headers are meant for. */
export async function request(to: URL, { background, ...options }: RequestOptions): Promise<Response> {
  for (let url = to, hops = 0; ; hops++) {
    const response = await (background ? backgroundDispatcher : dispatcher)
      .request({ origin: url.origin, path: url.pathname + url.search, ...options })
      .catch((cause) => {
        if (cause?.code === "UND_ERR_INVALID_ARG") throw new NotSentError(`cannot be sent to: ${cause.message}`);
        if (!neverConnected(cause)) throw cause;
        throw new NotSentError(`cannot be reached at ${shownUrl(to)}: ${networkReason(cause)}`, { cause });
      });
    const { statusCode: status } = response;
    const { location } = response.headers;
    const redirects = status >= 300 && status < 400 && typeof location === "string";
    if (!redirects || !URL.canParse(location, url.href)) return response;
    await response.body.dump();
    url = new URL(location, url);
    if ((status !== 307 && status !== 308) || url.origin !== to.origin || hops === MAX_REDIRECTS) {
      // 303 is what a server says after it has acted.
      const Failure = status === 303 ? Error : NotSentError;
      throw new Failure(`redirects to ${shownUrl(url)} with HTTP ${status}, which is not followed`);
    }
  }
}

/** A response that is no success, with the code of the JSON-RPC error in it if there is one. */
export async function failureOf({ statusCode: status, body }: Response): Promise<RpcError> {
  const text = await body.text();
  const json = parseLine(text);
  const { code, message, data } = isObject(json) && isObject(json.error) ? json.error : ({} as Record<string, unknown>);
  const reason = typeof message === "string" ? message : text.slice(0, 300);
  const words = `HTTP ${status}${reason && `: ${reason}`}`;
  return new RpcError(typeof code === "number" ? code : INTERNAL_ERROR, words, { data, status });
}

export function isEventStream({ statusCode, headers }: Response): boolean {
  return statusCode === 200 && String(headers["content-type"]).startsWith("text/event-stream");
}

export async function readEvents({ body }: Response, callbacks: ParserCallbacks): Promise<void> {
  const parser = createParser(callbacks);
  const decoder = new TextDecoder();
  for await (const chunk of body) parser.feed(decoder.decode(chunk, { stream: true }));
}
