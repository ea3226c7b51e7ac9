import { createParser } from "eventsource-parser";
import { HawserError, NotSentError } from "../../../core/errors.ts";
import { PeerError } from "../../../engine/peer.ts";
import { networkReason, neverConnected } from "../../../http/outgoing.ts";
import { type Response, request } from "../../../http/requests.ts";
import { type Sending, type Target, tooLarge } from "./transport.ts";

// Requests to a peer, whose errors say whether they may have arrived.

export function requestTo(
  url: URL,
  { label, guarded }: Target,
  sending: Sending,
  method: string,
  body?: string,
): Promise<Response> {
  const { headers, signal, idle } = sending;
  return request(url, {
    method,
    body,
    headers,
    signal,
    headersTimeout: idle,
    bodyTimeout: idle,
    through: guarded?.dispatcher,
  }).catch((cause) => {
    if (!(cause instanceof NotSentError)) throw lost(label, cause);
    const message = `${label} ${cause.message}`;
    throw neverConnected(cause)
      ? new PeerError("unreachable", message, { cause })
      : new HawserError("invalid", message);
  });
}

/** The error for a status that the protocol has no word for. */
export function statusError(what: string, status: number, body: string): Error {
  const message = `${what} answered HTTP ${status}${body && `: ${body.slice(0, 300)}`}`;
  if (status === 429 || status === 408) return new PeerError("unreachable", message);
  if (status >= 500 || status < 300) return new PeerError("lost", message);
  return new HawserError(status === 404 ? "not-found" : "invalid", message);
}

export async function readText(response: Response, target: Target): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunksOf(response, target)) {
    size += chunk.length;
    if (size > target.maxSize) throw tooLarge(target);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** The data of each server-sent event. */
export async function* readEvents(response: Response, target: Target): AsyncGenerator<string> {
  const events: string[] = [];
  let full = false;
  const parser = createParser({
    maxBufferSize: target.maxSize,
    onEvent: ({ data }) => events.push(data),
    onError({ type }) {
      full ||= type === "max-buffer-size-exceeded";
    },
  });
  const decoder = new TextDecoder();
  for await (const chunk of chunksOf(response, target)) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    if (full || events.some((data) => data.length > target.maxSize)) throw tooLarge(target);
    yield* events.splice(0).filter(Boolean);
  }
}

async function* chunksOf({ body }: Response, { label }: Target): AsyncGenerator<Buffer> {
  try {
    yield* body;
  } catch (cause) {
    throw lost(label, cause);
  }
}

function lost(label: string, cause: unknown): PeerError {
  return new PeerError("lost", `${label} gave no usable reply: ${networkReason(cause)}`, { cause });
}
