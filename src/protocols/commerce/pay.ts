import { isDeepStrictEqual } from "node:util";
import type { Context } from "../../core/context.ts";
import type { KeyInput } from "../../core/keys.ts";
import { ensure } from "../../core/options.ts";
import { forCaller, type PerCaller } from "../../engine/definitions.ts";
import { closeMandates, type Mandates, verifyMandates, verifyReceipt } from "./ap2/mandates.ts";
import { MandateError } from "./ap2/sd-jwt.ts";
import { type Cart, digitsOf } from "./checkout.ts";
import type { Seen } from "./counter.ts";
import { settle } from "./settle.ts";
import { claimMandate, releaseMandate } from "./ucp/mandates.ts";
import { type Address, visit } from "./visit.ts";

const MOST_ESCALATIONS = 5;
const TOKEN_MS = 3_600_000;

/** All that a delegated token may be used for. */
export interface Allowance {
  amount: number;
  currency: string;
  checkoutId: string;
  /** The shop's origin. */
  merchant: string;
  /** The shop's public settings for the wallet's provider, such as its account there. */
  config?: object;
  expiresAt: string;
}

export interface Wallet {
  /** The name of the payment provider whose tokens it gives. */
  handler: string;
  /** A token that is good once, and for no more than the allowance. It is called only once the payment is approved. */
  token(allowance: Allowance, ctx: Context): string | Promise<string>;
}

export interface Paying extends Address {
  wallet: Wallet;
  /** Signs closed mandates, once a person has approved. */
  key?: KeyInput;
  /** Open mandates, and the key that they name. */
  mandates?: PerCaller<(Mandates & { agentKey: KeyInput }) | undefined>;
  /** Throws unless a person approves just this. */
  approve(ctx: Context, bill: object): Promise<unknown>;
}

function billOf({ url }: Address, { lines, totals, total, currency, warnings }: Seen): object {
  const digits = digitsOf(currency);
  const money = (amount: number) => `${(amount / 10 ** digits).toFixed(digits)} ${currency}`;
  return {
    shop: url.origin,
    items: lines.map(({ quantity, unit = "×", title }) => `${quantity} ${unit} ${title}`),
    bill: totals.map(({ label, amount }) => `${label}: ${money(amount)}`),
    total: money(total),
    ...(warnings.length > 0 && { warnings }),
  };
}

/** Pays for a checkout, with a person's approval or a mandate that allows it. Gives it as the shop has completed it. */
export async function pay(ctx: Context, shop: Paying, id: string, cart: Cart | undefined): Promise<Seen> {
  let seen = await visit(ctx, shop, { type: "get", id });
  // A payment itself may be escalated, as for a bank's check.
  for (let count = 0; ; count++) {
    if (seen.status === "ready") seen = await complete(ctx, shop, seen);
    else if (seen.status === "paying") seen = await settle(ctx, shop, seen);
    if (seen.status !== "escalated" || !seen.url || count === MOST_ESCALATIONS) break;
    await ctx.ask({ message: `${shop.url.host} needs you on its own page: ${seen.messages.join(" ")}`, url: seen.url });
    seen = await visit(ctx, shop, { type: "get", id });
    if (seen.status === "escalated" && cart) seen = await visit(ctx, shop, { type: "update", id, cart });
  }
  if (seen.status !== "completed")
    throw new Error(`Nothing was bought: ${seen.messages.join(" ") || `the checkout is ${seen.status}`}`);
  return seen;
}

async function complete(ctx: Context, shop: Paying, seen: Seen): Promise<Seen> {
  const { id, signed, total: amount, currency } = seen;
  const { wallet, key } = shop;
  const handler = seen.handlers.find(({ name }) => name === wallet.handler);
  ensure(handler, `${shop.label} does not take ${wallet.handler}`);
  ensure(!signed || key, `${shop.label} needs mandates, as the profile offers them. Give shop() the profile's "key".`);
  const closing = signed && {
    checkoutJwt: signed.checkoutJwt,
    payee: signed.merchant,
    instrument: { id: wallet.handler, type: "card" },
  };

  async function closeOpen(ctx: Context): Promise<(Mandates & { use: string }) | undefined> {
    const open = closing && !seen.needsPerson && (await forCaller(shop.mandates, ctx));
    if (!open) return undefined;
    const mandates = await closeMandates({ ...closing, key: open.agentKey, open });
    try {
      const { use } = await verifyMandates(mandates, {
        keys: [key as KeyInput],
        merchant: { id: closing.payee.id, keys: signed.keys },
      });
      return (await claimMandate(ctx, `buyer:${use}`, `${shop.url.origin} ${id}`))
        ? { ...mandates, use: `buyer:${use}` }
        : undefined;
    } catch (error) {
      if (!(error instanceof MandateError)) throw error;
      ctx.log(`A person is asked, as the mandate will not do: ${error.message}`);
      return undefined;
    }
  }
  const allowed = await ctx.step("mandate", closeOpen, { effect: "idempotent" });
  if (!allowed) {
    await shop.approve(ctx, billOf(shop, seen));
    // A payment names only the checkout, which may have been changed while the person thought.
    const now = await visit(ctx, shop, { type: "get", id });
    if (now.status !== "ready") return now.status === "paying" ? settle(ctx, shop, now) : now;
    if (!isDeepStrictEqual(billOf(shop, now), billOf(shop, seen)))
      return { ...now, messages: ["The checkout has changed since it was approved. Look at it, and pay again."] };
  }

  const allowance = {
    amount,
    currency,
    checkoutId: id,
    merchant: shop.url.origin,
    config: handler.config,
    expiresAt: new Date(ctx.now() + TOKEN_MS).toISOString(),
  };
  const mandates =
    allowed ??
    (closing &&
      (await ctx.step("sign", () => closeMandates({ ...closing, key: key as KeyInput }), { effect: "read" })));
  const token =
    mandates?.payment ?? (await ctx.step("token", (ctx) => wallet.token(allowance, ctx), { effect: "idempotent" }));
  const payment = { type: "complete", id, handler: handler.id, token, checkoutMandate: mandates?.checkout } as const;
  const result = await settle(ctx, shop, seen, payment);

  // Only the shop's signed word that it did not use a mandate frees it for another try.
  const receipt = result.signed?.receipts.checkout;
  if (allowed && receipt && result.status !== "completed") {
    async function release(ctx: Context): Promise<void> {
      const { status } = await verifyReceipt(receipt as string, allowed?.checkout as string, signed?.keys ?? []);
      if (status === "Error") await releaseMandate(ctx, allowed?.use as string);
    }
    await ctx.step("release", release, { effect: "idempotent" });
  }
  return result;
}
