import { z } from "zod";
import { HawserError, KeyReusedError } from "../../../core/errors.ts";
import { ensure } from "../../../core/options.ts";
import { parsed } from "../../../core/schema.ts";
import { type Exchange, readJson, requireGet, sendJson } from "../../../http/exchange.ts";
import type { Host, Protocol } from "../../protocol.ts";
import {
  buyer,
  type Checkout,
  item,
  MOST_ITEMS,
  merged,
  type Refusal,
  refuseCards,
  type Status,
  totalsOf,
} from "../checkout.ts";
import { allowCaching, routeOf } from "../rest.ts";
import type { Shop } from "../shop.ts";
import { lookUp, type Operation, perform } from "../till.ts";
import { toWireOrder } from "./webhooks.ts";

export const VERSION = "2026-04-17";
export const DISCOVERY_PATH = "/.well-known/acp.json";

export const STATUSES: Record<Status, string> = {
  incomplete: "not_ready_for_payment",
  escalated: "requires_escalation",
  ready: "ready_for_payment",
  paying: "complete_in_progress",
  completed: "completed",
  canceled: "canceled",
};

const text = z.string().max(500);
export const address = z.object({
  name: text,
  line_one: text,
  line_two: text.optional(),
  city: text,
  state: text,
  country: text,
  postal_code: text,
  company: text.optional(),
});
// Its schema gives an item no quantity, so one that is wanted twice comes twice. Its examples do have one.
const items = z.array(item.extend({ quantity: item.shape.quantity.default(1) })).max(MOST_ITEMS);
const changes = z.object({
  line_items: items.optional(),
  buyer: buyer.optional(),
  fulfillment_details: z.object({ address: address.optional() }).optional(),
});
const payment = z.object({
  buyer: buyer.optional(),
  payment_data: z.object({
    handler_id: z.string(),
    instrument: z.object({ credential: z.object({ token: z.string().min(1) }) }),
  }),
});

export function agenticRoutes(shop: Shop): Protocol["routes"] {
  return {
    [DISCOVERY_PATH]: {
      open: true,
      serve({ request, response }, { baseOf }) {
        requireGet(request);
        const protocol = { name: "acp", version: VERSION, supported_versions: [VERSION] };
        const api_base_url = `${baseOf(request)}/agentic-commerce`;
        allowCaching(response, 3600);
        sendJson(
          response,
          200,
          JSON.stringify({ protocol, api_base_url, transports: ["rest"], capabilities: { services: ["checkout"] } }),
        );
      },
    },
    "/agentic-commerce/*": {
      async serve(exchange, host) {
        for (const name of ["idempotency-key", "request-id"]) {
          const value = exchange.request.headers[name];
          if (value) exchange.response.setHeader(name, value);
        }
        const [status, body] = await reply(shop, exchange, host).catch((error) => {
          if (error instanceof KeyReusedError) return failure(422, "idempotency_conflict", error.message);
          if (!(error instanceof HawserError)) throw error;
          return error.code === "invalid"
            ? failure(400, "invalid", error.message)
            : failure(503, "unavailable", error.message);
        });
        sendJson(exchange.response, status, JSON.stringify(body));
      },
    },
  };
}

function failure(status: number, code: string, message: string, more?: object): [number, object] {
  return [status, { type: status < 500 ? "invalid_request" : "service_unavailable", code, message, ...more }];
}

async function reply(shop: Shop, exchange: Exchange, { engine }: Host): Promise<[number, object]> {
  const { operation, id, key, hasBody } = routeOf(exchange, "checkout_sessions", "POST");
  const version = exchange.request.headers["api-version"];
  if (version !== VERSION) {
    return failure(400, version ? "unsupported_api_version" : "missing_api_version", `API-Version must be ${VERSION}`, {
      supported_versions: [VERSION],
    });
  }
  if (operation !== "get" && !key) return failure(400, "idempotency_key_required", "A POST needs an Idempotency-Key");
  const customer = { engine, user: exchange.user, protocol: "agentic-commerce" } as const;
  const body = hasBody ? await readJson(exchange) : undefined;
  const { checkout, refusal } = await (operation === "get"
    ? lookUp(customer, id as string)
    : perform(customer, id, read(shop, operation, body), key));
  if (!checkout) return failure(404, "not_found", "There is no such checkout session");
  if (refusal?.code === "conflict")
    return failure(operation === "cancel" ? 405 : 409, "invalid_state", refusal.message);
  return [operation === "create" ? 201 : 200, toSession(shop, checkout, refusal)];
}

function read({ provider }: Shop, type: Operation["type"], body: unknown): Operation {
  if (type === "cancel") return { type };
  refuseCards(body);
  if (type === "complete") {
    const { buyer, payment_data } = parsed(payment, body, "The request");
    const { handler_id, instrument } = payment_data;
    ensure(handler_id === provider.name, `The payment needs a token for the handler "${provider.name}"`);
    return { type, token: instrument.credential.token, buyer };
  }
  const { line_items, buyer, fulfillment_details } = parsed(changes, body, "The request");
  const cart = { items: line_items && merged(line_items), buyer, address: fulfillment_details?.address };
  if (type === "update") return { type, cart };
  ensure(cart.items, "The request needs line_items");
  return { type, cart: { ...cart, items: cart.items }, protocol: "agentic-commerce" };
}

function toSession({ provider, links: { terms, privacy } = {} }: Shop, checkout: Checkout, refusal?: Refusal): object {
  const { id, status, currency, lines, buyer, address, problem, escalation, order } = checkout;
  const { name, spec, config = {} } = provider;
  const handler = {
    id: name,
    name,
    psp: name,
    version: VERSION,
    spec,
    config,
    config_schema: spec,
    instrument_schemas: [spec],
  };
  const error = (code: string, content?: string, resolution = "recoverable") => ({
    type: "error",
    code,
    content,
    content_type: "plain",
    resolution,
  });
  return {
    id,
    protocol: { version: VERSION },
    capabilities: {
      payment: { handlers: [{ ...handler, requires_delegate_payment: true, requires_pci_compliance: false }] },
    },
    status: STATUSES[status],
    currency: currency.toLowerCase(),
    buyer: buyer?.email ? buyer : undefined,
    line_items: lines.map((line) => {
      const { id, title: name, price: unit_amount, quantity } = line;
      return { id, item: { id }, name, unit_amount, quantity, totals: totalsOf({ currency, lines: [line] }) };
    }),
    fulfillment_details: address && { address },
    fulfillment_options: [],
    totals: totalsOf(checkout).map((total) => ({ ...total, amount: Math.abs(total.amount) })),
    messages: [
      ...(refusal ? [error(refusal.code === "payment_declined" ? refusal.code : "conflict", refusal.message)] : []),
      ...(status === "incomplete" ? [error("invalid", problem)] : []),
      ...(status === "escalated" ? [error("intervention_required", escalation?.message, "requires_buyer_review")] : []),
    ],
    continue_url: status === "escalated" ? escalation?.url : undefined,
    links: Object.entries({ terms_of_use: terms, privacy_policy: privacy }).flatMap(([type, url]) =>
      url ? { type, url } : [],
    ),
    expires_at: new Date(checkout.expiresAt).toISOString(),
    order: order && toWireOrder({ checkoutId: id, order, status: "created" }),
  };
}
