import type { Context } from "../../core/context.ts";
import type { KeyInput } from "../../core/keys.ts";
import type { PerCaller } from "../../engine/definitions.ts";
import type { Mandates } from "./ap2/mandates.ts";
import type { Cart, Checkout, Order, Quote } from "./checkout.ts";

// What a merchant writes.

export interface Charge {
  amount: number;
  currency: string;
  checkoutId: string;
  /** From the buyer's wallet, or else the payment mandate. */
  token: string;
  /** The shop has checked them only against the caller's own keys. Give them to `verifyMandates` with those that you trust. */
  mandates?: Mandates;
  idempotencyKey: string;
}

export interface PaymentProvider {
  /** What buyers' wallets know it by, as in `com.example.pay`. */
  name: string;
  /** The page that describes its tokens. */
  spec: string;
  /** Public settings that a wallet needs. */
  config?: object;
  /** Must charge once for each key, however often it is called. If it throws, it is called again until it says which. */
  charge(charge: Charge, ctx: Context): Promise<{ id: string } | { declined: string }>;
}

interface Webhook {
  url: string;
  secret: string;
}

export interface Shop {
  id: string;
  name: string;
  /** Runs in a read step, at each change and again before payment. */
  price(cart: Cart & { id: string }, ctx: Context): Quote | Promise<Quote>;
  provider: PaymentProvider;
  /** Runs once the buyer has paid. It replays as an agent does, so keep its effects in steps. */
  fulfil(checkout: Checkout, ctx: Context): Order | Promise<Order>;
  links?: { terms?: string; privacy?: string };
  /** A private P-256 key. With it the shop takes AP2 mandates, from platforms that have them. */
  signingKey?: KeyInput;
  /** Where a platform of the Agentic Commerce Protocol hears of its orders. */
  webhook?: PerCaller<Webhook | undefined>;
}
