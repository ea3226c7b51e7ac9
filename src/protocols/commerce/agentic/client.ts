import { z } from "zod";
import { ensure } from "../../../core/options.ts";
import { parsed } from "../../../core/schema.ts";
import { webUrl } from "../checkout.ts";
import { type Asking, type Counter, common, pathOf, seenIn } from "../counter.ts";
import { Kept } from "../kept.ts";
import { DISCOVERY_PATH, STATUSES, VERSION } from "./sessions.ts";

const discovery = z.object({ api_base_url: webUrl });
const handler = z.object({ id: z.string(), name: z.string(), config: z.looseObject({}).optional() });
const session = common.extend({
  line_items: z.array(z.object({ item: z.object({ id: z.string() }), name: z.string().optional(), quantity: z.int() })),
  capabilities: z.object({ payment: z.object({ handlers: z.array(handler) }).optional() }),
});

/** Statuses that our own shop never has, as the nearest that it does. An order may yet come of the first two. */
const NEAREST = new Map([
  ["in_progress", STATUSES.paying],
  ["pending_approval", STATUSES.paying],
  ["authentication_required", STATUSES.escalated],
  ["expired", STATUSES.canceled],
]);

function bodyOf(asking: Asking, currency: string): object | undefined {
  if (asking.type === "complete") {
    return {
      payment_data: {
        handler_id: asking.handler,
        instrument: { type: "card", credential: { type: "spt", token: asking.token } },
      },
    };
  }
  if (!("cart" in asking)) return undefined;
  const { items, buyer, address } = asking.cart;
  return {
    line_items: items.flatMap(({ id, quantity }) => Array.from({ length: quantity }, () => ({ id }))),
    buyer: buyer?.email ? buyer : undefined,
    fulfillment_details: address && { address },
    ...(asking.type === "create" && { currency: currency.toLowerCase(), capabilities: {} }),
  };
}

export function agenticCounter(shop: URL, currency: string): Counter {
  const kept = new Kept<z.infer<typeof discovery>>();
  return async (send, asking, key) => {
    const { api_base_url: base } = await kept.get("", async () =>
      parsed(discovery, (await send(new URL(DISCOVERY_PATH, shop))).json, "The shop's discovery document"),
    );
    const { status, json } = await send(new URL(`${base.replace(/\/$/, "")}/checkout_sessions${pathOf(asking)}`), {
      method: asking.type === "get" ? "GET" : "POST",
      headers: { "api-version": VERSION, "idempotency-key": key },
      body: bodyOf(asking, currency),
    });
    if (json.code === "idempotency_in_flight") throw new Error("The shop is still at work on the request");
    ensure(status < 300, String(json.message ?? Object(json.error).message ?? `HTTP ${status}`));
    const wire = parsed(session, json, "The shop's checkout");
    return {
      ...seenIn({ ...wire, status: NEAREST.get(wire.status) ?? wire.status }, STATUSES),
      lines: wire.line_items.map(({ item: { id }, name = id, quantity }) => ({ id, title: name, quantity })),
      handlers: wire.capabilities.payment?.handlers ?? [],
    };
  };
}
