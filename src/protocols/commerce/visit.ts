import type { Context } from "../../core/context.ts";
import { HawserError, messageOf } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { ensure } from "../../core/options.ts";
import { StepContext } from "../../engine/context.ts";
import { forCaller, type PerCaller } from "../../engine/definitions.ts";
import { AddressGuard } from "../../http/address-guard.ts";
import { fetchJson } from "../../http/fetch-json.ts";
import type { Asking, Counter, Seen, Send } from "./counter.ts";
import { backOff, LONGEST_MS } from "./persist.ts";

const REQUEST_MS = 30_000;
/** About 25 seconds, unless the shop asks for longer waits. */
const TRIES = 8;

export interface Address {
  label: string;
  url: URL;
  counter: Counter;
  headers?: PerCaller<Record<string, string>>;
}

/** `passing` says that trying again may help, and `wait` when, in milliseconds. */
export type Failure = { failure: string; passing: boolean; wait?: number };

function sender(ctx: Context, { label, url: home, headers: own }: Address): Send {
  const { outside } = StepContext.programOf(ctx);
  return async (url, sent) => {
    outside.allow(label, url);
    ensure(url.protocol === "https:" || home.protocol === "http:", `${label} names an address without TLS`);
    const headers = { ...(sent && url.origin === home.origin && (await forCaller(own, ctx))), ...sent?.headers };
    const guard = await AddressGuard.near([home.hostname], outside.allowPrivate);
    const { status, json, ...reply } = await fetchJson(url, { ...sent, headers, guard, timeout: REQUEST_MS });
    if (status >= 500 || [408, 424, 429].includes(status)) {
      const wait = Math.min(Number(reply.headers["retry-after"]) * 1000, LONGEST_MS);
      throw Object.assign(new Error(`it answered HTTP ${status}`), { wait: wait > 0 ? wait : undefined });
    }
    return { status, json: (isObject(json) ? json : {}) as JsonObject };
  };
}

/** Sends one request, as a step. `key` is the idempotency key of a step above it, which its repeats share. */
export function attempt(ctx: Context, shop: Address, asking: Asking, key: string): Promise<Seen | Failure> {
  // The protocols want a UUID.
  const uuid = key.replace(/^(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-");
  const send = (ctx: Context) =>
    shop.counter(sender(ctx, shop), asking, uuid).catch((error) => {
      return { failure: messageOf(error), passing: !(error instanceof HawserError), wait: error?.wait };
    });
  const input = "id" in asking ? asking.id : undefined;
  return ctx.step(asking.type, send, { effect: "idempotent", input }) as Promise<Seen | Failure>;
}

/** A request that spends nothing, tried for as long as that may help. */
export function visit(ctx: Context, shop: Address, asking: Asking): Promise<Seen> {
  async function keepTrying(ctx: Context): Promise<Seen> {
    for (let count = 0; ; count++) {
      const reply = await attempt(ctx, shop, asking, ctx.idempotencyKey);
      if (!("failure" in reply)) return reply;
      if (!reply.passing) throw new Error(`${shop.label} refused: ${reply.failure}`);
      if (count + 1 === TRIES) throw new Error(`${shop.label} failed: ${reply.failure}`);
      await ctx.sleep(reply.wait ?? backOff(count));
    }
  }
  return ctx.step("visit", keepTrying, { effect: "idempotent" }) as Promise<Seen>;
}
