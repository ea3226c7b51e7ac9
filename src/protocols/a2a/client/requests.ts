import { fetch as request } from "undici";
import { HawserError } from "../../../core/errors.ts";
import { PeerError } from "../../../engine/definitions.ts";
import { dispatcher, networkReason, neverConnected } from "../../../http/outgoing.ts";
import { shownUrl } from "../../../http/urls.ts";

/** Statuses that say the request will never be taken as it is. Others may carry an error of the protocol's. */
const REFUSED = [401, 403, 405, 413, 415];

/** A `fetch` for one agent, whose errors say whether the request may have arrived. It follows no redirects. */
export function peerFetch(label: string, headers: Record<string, string>): typeof fetch {
  return async (input, init) => {
    const url = new URL(input as string | URL);
    const at = `Agent "${label}" at ${shownUrl(url)}`;
    const { method, body, signal } = (init ?? {}) as { method?: string; body?: string; signal?: AbortSignal };
    const all = { ...headers, ...(init?.headers as Record<string, string>) };
    const response = await request(url, { method, body, signal, headers: all, dispatcher, redirect: "manual" }).catch(
      (cause) => {
        const trouble = neverConnected(cause) ? "unreachable" : "lost";
        throw new PeerError(trouble, `${at} cannot be reached: ${networkReason(cause)}`, { cause });
      },
    );
    const { status } = response;
    const isJson = response.headers.get("content-type")?.includes("json");
    if (status < 300 || (status >= 400 && status < 500 && status !== 429 && isJson && !REFUSED.includes(status))) {
      return response as unknown as Response;
    }
    const detail = response.headers.get("location") ?? (await response.text().catch(() => "")).slice(0, 300);
    const message = `${at} answered HTTP ${status}${detail ? `: ${detail}` : ""}`;
    if (status === 429 || status >= 500) throw new PeerError(status === 429 ? "unreachable" : "lost", message);
    throw new HawserError(status === 404 ? "not-found" : "invalid", message);
  };
}
