import { z } from "zod";
import type { JsonObject } from "../../../core/json.ts";
import { ensure } from "../../../core/options.ts";
import { parsed } from "../../../core/schema.ts";
import { httpUrl } from "../../../http/urls.ts";
import { verify } from "../ap2/sd-jwt.ts";
import { type Asking, type Counter, common, optional, pathOf, type Seen, type Send, seenIn } from "../counter.ts";
import { Kept } from "../kept.ts";
import { EACH, STATUSES } from "./business.ts";
import { checkoutJwtOf } from "./mandates.ts";
import { offers, profile } from "./profiles.ts";
import { addressFor, CHECKOUT, RELEASES, SERVICE, VERSIONS } from "./releases.ts";

const unit = z.object({ unit: z.string(), scale: z.int().default(0), display_text: z.string() });
const product = z.object({ id: z.string(), title: z.string(), quantity_unit: unit.optional() });
const response = common.extend({
  ucp: profile.shape.ucp,
  merchant: z.object({ id: z.string(), name: z.string() }).optional(),
  line_items: z.array(z.object({ item: product, quantity: z.int() })),
  ap2: z.object({ merchant_authorization: optional, checkout_receipt: optional, payment_receipt: optional }).optional(),
});

function bodyOf(asking: Asking): object | undefined {
  if ("cart" in asking)
    return {
      line_items: asking.cart.items.map(({ id, quantity }) => ({ item: { id }, quantity })),
      buyer: asking.cart.buyer,
    };
  if (asking.type !== "complete") return undefined;
  const { handler, token, checkoutMandate } = asking;
  const instrument = {
    id: "1",
    handler_id: handler,
    type: "card",
    selected: true,
    credential: { type: "token", token },
  };
  // UCP's pattern for a mandate has no "~" at the end.
  return {
    payment: { instruments: [instrument] },
    ap2: checkoutMandate && { checkout_mandate: checkoutMandate.replace(/~$/, "") },
  };
}

/** The newest release that the shop shares with us, and its way in: over REST where it has that, and otherwise over MCP. */
async function discover(send: Send, shop: URL) {
  const read = async (url: URL) => parsed(profile, (await send(url)).json, "The shop's UCP profile");
  const current = await read(new URL("/.well-known/ucp", shop));
  const { version: own, supported_versions: older } = current.ucp;
  const release = RELEASES.find(({ version }) => version === own || older?.[version]);
  ensure(release, `The shop has UCP ${own}, and not ${VERSIONS}`);
  const { version } = release;
  const business = version === own ? current : await read(httpUrl(older?.[version] ?? "", "The shop's profile"));
  const services = business.ucp.services[SERVICE]?.filter((service) => service.version === version) ?? [];
  const service =
    services.find(({ transport }) => transport === "rest") ?? services.find(({ transport }) => transport === "mcp");
  ensure(
    service && business.ucp.version === version && offers(business, CHECKOUT),
    `The shop has no checkout of UCP ${version} over REST or MCP`,
  );
  const endpoint = httpUrl(service.endpoint ?? "", "The shop's endpoint");
  return { release, business, endpoint, over: service.transport === "rest" ? overRest : overMcp };
}

type Request = { endpoint: URL; asking: Asking; key: string; platform: string };

function headersOf({ platform, key }: Request): Record<string, string> {
  return { "ucp-agent": `profile="${platform}"`, "idempotency-key": key, "request-id": key };
}

async function overRest(send: Send, request: Request): Promise<JsonObject> {
  const { endpoint, asking } = request;
  const url = new URL(`${endpoint.href.replace(/\/$/, "")}/checkout-sessions${pathOf(asking)}`);
  const method = asking.type === "get" ? "GET" : asking.type === "update" ? "PUT" : "POST";
  const { status, json } = await send(url, { method, headers: headersOf(request), body: bodyOf(asking) });
  ensure(status < 300, reasonIn(json) ?? `HTTP ${status}`);
  return json;
}

async function overMcp(send: Send, request: Request): Promise<JsonObject> {
  const { endpoint, asking, key, platform } = request;
  const meta = { "ucp-agent": { profile: platform }, "idempotency-key": key };
  const args = { meta, id: Object(asking).id, checkout: bodyOf(asking) };
  const params = { name: `${asking.type}_checkout`, arguments: args };
  const headers = {
    ...headersOf(request),
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": "2025-06-18",
  };
  const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params };
  const { status, json } = await send(endpoint, { method: "POST", headers, body });
  const { result, error } = Object(json);
  if (result?.structuredContent) return result.structuredContent;
  const passing = error ? error.code === -32603 || error.data?.retry_after !== undefined : status < 300;
  const reason = error?.message ?? result?.content?.[0]?.text ?? `HTTP ${status}`;
  ensure(passing, reason);
  throw new Error(`The shop gave no checkout: ${reason}`);
}

function reasonIn({ content, messages, error }: JsonObject): string | undefined {
  return content ?? Object(messages)[0]?.content ?? Object(error).message;
}

function toSeen(wire: z.infer<typeof response>): Seen {
  const seen = seenIn(wire, STATUSES);
  const lines = wire.line_items.map(({ item: { id, title, quantity_unit: sold }, quantity }) =>
    sold && sold.unit !== EACH
      ? { id, title, quantity: quantity / 10 ** sold.scale, unit: sold.display_text }
      : { id, title, quantity },
  );
  const sum = wire.totals.reduce((sum, { type, amount }) => sum + (type === "total" ? 0 : amount), 0);
  const discloses = wire.messages.some(({ presentation }) => presentation === "disclosure");
  const handlers = Object.entries(wire.ucp.payment_handlers).flatMap(([name, all]) =>
    all.map((handler) => ({ name, ...handler })),
  );
  return { ...seen, lines, handlers, needsPerson: sum !== seen.total || discloses };
}

/** `newest` is the URL of the buyer's profile, and `signs` says whether that offers mandates. */
export function ucpCounter(shop: URL, newest: string, signs: boolean): Counter {
  const kept = new Kept<Awaited<ReturnType<typeof discover>>>();
  return async (send, asking, key) => {
    const { release, business, endpoint, over } = await kept.get("", () => discover(send, shop));
    const json = await over(send, { endpoint, asking, key, platform: addressFor(release, newest) });
    ensure("id" in json, reasonIn(json) ?? "The shop gave no checkout");
    const wire = parsed(response, json, "The shop's checkout");
    const { name } = release.mandates;
    // Once both profiles offer mandates, a reply cannot take that back.
    if (!offers(wire, name) && !(signs && offers(business, name))) return toSeen(wire);
    const [checkoutJwt, keys] = [checkoutJwtOf(json), business[release.keys]];
    await verify(checkoutJwt, keys, "The shop's checkout");
    const receipts = { checkout: wire.ap2?.checkout_receipt, payment: wire.ap2?.payment_receipt };
    const merchant = wire.merchant ?? { id: shop.host, name: shop.host };
    return { ...toSeen(wire), signed: { checkoutJwt, keys, receipts, merchant } };
  };
}
