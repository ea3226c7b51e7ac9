import type { Dispatcher } from "undici";
import { HawserError, NotSentError } from "../core/errors.ts";
import type { Signal } from "../core/stop.ts";
import { backgroundDispatcher, dispatcher, networkReason, neverConnected } from "./outgoing.ts";
import { shownUrl } from "./urls.ts";

const MAX_REDIRECTS = 3;

export type Response = Dispatcher.ResponseData;

/** A `background` request does not keep the process alive. Whoever waits for it has a timer that does. */
export type RequestOptions = Omit<Dispatcher.RequestOptions, "origin" | "path" | "signal"> & {
  signal?: Signal;
  background?: boolean;
  through?: Dispatcher;
};

/** Follows a redirect only if it keeps the method, and the origin that the headers are meant for. */
export async function request(to: URL, { background, through, ...options }: RequestOptions): Promise<Response> {
  // Without this a server may compress, which nothing here undoes.
  const headers = { ...options.headers, "accept-encoding": "identity" };
  for (let url = to, hops = 0; ; hops++) {
    // undici needs no more of a signal than ours has.
    const sent = {
      origin: url.origin,
      path: url.pathname + url.search,
      ...options,
      headers,
    } as Dispatcher.RequestOptions;
    const response = await (through ?? (background ? backgroundDispatcher : dispatcher))
      .request(sent)
      .catch((cause) => {
        if (cause?.code === "UND_ERR_INVALID_ARG") throw new NotSentError(`cannot be sent to: ${cause.message}`);
        if (cause instanceof HawserError) throw new NotSentError(`cannot be used: ${cause.message}`);
        if (!neverConnected(cause)) throw cause;
        throw new NotSentError(`cannot be reached at ${shownUrl(to)}: ${networkReason(cause)}`, { cause });
      });
    const { statusCode: status } = response;
    const { location } = response.headers;
    const redirects = status >= 300 && status < 400 && typeof location === "string";
    if (!redirects || !URL.canParse(location, url.href)) return response;
    await response.body.dump();
    url = new URL(location, url);
    const keepsMethod = status === 307 || status === 308 || options.method === "GET";
    if (!keepsMethod || url.origin !== to.origin || hops === MAX_REDIRECTS) {
      // 303 is what a server says after it has acted.
      const Failure = status === 303 ? Error : NotSentError;
      throw new Failure(`redirects to ${shownUrl(url)} with HTTP ${status}, which is not followed`);
    }
  }
}

/** What an error must carry for `Credentials` to get a token. */
export function challengeOf({ statusCode: status, headers }: Response): {
  challenge?: { status: number; header: string };
} {
  return status === 401 || status === 403
    ? { challenge: { status, header: String(headers["www-authenticate"] ?? "") } }
    : {};
}

export function isEventStream({ statusCode, headers }: Response): boolean {
  return statusCode === 200 && String(headers["content-type"]).startsWith("text/event-stream");
}
