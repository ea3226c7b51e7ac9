import { resolve } from "node:path";
import { isObject } from "../../../core/json.ts";
import { checkName, checkOptions, ensure } from "../../../core/options.ts";
import type { Peer, RemoteAgent } from "../../../engine/definitions.ts";
import { httpUrl, shownUrl } from "../../../http/urls.ts";

export interface A2aOptions {
  /** What code and models call it. The default is the name on its card. */
  name?: string;
  /** Sent with every request, and only to the origin of the card's URL. */
  headers?: Record<string, string>;
  /** How long to keep trying an agent that cannot be reached at first, in milliseconds. The default is 30,000. */
  timeout?: number;
}

/** A URL, the path of a file, or the card itself. */
export type CardSource = URL | string | object;

/** A remote agent, by base URL, card URL, file or card. It is contacted on first use. */
export function a2a(card: string | URL | object, options: A2aOptions = {}): RemoteAgent {
  checkOptions("A remote agent", options, ["name", "headers", "timeout"]);
  const { name, headers = {}, timeout = 30_000 } = options;
  if (name !== undefined) checkName("A remote agent", name);
  ensure(timeout >= 0, "The timeout of a remote agent must be a number of milliseconds");
  ensure(
    card && (typeof card === "string" || typeof card === "object"),
    "A remote agent needs a URL, a file or a card",
  );
  const isFile = typeof card === "string" && card.endsWith(".json") && !card.includes("://");
  const isUrl = !isFile && (typeof card === "string" || card instanceof URL);
  const source: CardSource = isUrl ? httpUrl(card, "A remote agent's address") : isFile ? resolve(card) : card;
  const address = source instanceof URL ? shownUrl(source) : isObject(source) ? `card:${source.name}` : String(source);

  let peer: Promise<Peer> | undefined;
  // The card is read again after trouble, as the agent may have come back changed.
  const forget = () => {
    peer = undefined;
  };
  return {
    kind: "remote",
    name,
    address,
    timeout,
    connect() {
      if (peer) return peer;
      peer = import("./remote-peer.ts").then(({ connect }) =>
        connect({ source, label: name ?? address, headers, forget }),
      );
      peer.catch(forget);
      return peer;
    },
  };
}
