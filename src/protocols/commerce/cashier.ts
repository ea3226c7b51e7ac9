import type { Context } from "../../core/context.ts";
import { messageOf } from "../../core/errors.ts";
import type { DataPart } from "../../core/parts.ts";
import { parsed } from "../../core/schema.ts";
import { announce } from "./agentic/webhooks.ts";
import { type Cart, type Checkout, type Order, type Outcome, quote, totalsOf, webUrl } from "./checkout.ts";
import { persist } from "./persist.ts";
import type { Shop } from "./shop.ts";
import { asOf, type Operation, STATE_KEY } from "./till.ts";
import { checkMandates, receiptsFor, releaseMandate } from "./ucp/mandates.ts";

const LIFE_MS = 6 * 3_600_000;

/** One turn of a checkout. */
export async function cashier(shop: Shop, ctx: Context): Promise<Outcome> {
  const operation = (ctx.message.parts[0] as DataPart).data as unknown as Operation;
  if (operation.type === "create") {
    const { cart, protocol, mandated } = operation;
    return save(
      ctx,
      await priced(shop, ctx, { ...cart, id: ctx.contextId, protocol, mandated, expiresAt: ctx.now() + LIFE_MS }),
    );
  }
  const checkout = asOf((await ctx.state.get<Checkout>(STATE_KEY)) as Checkout, ctx.now());
  const { status } = checkout;
  if (status === "paying" || status === "completed" || status === "canceled") {
    const asWanted = operation.type === "complete" && status !== "canceled";
    const message = `The checkout is ${status === "paying" ? "being paid" : status}, and cannot be changed`;
    return { checkout, refusal: asWanted ? undefined : { code: "conflict", message } };
  }
  if (operation.type === "cancel") return save(ctx, { ...checkout, status: "canceled" });
  if (operation.type === "update") return save(ctx, await priced(shop, ctx, { ...checkout, ...operation.cart }));
  return complete(shop, ctx, checkout, operation);
}

async function save(ctx: Context, checkout: Checkout): Promise<Outcome> {
  await ctx.state.set(STATE_KEY, checkout);
  return { checkout };
}

type Unpriced = Cart & Pick<Checkout, "id" | "protocol" | "mandated" | "expiresAt">;

async function priced(
  shop: Shop,
  ctx: Context,
  { id, items, buyer, address, protocol, mandated, expiresAt }: Unpriced,
): Promise<Checkout> {
  const cart = { id, items, buyer, address };
  const price = async (ctx: Context) => parsed(quote, await shop.price(cart, ctx), "The shop's quote");
  const quoted = await ctx.step("price", price, { effect: "read" });
  const problem = quoted.problem ?? (quoted.lines.length === 0 ? "The cart is empty" : undefined);
  const status = problem ? "incomplete" : quoted.escalation ? "escalated" : "ready";
  return {
    ...cart,
    ...quoted,
    problem,
    protocol,
    mandated,
    expiresAt,
    status,
    total: totalsOf(quoted).at(-1)?.amount as number,
  };
}

async function complete(
  shop: Shop,
  ctx: Context,
  seen: Checkout,
  { token, buyer, mandate }: Operation & { type: "complete" },
): Promise<Outcome> {
  const checkout = await priced(shop, ctx, { ...seen, buyer: buyer ? { ...seen.buyer, ...buyer } : seen.buyer });
  const refuse = async (code: string, message: string, receipts?: Checkout["receipts"]): Promise<Outcome> => {
    await save(ctx, checkout);
    return { checkout: { ...checkout, receipts }, refusal: { code, message } };
  };
  if (checkout.status !== "ready") return save(ctx, checkout);
  const terms = ({ currency, total, lines }: Checkout) => JSON.stringify([currency, total, lines]);
  if (terms(checkout) !== terms(seen))
    return refuse("price_changed", "The price has changed. Look at it, and pay again.");
  if (checkout.mandated && !mandate) return refuse("mandate_required", "This checkout needs AP2 mandates");

  const mandates = checkout.mandated && mandate ? { ...mandate, payment: token } : undefined;
  const receipts = (result: Parameters<typeof receiptsFor>[2]) =>
    mandates && ctx.step("receipts", () => receiptsFor(shop, mandates, result), { effect: "read" });
  const checked =
    mandates &&
    (await ctx.step("mandates", (ctx) => checkMandates(shop, ctx, checkout, mandates), { effect: "idempotent" }));
  if (checked && "refusal" in checked)
    return refuse(checked.refusal.code, checked.refusal.message, await receipts(checked));

  await save(ctx, { ...checkout, status: "paying" });
  const { id: checkoutId, total: amount, currency } = checkout;
  const charge = {
    amount,
    currency,
    checkoutId,
    token,
    mandates: mandates && { checkout: mandates.checkout, payment: token },
    idempotencyKey: ctx.idempotencyKey,
  };
  const paid = await persist(ctx, "charge", (ctx) => shop.provider.charge(charge, ctx));
  if ("declined" in paid) {
    if (checked) await ctx.step("release", (ctx) => releaseMandate(ctx, checked.use), { effect: "idempotent" });
    const refusal = { code: "payment_declined", message: paid.declined };
    return refuse(refusal.code, refusal.message, await receipts({ refusal }));
  }
  const order = await fulfilled(shop, ctx, { ...checkout, status: "paying", paymentId: paid.id });
  const done = { order, paymentId: paid.id };
  const outcome = await save(ctx, { ...checkout, ...done, status: "completed", receipts: await receipts(done) });
  if (checkout.protocol === "agentic-commerce" && shop.webhook)
    await announce(ctx, ctx.user, { checkoutId, order, status: "created" });
  return outcome;
}

/** The buyer has paid, so a failure goes to the shop's operator and the checkout stays as being paid. */
async function fulfilled(shop: Shop, ctx: Context, checkout: Checkout): Promise<Order> {
  for (;;) {
    try {
      const { id, url } = await shop.fulfil(checkout, ctx);
      return { id: String(id), url: parsed(webUrl, url, "The order's url") };
    } catch (error) {
      const message = `Checkout ${checkout.id} is paid (${checkout.paymentId}), but fulfilling it failed: ${messageOf(error)}. Try again?`;
      if (!(await ctx.ask({ message, schema: { type: "boolean" } }))) throw error;
    }
  }
}
