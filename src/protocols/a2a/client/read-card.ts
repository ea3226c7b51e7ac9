import { HawserError } from "../../../core/errors.ts";
import { isObject, parseJson } from "../../../core/json.ts";
import { ensure } from "../../../core/options.ts";
import { PeerError } from "../../../engine/peer.ts";
import { shownUrl } from "../../../http/urls.ts";
import { CARD_PATHS } from "../extension.ts";
import { type Card, parseCard, readCardFile } from "../wire/card.ts";
import { readText, requestTo, statusError } from "./http-requests.ts";
import type { Settings } from "./options.ts";

const CARD_MS = 10_000;
const CARD_BYTES = 4 * 2 ** 20;

/** Reads a card in either version's form. With `keys`, gives only what is signed. */
export async function readCard(settings: Settings, headers: Record<string, string>): Promise<Card & { name: string }> {
  const { source, label, keys } = settings;
  const what = `${label}: the card`;
  const json =
    source instanceof URL
      ? await download(source, label, headers)
      : typeof source === "string"
        ? await readCardFile(source, what)
        : source;
  ensure(isObject(json), `${what} must be a JSON object`);
  let card = parseCard(json, what);
  if (keys) card = parseCard(await (await import("../wire/signatures.ts")).verified(json, card, keys, what), what);
  const { name = "", supportedInterfaces, skills } = card;
  const missing = [
    !name.trim() && "a name",
    !supportedInterfaces?.some(({ url }) => url) && "an http(s) URL",
    !skills?.some((skill) => skill.name?.trim()) && "a skill with a name",
  ].filter(Boolean);
  ensure(missing.length === 0, `${what} needs ${missing.join(", and ")}`);
  return { ...card, name };
}

/** The places where a URL may have its card. One that does not end in `.json` may yet be the card's own. */
function placesOf(source: URL): URL[] {
  if (source.pathname.endsWith(".json")) return [source];
  const base = source.pathname.replace(/\/$/, "");
  const beneath = CARD_PATHS.map((path) => Object.assign(new URL(source), { pathname: base + path }));
  return base ? [...beneath, source] : beneath;
}

/** The JSON at the first of those places that has any. */
export async function download(source: URL, label: string, own: Record<string, string>): Promise<unknown> {
  const target = { label, maxSize: CARD_BYTES };
  const headers = { ...own, accept: "application/json", "a2a-version": "1.0" };
  const tried: string[] = [];
  try {
    for (const url of placesOf(source)) {
      const response = await requestTo(url, target, { headers, signal: AbortSignal.timeout(CARD_MS), idle: 0 }, "GET");
      const [status, text] = [response.statusCode, await readText(response, target)];
      const json = status === 200 ? parseJson(text) : undefined;
      if (json !== undefined) return json;
      const error = statusError(`${label} at ${shownUrl(url)}`, status, text);
      if (status !== 200 && error instanceof PeerError) throw error;
      tried.push(`${shownUrl(url)} (${status === 200 ? "not JSON" : `HTTP ${status}`})`);
    }
  } catch (cause) {
    // Reading a card starts nothing, so whatever happened to the request, no message has been sent.
    if (cause instanceof PeerError) throw new PeerError("unreachable", cause.message, { cause });
    throw cause instanceof HawserError
      ? cause
      : new HawserError("invalid", `${label}: the card is over ${CARD_BYTES} bytes`);
  }
  throw new HawserError("not-found", `${label} has no card at ${tried.join(" or ")}`);
}
