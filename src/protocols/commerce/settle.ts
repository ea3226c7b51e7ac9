import type { Context } from "../../core/context.ts";
import type { Asking, Seen } from "./counter.ts";
import { backOff } from "./persist.ts";
import { type Address, attempt } from "./visit.ts";

/** How long a checkout lasts, if its shop does not say. */
const LIFE_MS = 6 * 3_600_000;

/**
 * Sends the payment, if there is one, and gives the checkout once it is no longer being paid. A request that fails says
 * nothing of an earlier one, so only the checkout itself is believed. Where that cannot be had, a person is asked.
 */
export function settle(ctx: Context, shop: Address, before: Seen, payment?: Asking): Promise<Seen> {
  async function follow(ctx: Context): Promise<Seen> {
    const send = (asking: Asking) => attempt(ctx, shop, asking, ctx.idempotencyKey);
    const { id, expiresAt = ctx.now() + LIFE_MS } = before;
    let sent = payment ? await send(payment) : before;
    const wasLost = "failure" in sent && sent.passing;
    for (let count = 0; "failure" in sent || sent.status === "paying"; count++) {
      await ctx.sleep(("failure" in sent && sent.wait) || backOff(count));
      const seen = await send({ type: "get", id });
      const isLate = ctx.now() > expiresAt;
      if ("failure" in seen) {
        if (!seen.passing || isLate) await doubt(ctx, shop, id, seen.failure);
        continue;
      }
      if (payment && "failure" in sent && seen.status === "ready") {
        if (!sent.passing && !wasLost) return { ...seen, messages: [`${shop.label} refused: ${sent.failure}`] };
        if (!sent.passing || isLate) await doubt(ctx, shop, id, sent.failure);
        sent = await send(payment);
        continue;
      }
      if (seen.status === "paying" && isLate) await doubt(ctx, shop, id, "it is still being paid");
      sent = seen;
    }
    return sent;
  }
  return ctx.step("settle", follow, { effect: "idempotent" }) as Promise<Seen>;
}

async function doubt(ctx: Context, { url }: Address, id: string, reason: string): Promise<void> {
  const unknown = `Checkout ${id} at ${url.origin} may or may not have been paid: ${reason}.`;
  if (!(await ctx.ask({ message: `${unknown} Look again?`, schema: { type: "boolean" } })))
    throw new Error(`${unknown} Do not buy it again.`);
}
