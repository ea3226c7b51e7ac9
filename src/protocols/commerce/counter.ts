import { z } from "zod";
import type { JsonObject } from "../../core/json.ts";
import { amount, type Cart, currency, type Item, type Order, type Status } from "./checkout.ts";

// A shop as a buyer sees it, in either protocol.

export interface Seen {
  id: string;
  status: Status;
  currency: string;
  total: number;
  /** The lines of the bill, in the shop's words and order. */
  totals: { label: string; amount: number }[];
  /** With a `unit`, as in "kg", a quantity need not be whole. */
  lines: (Item & { title: string; unit?: string })[];
  messages: string[];
  /** The messages that a buyer must be shown. */
  warnings: string[];
  /** Whether only a person may agree to it, whatever a mandate allows. */
  needsPerson?: boolean;
  expiresAt?: number;
  /** Where the buyer must go, if it is escalated. */
  url?: string;
  order?: Order;
  /** The payment handlers that it takes. */
  handlers: { name: string; id: string; config?: object }[];
  /** Present where it needs mandates, once its signature has been checked. */
  signed?: {
    checkoutJwt: string;
    merchant: { id: string; name: string };
    keys: object[];
    receipts: { checkout?: string; payment?: string };
  };
}

export type Asking =
  | { type: "create"; cart: Cart }
  | { type: "update"; id: string; cart: Cart }
  | { type: "get" | "cancel"; id: string }
  | { type: "complete"; id: string; handler: string; token: string; checkoutMandate?: string };

/** Reaches the shop. It throws where trying again may help. */
export type Send = (
  url: URL,
  request?: { method: string; headers: Record<string, string>; body?: unknown },
) => Promise<{ status: number; json: JsonObject }>;

/** `key` is the same each time that one request is sent. It throws a `HawserError` where trying again will not help. */
export type Counter = (send: Send, asking: Asking, key: string) => Promise<Seen>;

export const optional = z.string().optional();

/** The fields that a checkout has in both protocols. */
export const common = z.looseObject({
  id: z.string(),
  status: z.string(),
  currency,
  totals: z.array(z.object({ type: z.string(), display_text: optional, amount: z.int() })),
  messages: z
    .array(
      z.object({ type: optional, content: z.string(), presentation: optional, url: optional, image_url: optional }),
    )
    .default([]),
  expires_at: optional,
  continue_url: optional,
  order: z.object({ id: z.string(), permalink_url: z.string() }).optional(),
});

/** A status that is not known is one in which nothing can be paid. */
export function seenIn(
  wire: z.infer<typeof common>,
  statuses: Record<Status, string>,
): Omit<Seen, "lines" | "handlers"> {
  const { id, currency, totals, messages, continue_url: url, order } = wire;
  const status = (Object.keys(statuses) as Status[]).find((own) => statuses[own] === wire.status) ?? "incomplete";
  const total = amount.parse(totals.find(({ type }) => type === "total")?.amount);
  return {
    id,
    status,
    currency,
    total,
    totals: totals.map(({ type, display_text: label = type, amount }) => ({ label, amount })),
    url,
    expiresAt: Date.parse(wire.expires_at ?? "") || undefined,
    messages: messages.map(({ content }) => content),
    warnings: messages
      .filter(({ type }) => type === "warning")
      .map(({ content, url, image_url }) => [content, url, image_url].filter(Boolean).join(" ")),
    order: order && { id: order.id, url: order.permalink_url },
  };
}

/** Where a request goes, beneath a protocol's collection of checkouts. */
export function pathOf(asking: Asking): string {
  const id = "id" in asking ? `/${encodeURIComponent(asking.id)}` : "";
  return asking.type === "complete" || asking.type === "cancel" ? `${id}/${asking.type}` : id;
}
