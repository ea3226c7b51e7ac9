import { z } from "zod";
import { approvalTool } from "../../agents/approval.ts";
import { tool } from "../../agents/tool.ts";
import type { KeyInput } from "../../core/keys.ts";
import { checkName, checkOptions, ensure } from "../../core/options.ts";
import type { Tool } from "../../engine/definitions.ts";
import { httpUrl } from "../../http/urls.ts";
import { agenticCounter } from "../../protocols/commerce/agentic/client.ts";
import { address } from "../../protocols/commerce/agentic/sessions.ts";
import { privateKey } from "../../protocols/commerce/ap2/sd-jwt.ts";
import { buyer, type Cart, item } from "../../protocols/commerce/checkout.ts";
import type { Seen } from "../../protocols/commerce/counter.ts";
import { type Paying, pay } from "../../protocols/commerce/pay.ts";
import { ucpCounter } from "../../protocols/commerce/ucp/client.ts";
import { profileRoutes } from "../../protocols/commerce/ucp/profiles.ts";
import { visit } from "../../protocols/commerce/visit.ts";
import type { Protocol } from "../../protocols/protocol.ts";

export type ShopOptions = Pick<Paying, "wallet" | "headers" | "key" | "mandates"> & { name: string } & (
    | {
        protocol: "ucp";
        /** Where the shop can fetch what `platform` serves. */
        profile: string;
      }
    | { protocol: "agentic-commerce"; currency: string }
  );

const cart = z.object({ items: z.array(item).min(1), buyer: buyer.optional() });
const checkoutId = z.string().describe("The id of a checkout");

function shown({ id, status, currency, total, lines, messages, order, signed }: Seen) {
  return { id, status, currency, total, lines, messages, order, receipts: order && signed?.receipts };
}

/** A buyer's tools for one shop: `<name>_checkout`, `<name>_pay` and `<name>_cancel`. */
export function shop(home: string | URL, options: ShopOptions): Tool[] {
  const own = options?.protocol === "ucp" ? ["profile", "key", "mandates"] : ["currency"];
  checkOptions("A shop", options, ["name", "protocol", "wallet", "headers", ...own]);
  const { name, wallet, protocol } = options;
  checkName("A shop", name);
  ensure(
    protocol === "ucp" || protocol === "agentic-commerce",
    'A shop\'s "protocol" must be "ucp" or "agentic-commerce"',
  );
  ensure(
    wallet?.handler && typeof wallet.token === "function",
    'A shop needs a "wallet", with a "handler" and a "token" function',
  );
  ensure(protocol === "ucp" || /^[a-z]{3}$/i.test(options.currency), 'A shop needs a "currency", such as "USD"');
  if (options.key !== undefined) privateKey(options.key);
  const url = httpUrl(home, "A shop's address");
  const counter =
    options.protocol === "ucp"
      ? ucpCounter(url, httpUrl(options.profile, '"profile"').href, options.key !== undefined)
      : agenticCounter(url, options.currency);

  const approval = approvalTool("pay");
  const paying: Paying = {
    ...options,
    label: `Shop "${name}"`,
    url,
    counter,
    approve: (ctx, bill) => ctx.call(approval, { ...bill }),
  };
  const common = { effect: "idempotent", untrusted: true } as const;
  const keyOf = (id: string) => `cart:${name}:${id}`.slice(0, 256);
  return [
    tool({
      ...common,
      name: `${name}_checkout`,
      description: `Prices a cart at ${url.host}, or with an id changes one. It buys nothing. Amounts are in minor units, such as cents.`,
      // UCP has a place for an address only in an extension.
      input: cart.extend({ id: checkoutId.optional(), ...(protocol !== "ucp" && { address: address.optional() }) }),
      async run({ id, ...given }, ctx) {
        const cart = given as Cart;
        const seen = await visit(
          ctx,
          paying,
          id === undefined ? { type: "create", cart } : { type: "update", id, cart },
        );
        await ctx.state.set(keyOf(seen.id), cart);
        return shown(seen);
      },
    }),
    tool({
      ...common,
      name: `${name}_pay`,
      description: "Buys a checkout. The user is asked to approve it, unless they have allowed it beforehand.",
      input: z.object({ id: checkoutId }),
      run: async ({ id }, ctx) => shown(await pay(ctx, paying, id, await ctx.state.get<Cart>(keyOf(id)))),
    }),
    tool({
      ...common,
      name: `${name}_cancel`,
      description: "Gives up a checkout that has not been paid.",
      input: z.object({ id: checkoutId }),
      run: async ({ id }, ctx) => shown(await visit(ctx, paying, { type: "cancel", id })),
    }),
  ];
}

/** Serves a buyer's UCP profile at `/.well-known/ucp-platform`. With a key it offers AP2 mandates. */
export function platform({ key }: { key?: KeyInput } = {}): Protocol {
  if (key !== undefined) privateKey(key);
  return { kind: "protocol", routes: profileRoutes("/.well-known/ucp-platform", { key }) };
}
