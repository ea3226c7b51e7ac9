import { readFile } from "node:fs/promises";
import { AgentCard } from "@a2a-js/sdk";
import { DefaultAgentCardResolver } from "@a2a-js/sdk/client";
import { HawserError, messageOf } from "../../../core/errors.ts";
import { isObject } from "../../../core/json.ts";
import { ensure } from "../../../core/options.ts";
import { PeerError } from "../../../engine/definitions.ts";
import { httpUrl } from "../../../http/urls.ts";
import { CARD_PATH } from "../extension.ts";
import type { CardSource } from "./a2a.ts";

const CARD_MS = 10_000;
/** An interface that names no version is taken to be a current one. */
const SPOKEN = /^([01](\.|$)|$)/;

/** Reads a card in either version's form, and checks that it can be used. */
export async function readCard(source: CardSource, label: string, get: typeof fetch): Promise<AgentCard> {
  const what = `The card of agent "${label}"`;
  let raw: unknown = source;
  try {
    if (source instanceof URL) raw = await download(source, get);
    else if (typeof source === "string") raw = JSON.parse(new TextDecoder().decode(await readFile(source)));
  } catch (cause) {
    // Reading a card starts nothing, so whatever happened to the request, no message has been sent.
    if (cause instanceof PeerError) throw new PeerError("unreachable", cause.message, { cause });
    throw new HawserError("invalid", `${what} cannot be read: ${messageOf(cause)}`, { cause });
  }
  ensure(isObject(raw) && typeof raw.name === "string" && raw.name, `${what} has no name`);
  const card = decode(raw, what);
  card.supportedInterfaces = card.supportedInterfaces.filter(
    ({ protocolBinding, protocolVersion }) =>
      protocolBinding.toUpperCase() === "JSONRPC" && SPOKEN.test(protocolVersion),
  );
  ensure(card.supportedInterfaces.length > 0, `${what} offers no JSON-RPC interface for A2A 1.0 or 0.3`);
  for (const { url } of card.supportedInterfaces) httpUrl(url, `${what}: an interface's url`);
  return card;
}

function decode(raw: unknown, what: string): AgentCard {
  try {
    return AgentCard.fromJSON(
      new DefaultAgentCardResolver({ legacyCompat: { enabled: true } }).normalizeAgentCard(raw),
    );
  } catch (cause) {
    throw new HawserError("invalid", `${what} is not a valid agent card`, { cause });
  }
}

async function download(source: URL, get: typeof fetch): Promise<unknown> {
  const url = new URL(source);
  if (!url.pathname.endsWith(".json")) url.pathname = url.pathname.replace(/\/$/, "") + CARD_PATH;
  const response = await get(url, { headers: { "a2a-version": "1.0" }, signal: AbortSignal.timeout(CARD_MS) });
  if (!response.ok) throw new Error(`${url.origin}${url.pathname} answered HTTP ${response.status}`);
  const text = await response.text().catch((cause) => {
    throw new PeerError("lost", `The card at ${url.origin} was cut off`, { cause });
  });
  return JSON.parse(text);
}
