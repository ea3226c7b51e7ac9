import { createParser } from "eventsource-parser";
import { parseJson } from "../core/json.ts";
import type { AddressGuard } from "./address-guard.ts";
import { guardedDispatcher } from "./outgoing.ts";
import { isEventStream, request } from "./requests.ts";

const MOST_BYTES = 4 * 2 ** 20;

export interface JsonRequest {
  guard: AddressGuard;
  /** In milliseconds, for the whole exchange. */
  timeout: number;
  method?: string;
  headers?: Record<string, string>;
  /** Text is sent as it is. */
  body?: unknown;
}

/** One small exchange, on a connection of its own. `json` is absent if the reply is not JSON. */
export async function fetchJson(url: URL, { guard, timeout, method = "GET", headers, body }: JsonRequest) {
  const through = guardedDispatcher(guard, { maxResponseSize: MOST_BYTES });
  try {
    const response = await request(url, {
      method,
      headers: {
        accept: "application/json",
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      body: typeof body === "string" ? body : JSON.stringify(body),
      signal: AbortSignal.timeout(timeout),
      through,
    });
    const text = await response.body.text();
    const json = parseJson(isEventStream(response) ? lastEventIn(text) : text);
    return { status: response.statusCode, headers: response.headers, json };
  } finally {
    void through.destroy();
  }
}

/** The last event's data, as MCP's reply comes after its notifications. */
function lastEventIn(text: string): string {
  let last = "";
  createParser({ onEvent: ({ data }) => (last = data) }).feed(text);
  return last;
}
