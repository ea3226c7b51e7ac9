import { z } from "zod";
import { ensure } from "../../core/options.ts";

// A checkout as both protocols and both sides see it. Amounts are whole minor units, such as cents.

export const amount = z.int().nonnegative();
export const currency = z
  .string()
  .regex(/^[a-z]{3}$/i)
  .toUpperCase();
export const webUrl = z.url({ protocol: /^https?$/ });
export const MOST_ITEMS = 1000;

const text = z.string().max(500).optional();
export const buyer = z.object({ first_name: text, last_name: text, email: z.email().optional(), phone_number: text });
export const item = z.object({ id: z.string().min(1).max(500), quantity: z.int().min(1).max(MOST_ITEMS) });

export type Buyer = z.infer<typeof buyer>;
export type Item = z.infer<typeof item>;

export interface Cart {
  items: Item[];
  buyer?: Buyer;
  /** Where it goes, in the Agentic Commerce Protocol's fields. */
  address?: Record<string, string>;
}

/** What a merchant says of a cart. */
export const quote = z.object({
  currency,
  lines: z.array(item.extend({ title: z.string(), price: amount })),
  discount: amount.optional(),
  shipping: amount.optional(),
  tax: amount.optional(),
  /** Why it cannot be bought as it is. */
  problem: z.string().optional(),
  /** What the buyer must do on the merchant's own page first. */
  escalation: z.object({ message: z.string(), url: webUrl }).optional(),
});
export type Quote = z.infer<typeof quote>;

export type Status = "incomplete" | "escalated" | "ready" | "paying" | "completed" | "canceled";

export interface Order {
  id: string;
  /** The page where the buyer can see it. */
  url: string;
}

/** This is part of the store's format. */
export interface Checkout extends Quote, Cart {
  id: string;
  protocol: "ucp" | "agentic-commerce";
  status: Status;
  total: number;
  expiresAt: number;
  /** Whether it can be completed only with mandates. */
  mandated?: boolean;
  order?: Order;
  /** The provider's id of the charge. */
  paymentId?: string;
  receipts?: { checkout?: string; payment?: string };
}

/** Why an operation did not do what was asked. */
export interface Refusal {
  code: string;
  message: string;
}

/** Without a checkout, there is no such one. */
export interface Outcome {
  checkout?: Checkout;
  refusal?: Refusal;
}

/** The lines of a bill, by the names that both protocols give them. A discount is negative. */
export function totalsOf({
  lines,
  discount,
  shipping,
  tax,
}: Quote): { type: string; display_text: string; amount: number }[] {
  const subtotal = lines.reduce((sum, { price, quantity }) => sum + price * quantity, 0);
  const total = subtotal - (discount ?? 0) + (shipping ?? 0) + (tax ?? 0);
  ensure(Number.isSafeInteger(total) && total >= 0, `A checkout's total cannot be ${total}`);
  const all = [
    ["subtotal", "Subtotal", subtotal],
    ["discount", "Discount", discount ? -discount : undefined],
    ["fulfillment", "Shipping", shipping],
    ["tax", "Tax", tax],
    ["total", "Total", total],
  ] as const;
  return all.flatMap(([type, display_text, amount]) => (amount === undefined ? [] : { type, display_text, amount }));
}

const WHOLE = "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF".split(" ");
const THOUSANDTHS = "BHD IQD JOD KWD LYD OMR TND".split(" ");

/** How many digits of an amount are after the point, by ISO 4217. `Intl` gives those in daily use, as 0 for HUF. */
export function digitsOf(code: string): number {
  return WHOLE.includes(code) ? 0 : THOUSANDTHS.includes(code) ? 3 : code === "CLF" ? 4 : 2;
}

/** The same item may come in several lines. */
export function merged(items: Item[]): Item[] {
  const groups = Map.groupBy(items, ({ id }) => id);
  return [...groups].map(([id, same]) => ({ id, quantity: same.reduce((sum, { quantity }) => sum + quantity, 0) }));
}

/** Throws if a request has a card number where a token should be. */
export function refuseCards(request: unknown): void {
  JSON.stringify(request, (key, value) => {
    const isCard = ["number", "token", "card_number", "pan"].includes(key) && /^(\d[ -]?){12,19}$/.test(String(value));
    ensure(!isCard, "A card number is never taken here. Send a token from the payment provider.");
    return value;
  });
}
