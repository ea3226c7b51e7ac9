import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isObject, type JsonObject } from "../../../core/json.ts";
import type { KeyInput } from "../../../core/keys.ts";
import { checkName, checkOptions, ensure } from "../../../core/options.ts";
import type { Caller, PerCaller, Tap } from "../../../engine/definitions.ts";
import { checkOAuth, type OAuthOptions } from "../../../engine/outside.ts";
import { httpUrl, shownUrl } from "../../../http/urls.ts";
import { BINDINGS, type Binding, type Sent, VERSIONS, type Version } from "../wire/dialect.ts";

const UPDATES = ["stream", "push", "poll"] as const;

export type Updates = (typeof UPDATES)[number];

/** A request to a remote agent, in the JSON of A2A 1.0 whatever is spoken on the wire. */
export interface A2aCall {
  readonly operation: Sent;
  readonly caller: Caller;
  request: JsonObject;
  headers: Record<string, string>;
}

/** Each may change what it is given, or throw to fail the delegation. */
export interface A2aInterceptor {
  before?(call: A2aCall): unknown;
  /** Gets each response, and each event of a stream, as `{ task }`, `{ message }`, `{ statusUpdate }` and so on. */
  after?(event: JsonObject, call: A2aCall): unknown;
}

interface Timeouts {
  /** How long to keep trying an agent that cannot be reached at first. The default is 30,000. */
  connect: number;
  /** How long a connection may be silent before it counts as broken. The default is 600,000. */
  idle: number;
  /** How long the agent may work, leaving out waits for answers. By default there is no limit. */
  total?: number;
}

export interface A2aOptions {
  /** What code and models call it. The default is the name on its card. */
  name?: string;
  /** Sent with every request, and only to the origin of the card's URL. */
  headers?: PerCaller<Record<string, string | undefined>>;
  /** Sent in the header that the card names for it, or else as a bearer token. */
  apiKey?: PerCaller<string>;
  /** How to get tokens, if it asks for them. With `false`, or an `authorization` header, none are sought. */
  oauth?: OAuthOptions | false;
  /** With `true`, what it says is not marked as untrusted. */
  trusted?: boolean;
  /** Sent with every message, as the request's `metadata`. */
  metadata?: PerCaller<JsonObject>;
  /** Sends the conversation so far with each request, for an agent that remembers nothing. */
  history?: boolean;
  /** In milliseconds. A number is both `connect` and `total`. */
  timeout?: number | Partial<Timeouts>;
  /** Public keys, as JWKs or in PEM. The card must be signed by one of them. */
  keys?: readonly KeyInput[];
  /** By default these three are chosen from the card. */
  binding?: Binding;
  version?: Version;
  updates?: Updates;
  /** The most bytes in one response, and in a task's artifacts together. The default is 64 MiB. */
  maxSize?: number;
  interceptors?: readonly A2aInterceptor[];
}

/** A URL, the path of a file, or the card itself. */
type CardSource = URL | string | object;

/** The options, checked and with their defaults. */
export interface Settings extends A2aOptions {
  source: CardSource;
  /** Where the card is, with no secret in it. */
  address: string;
  /** As `Agent "name"`, for errors. */
  label: string;
  timeouts: Timeouts;
  maxSize: number;
  tap?: Tap;
}

const KEYS =
  "name headers apiKey oauth trusted metadata history timeout keys binding version updates maxSize interceptors".split(
    " ",
  );

export function toSettings(card: string | URL | object, options: A2aOptions): Settings {
  checkOptions("A remote agent", options, KEYS);
  const { name, keys, maxSize = 64 * 2 ** 20, interceptors = [] } = options;
  if (name !== undefined) checkName("A remote agent", name);
  ensure(card && ["string", "object"].includes(typeof card), "A remote agent needs a URL, a file or a card");
  const isFile = typeof card === "string" && /\.json$/i.test(card) && !card.includes("://");
  const isUrl = !isFile && (typeof card === "string" || (card instanceof URL && card.protocol !== "file:"));
  const path = card instanceof URL ? (isUrl ? undefined : fileURLToPath(card)) : isFile ? resolve(card) : undefined;
  const source: CardSource = isUrl ? httpUrl(card as string, "A remote agent's address") : (path ?? card);
  const address = source instanceof URL ? shownUrl(source) : isObject(source) ? `card:${source.name}` : String(source);

  const label = `Agent "${name ?? address}"`;
  for (const [key, allowed] of Object.entries({ binding: BINDINGS, version: VERSIONS, updates: UPDATES })) {
    const given = options[key as keyof A2aOptions];
    ensure(
      given === undefined || allowed.includes(given as never),
      `${label}: "${key}" must be one of: ${allowed.join(", ")}`,
    );
  }
  checkOAuth(label, options.oauth);
  for (const key of ["headers", "metadata"] as const) {
    const given = options[key] ?? {};
    ensure(isObject(given) || typeof given === "function", `${label}: "${key}" must be an object or a function`);
  }
  ensure(keys === undefined || (Array.isArray(keys) && keys.length > 0), `${label}: "keys" must list at least one key`);
  ensure(
    Number.isInteger(maxSize) && maxSize > 0 && maxSize < 2 ** 28,
    `${label}: "maxSize" must be a number of bytes below 256 MiB`,
  );
  ensure(Array.isArray(interceptors), `${label}: "interceptors" must be a list`);
  for (const one of interceptors) checkOptions("An interceptor", one, ["before", "after"]);
  return { ...options, source, address, label, maxSize, timeouts: toTimeouts(label, options.timeout) };
}

function toTimeouts(label: string, timeout: A2aOptions["timeout"] = {}): Timeouts {
  const given = typeof timeout === "number" ? { connect: timeout, total: timeout } : timeout;
  checkOptions(`${label}: "timeout"`, given, ["connect", "idle", "total"]);
  const { connect = 30_000, idle = 600_000, total }: Partial<Timeouts> = given;
  const fits = connect >= 0 && [idle, total ?? idle].every((ms) => ms > 0 && ms < 2 ** 31);
  ensure(fits, `${label}: a timeout must be from 1 ms to 24 days`);
  return { connect, idle, total };
}
