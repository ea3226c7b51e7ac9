import { HawserError, messageOf } from "../../../core/errors.ts";
import { copyJson, isObject, type JsonObject } from "../../../core/json.ts";
import { ensure } from "../../../core/options.ts";
import { describeIssues } from "../../../core/schema.ts";
import type { Trail } from "../../../core/trail.ts";
import { type Caller, forCaller } from "../../../engine/definitions.ts";
import type { Outside } from "../../../engine/outside.ts";
import { type Peer, PeerError } from "../../../engine/peer.ts";
import { AddressGuard } from "../../../http/address-guard.ts";
import { isLoopback } from "../../../http/hosts.ts";
import { guardedDispatcher } from "../../../http/outgoing.ts";
import { shownUrl } from "../../../http/urls.ts";
import { DEPTH_HEADER, EXTENSION_URI } from "../extension.ts";
import type { Card } from "../wire/card.ts";
import type { Sent } from "../wire/dialect.ts";
import { A2aError } from "../wire/errors.ts";
import { fieldsOf, tidy } from "../wire/loose.ts";
import { isStreaming, type Request } from "../wire/operations.ts";
import { event as eventSchema, type WireEvent } from "../wire/schemas.ts";
import { jsonRpcTransport, restTransport } from "./http-transport.ts";
import { type Choice, choose } from "./interfaces.ts";
import type { A2aCall, Settings, Updates } from "./options.ts";
import { readCard } from "./read-card.ts";
import { RemotePeer } from "./remote-peer.ts";
import { apiKeyHeader, issuerIn } from "./security.ts";
import type { Transport } from "./transport.ts";

/** The longest wait for a reply that needs no work. */
const QUICK_MS = 30_000;

type Way = Choice & { transport: Transport };

/** Who is using an agent, and in which runtime. */
export interface Use {
  caller: Caller;
  outside: Outside;
}

/** A remote agent whose card has been read. Requests and responses are those of A2A 1.0, whatever it speaks. */
export class Connection {
  readonly settings: Settings;
  readonly card: Card & { name: string };
  readonly deduplicates: boolean;
  /** Whether one of its notifications has arrived, which shows that it can reach us. */
  notifies = false;
  /** Whether its subscriptions begin with the task, as far as is known. In 0.3 they need not. */
  snapshots = true;
  readonly #forget: () => void;
  /** A second is there until the agent has shown which version it speaks. */
  #ways: Way[];

  static async open(settings: Settings, { caller, outside }: Use, forget: () => void): Promise<Connection> {
    const headers = await headersFor(settings, caller);
    const card = await readCard(settings, headers);
    const hasSecrets =
      typeof settings.headers === "function" || settings.apiKey !== undefined || Object.keys(headers).length > 0;
    const choices = choose(card, settings, hasSecrets) as Choice[];
    const ways = choices.map(async (choice) => ({
      ...choice,
      transport: await transportFor(choice, settings, outside),
    }));
    return new Connection(settings, card, await Promise.all(ways), forget);
  }

  private constructor(settings: Settings, card: Connection["card"], ways: Way[], forget: () => void) {
    this.settings = settings;
    this.card = card;
    this.deduplicates = card.capabilities?.extensions?.some(({ uri }) => uri === EXTENSION_URI) ?? false;
    this.#ways = ways;
    this.#forget = forget;
  }

  get facts(): Peer["facts"] {
    const { url, binding, version } = this.#ways[0] as Way;
    return { card: copyJson(this.card) as JsonObject, url: shownUrl(url), binding, version };
  }

  peerFor(use: Use): Peer {
    for (const { url } of this.#ways) use.outside.allow(this.settings.label, url);
    return new RemotePeer(this, use, this.#updates(use.outside.notifyUrl));
  }

  /** Gives the response, or each event of a stream. A task comes as `{ task }`, and a webhook as nothing. */
  async *send<Op extends Sent>(operation: Op, request: Request<Op>, use: Use & { trail?: Trail }, signal: AbortSignal) {
    const { caller, trail: { depth, traceparent } = {} } = use;
    const { interceptors = [], apiKey } = this.settings;
    const headers = await headersFor(this.settings, caller);
    if (apiKey !== undefined) Object.assign(headers, apiKeyHeader(this.card, await forCaller(apiKey, caller)));
    if (depth) headers[DEPTH_HEADER] = String(depth);
    if (traceparent) headers.traceparent = traceparent;
    if (this.deduplicates)
      headers["a2a-extensions"] = [headers["a2a-extensions"] ?? [], EXTENSION_URI].flat().join(", ");
    const call: A2aCall = { operation, caller, headers, request: request as JsonObject };
    if (interceptors.length > 0) call.request = copyJson(call.request);
    for (const { before } of interceptors) await before?.(call);
    for await (const event of this.#sendWithToken(call, use, signal)) {
      for (const { after } of interceptors) await after?.(event as JsonObject, call);
      yield event;
    }
  }

  /** A refusal comes before the first event, so only the wait for that is made again with another token. */
  async *#sendWithToken(call: A2aCall, { caller, outside }: Use, signal: AbortSignal): AsyncGenerator<WireEvent> {
    const { oauth = {}, apiKey, label, source } = this.settings;
    if (!oauth || apiKey !== undefined || call.headers.authorization) return yield* this.#sendEitherWay(call, signal);
    const { url: own, binding } = this.#ways[0] as Way;
    const home = source instanceof URL ? source : undefined;
    // A gRPC address names no resource.
    const web = this.card.supportedInterfaces?.find(
      (one) => URL.canParse(one.url ?? "") && one.protocolBinding !== "GRPC",
    );
    const url =
      binding === "GRPC" && web && new URL(web.url as string).hostname === own.hostname
        ? new URL(web.url as string)
        : own;
    const server = { label, url, home, options: oauth, ...issuerIn(this.card) };
    const { first, rest } = await (await outside.credentials()).use(server, caller, async (token) => {
      const headers = token ? { ...call.headers, authorization: `Bearer ${token.value}` } : call.headers;
      const rest = this.#sendEitherWay({ ...call, headers }, signal);
      return { first: await rest.next(), rest };
    });
    try {
      if (!first.done) yield first.value;
      yield* rest;
    } finally {
      await rest.return(undefined);
    }
  }

  async *#sendEitherWay(call: A2aCall, signal: AbortSignal): AsyncGenerator<WireEvent> {
    const ways = this.#ways;
    for (const way of ways) {
      try {
        for await (const response of this.#sendBy(way, call, signal)) {
          this.#ways = [way];
          const event = this.#read(way, call.operation, response);
          if (event) yield event;
        }
        return;
      } catch (error) {
        if (error instanceof PeerError) this.#forget();
        if (ways.length === 1 || this.#ways !== ways || !isMismatch(error, way)) throw error;
        if (way === ways[0]) continue;
        const mismatch = `its card says A2A 1.0, but it takes ${call.operation} in neither 1.0 nor 0.3: ${error.message}`;
        throw error instanceof A2aError ? new A2aError(error.reason, mismatch) : error;
      }
    }
  }

  #sendBy({ transport, version, tenant }: Way, { operation, request, headers: own }: A2aCall, signal: AbortSignal) {
    const { "a2a-extensions": extensions, ...headers } = own;
    headers["a2a-version"] = version;
    if (extensions) headers[version === "0.3" ? "x-a2a-extensions" : "a2a-extensions"] = extensions;
    const written = transport.dialect.writeRequest(operation, { ...request, tenant } as Request<Sent>);
    const { idle } = this.settings.timeouts;
    const slow = operation === "SendMessage" || isStreaming(operation);
    return transport.send(operation, written, { headers, signal, idle: slow ? idle : Math.min(idle, QUICK_MS) });
  }

  #read({ transport: { dialect } }: Way, operation: Sent, response: unknown): WireEvent | undefined {
    if (operation === "CreateTaskPushNotificationConfig") return undefined;
    const read = dialect.readResponse(operation, fieldsOf(tidy(response)));
    // A later minor version may add kinds of event, which a client must skip.
    const { task, message, statusUpdate, artifactUpdate } = fieldsOf(read);
    const unknown = (task ?? message ?? statusUpdate ?? artifactUpdate) === undefined;
    if (unknown && isStreaming(operation) && isObject(response)) return undefined;
    const { data, error } = eventSchema.safeParse(
      operation === "GetTask" || operation === "CancelTask" ? { task: read } : read,
    );
    if (error)
      throw new Error(`${this.settings.label} sent a reply that is not valid A2A: ${describeIssues(error.issues)}`);
    return data;
  }

  #updates(notifyUrl: string | undefined): Updates {
    const { updates, label } = this.settings;
    const { streaming, pushNotifications } = this.card.capabilities ?? {};
    ensure(updates !== "stream" || streaming, `${label} does not stream`);
    ensure(updates !== "push" || pushNotifications, `${label} sends no push notifications`);
    ensure(updates !== "push" || notifyUrl, `${label} has nowhere to push to. Use serve(), or set "publicUrl".`);
    if (updates || streaming) return updates ?? "stream";
    const near = isLoopback((this.#ways[0] as Way).url.hostname);
    return pushNotifications && notifyUrl && (near || !isLoopback(new URL(notifyUrl).hostname)) ? "push" : "poll";
  }
}

/** Over REST, a server of the other version has nothing at the path. */
function isMismatch(error: unknown, { binding }: Way): error is Error {
  if (error instanceof HawserError) return binding === "HTTP+JSON" && error.code === "not-found";
  return error instanceof A2aError && ["METHOD_NOT_FOUND", "VERSION_NOT_SUPPORTED"].includes(error.reason);
}

async function transportFor(
  { url, binding, version }: Choice,
  given: Settings,
  { allowPrivate }: Outside,
): Promise<Transport> {
  const { source, label, maxSize, tap } = given;
  const guard =
    source instanceof URL &&
    source.hostname !== url.hostname &&
    (await AddressGuard.near([source.hostname], allowPrivate));
  const settings = {
    label,
    maxSize,
    tap,
    guarded: guard ? { guard, dispatcher: guardedDispatcher(guard) } : undefined,
  };
  if (binding === "GRPC") return (await import("./grpc-transport.ts")).grpcTransport(url, version, settings);
  return (binding === "JSONRPC" ? jsonRpcTransport : restTransport)(url, version, settings);
}

async function headersFor({ headers, label }: Settings, caller: Caller): Promise<Record<string, string>> {
  try {
    const given = Object.entries((await forCaller(headers, caller)) ?? {});
    return Object.fromEntries(
      given.flatMap(([name, value]) => (value === undefined ? [] : [[name.toLowerCase(), value]])),
    );
  } catch (cause) {
    throw new HawserError("unavailable", `${label}: "headers" failed: ${messageOf(cause)}`, { cause });
  }
}
