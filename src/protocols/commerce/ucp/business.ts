import { z } from "zod";
import { HawserError, KeyReusedError } from "../../../core/errors.ts";
import { copyJson, type JsonObject } from "../../../core/json.ts";
import { parsed } from "../../../core/schema.ts";
import type { User } from "../../../core/task.ts";
import type { Program } from "../../../engine/program.ts";
import { AddressGuard } from "../../../http/address-guard.ts";
import {
  buyer,
  type Checkout,
  item,
  MOST_ITEMS,
  merged,
  type Outcome,
  type Refusal,
  refuseCards,
  type Status,
  totalsOf,
} from "../checkout.ts";
import { Kept } from "../kept.ts";
import type { Shop } from "../shop.ts";
import { type Customer, lookUp, type Operation, perform } from "../till.ts";
import { authorizationOf } from "./mandates.ts";
import { fetchPlatform, type Platform, UcpError } from "./platforms.ts";
import { offers } from "./profiles.ts";
import { CHECKOUT, type Release } from "./releases.ts";

export const OPERATIONS = ["create", "get", "update", "complete", "cancel"] as const;

export const STATUSES: Record<Status, string> = {
  incomplete: "incomplete",
  escalated: "requires_escalation",
  ready: "ready_for_complete",
  paying: "complete_in_progress",
  completed: "completed",
  canceled: "canceled",
};

const line = z.looseObject({
  item: z.looseObject({ id: item.shape.id, quantity_unit: z.looseObject({ unit: z.string() }).optional() }),
  quantity: item.shape.quantity,
});
/** The unit of what is sold by the piece, as all is here. */
export const EACH = "C62";

export const cartRequest = z.looseObject({ line_items: z.array(line).max(MOST_ITEMS), buyer: buyer.optional() });
const instrument = z.looseObject({
  handler_id: z.string(),
  selected: z.boolean().optional(),
  credential: z.looseObject({ token: z.string().min(1) }).optional(),
});
export const completeRequest = z.looseObject({
  payment: z.looseObject({ instruments: z.array(instrument).min(1) }),
  ap2: z.looseObject({ checkout_mandate: z.string() }).optional(),
});

/** A request in any binding. */
export interface UcpRequest {
  operation: (typeof OPERATIONS)[number];
  profile: string | undefined;
  id?: string;
  key?: string;
  checkout?: unknown;
}

/** A shop, as UCP sees it. */
export class Business {
  readonly shop: Shop;
  readonly #platforms = new Kept<Platform>();

  constructor(shop: Shop) {
    this.shop = shop;
  }

  handlers({ version }: Release): object {
    const { name, spec, config } = this.shop.provider;
    return { [name]: [{ id: name, version, spec, config }] };
  }

  /** Gives a checkout or an error response, and throws `UcpError` where the request fails as a whole. */
  async handle({ engine, outside }: Program, user: User | undefined, request: UcpRequest): Promise<JsonObject> {
    const { profile } = request;
    const { allowPrivate } = outside;
    const platform = await this.#platforms.get(JSON.stringify([profile, allowPrivate]), () =>
      fetchPlatform(profile, new AddressGuard(allowPrivate)),
    );
    const { release } = platform;
    if (!offers(platform, CHECKOUT)) {
      const message = `The platform's profile lacks ${CHECKOUT} ${release.version}`;
      return failure(release, { code: "capabilities_incompatible", message });
    }
    try {
      const { checkout, refusal } = await this.#outcome({ engine, user, protocol: "ucp" }, request, platform);
      return checkout
        ? await this.#response(release, checkout, refusal)
        : failure(release, refusal ?? { code: "not_found", message: "There is no such checkout" });
    } catch (error) {
      if (error instanceof KeyReusedError) throw new UcpError(409, "idempotency_conflict", error.message);
      if (error instanceof HawserError && error.code === "invalid")
        throw new UcpError(400, "invalid_request", error.message);
      throw error;
    }
  }

  async #outcome(customer: Customer, request: UcpRequest, platform: Platform): Promise<Outcome> {
    const { operation: type, id = "", key, profile, checkout } = request;
    const change = (operation: Operation) =>
      perform(customer, type === "create" ? undefined : id, operation, key && `${profile} ${key}`);
    refuseCards(checkout);
    if (type === "get") return lookUp(customer, id);
    if (type === "cancel") return change({ type });
    if (type === "complete") return change(this.#payment(checkout, platform));

    const { line_items: lines, buyer = {} } = parsed(cartRequest, checkout, "The checkout");
    if (lines.some(({ item }) => (item.quantity_unit?.unit ?? EACH) !== EACH)) {
      const refusal = { code: "quantity_unit_mismatch", message: `Items are sold by the piece (${EACH})` };
      return { ...(type === "update" && (await lookUp(customer, id))), refusal };
    }
    const cart = { items: merged(lines.map(({ item, quantity }) => ({ id: item.id, quantity }))), buyer };
    const mandated = this.shop.signingKey !== undefined && offers(platform, platform.release.mandates.name);
    return change(type === "update" ? { type, cart } : { type, cart, protocol: "ucp", mandated });
  }

  #payment(checkout: unknown, platform: Platform): Operation {
    const { payment, ap2 } = parsed(completeRequest, checkout, "The checkout");
    const chosen = payment.instruments.find(({ selected }) => selected) ?? payment.instruments[0];
    const { name } = this.shop.provider;
    if (chosen?.handler_id !== name || !chosen.credential)
      throw new HawserError("invalid", `The payment needs a token for the handler "${name}"`);
    return {
      type: "complete",
      token: chosen.credential.token,
      mandate: ap2 && { checkout: ap2.checkout_mandate, keys: platform[platform.release.keys] },
    };
  }

  async #response(release: Release, checkout: Checkout, refusal?: Refusal): Promise<JsonObject> {
    const { id, status, currency, lines, buyer, problem, escalation, order, mandated, receipts } = checkout;
    const { signingKey, links: { terms, privacy } = {} } = this.shop;
    const error = (code: string, content: string, severity = "recoverable") => ({
      type: "error",
      code,
      content,
      severity,
    });
    const { version, mandates } = release;
    const isOver = status === "completed" || status === "canceled";
    const code = refusal?.code === "payment_declined" ? "payment_failed" : refusal?.code;
    const response = copyJson({
      ucp: {
        version,
        capabilities: { [CHECKOUT]: [{ version }], ...(mandated && { [mandates.name]: [{ version }] }) },
        payment_handlers: this.handlers(release),
      },
      id,
      status: STATUSES[status],
      merchant: mandated ? { id: this.shop.id, name: this.shop.name } : undefined,
      currency,
      buyer,
      line_items: lines.map((line) => {
        const { id, title, price, quantity } = line;
        return { id, item: { id, title, price }, quantity, totals: totalsOf({ currency, lines: [line] }) };
      }),
      totals: totalsOf(checkout),
      messages: [
        ...(refusal ? [error(code as string, refusal.message, isOver ? "unrecoverable" : undefined)] : []),
        ...(status === "incomplete" ? [error("invalid", problem as string)] : []),
        ...(status === "escalated"
          ? [error("requires_buyer", escalation?.message as string, "requires_buyer_review")]
          : []),
      ],
      continue_url: status === "escalated" ? escalation?.url : undefined,
      links: Object.entries({ terms_of_service: terms, privacy_policy: privacy }).flatMap(([type, url]) =>
        url ? { type, url } : [],
      ),
      expires_at: new Date(checkout.expiresAt).toISOString(),
      order: order && { id: order.id, permalink_url: order.url },
    }) as unknown as JsonObject;
    if (!mandated || !signingKey) return response;
    const ap2 = {
      merchant_authorization: await authorizationOf(response, signingKey),
      checkout_receipt: receipts?.checkout,
      payment_receipt: receipts?.payment,
    };
    return { ...response, ap2: copyJson(ap2) as JsonObject };
  }
}

function failure({ version }: Release, { code, message: content }: Refusal): JsonObject {
  return {
    ucp: { version, status: "error" },
    messages: [{ type: "error", code, content, severity: "unrecoverable" }],
  };
}
