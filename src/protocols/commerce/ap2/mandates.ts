import { isDeepStrictEqual } from "node:util";
import { decodeJwt } from "jose";
import { z } from "zod";
import type { JsonObject } from "../../../core/json.ts";
import type { KeyInput } from "../../../core/keys.ts";
import { ensure } from "../../../core/options.ts";
import type { Item } from "../checkout.ts";
import { allows, type Facts, party, paymentContent } from "./constraints.ts";
import { hashOf, issue, type Link, must, publicJwk, referenceTo, sign, verify, verifyChain } from "./sd-jwt.ts";

const CLOSED_SECONDS = 3600;

/** A checkout mandate and its payment mandate. */
export interface Mandates {
  checkout: string;
  payment: string;
}

interface Party {
  id: string;
  name: string;
}

const signedCheckout = z.object({
  id: z.string(),
  merchant: party.optional(),
  currency: z.string(),
  line_items: z.array(z.object({ item: z.object({ id: z.string() }), quantity: z.int().positive() })),
  totals: z.array(z.object({ type: z.string(), amount: z.int() })),
});

/** What a merchant's signed checkout says. It does not check the signature. */
function termsIn(checkoutJwt: string) {
  const { data } = signedCheckout.safeParse(decodeJwt(checkoutJwt));
  const amount = data?.totals.find(({ type }) => type === "total")?.amount;
  must(data && amount !== undefined, "invalid", "The mandate does not hold a checkout");
  const items: Item[] = data.line_items.map(({ item, quantity }) => ({ id: item.id, quantity }));
  return { checkoutId: data.id, merchant: data.merchant, items, amount, currency: data.currency };
}

export interface Allowing {
  /** The private key of whoever has had the person's consent. */
  key: KeyInput;
  /** The key of the agent that may use them. */
  agentKey: KeyInput;
  merchants: Party[];
  /** The cart must be just this, with any one of each entry's ids. */
  items: { ids: string[]; quantity: number }[];
  /** The most that may be paid. */
  limit: { amount: number; currency: string };
  expires: Date;
}

/** Open mandates, with which an agent can buy once while the person is away. */
export async function openMandates({ key, agentKey, merchants, items, limit, expires }: Allowing): Promise<Mandates> {
  ensure(
    Number.isInteger(limit.amount) && expires.getTime() > 0,
    "Mandates need a limit in whole minor units, and a date",
  );
  const { kid: _, ...jwk } = await publicJwk(agentKey);
  const common = { cnf: { jwk }, iat: seconds(), exp: seconds(expires.getTime()) };
  const lines = items.map(({ ids, quantity }, index) => ({
    id: `${index + 1}`,
    quantity,
    acceptable_items: ids.map((id) => ({ id, title: id })),
  }));
  const open = (kind: string, constraints: object[]) =>
    issue({ vct: `mandate.${kind}.open.1`, constraints, ...common }, key);
  const checkout = await open("checkout", [
    { type: "checkout.line_items", items: lines },
    { type: "checkout.allowed_merchants", allowed: merchants },
  ]);
  const payment = await open("payment", [
    { type: "payment.amount_range", currency: limit.currency.toUpperCase(), max: limit.amount },
    { type: "payment.allowed_payees", allowed: merchants },
    { type: "payment.reference", conditional_transaction_id: referenceTo(checkout) },
  ]);
  return { checkout, payment };
}

export interface Closing {
  /** With `open` the agent's key, and otherwise that of whoever has had the person's consent. */
  key: KeyInput;
  open?: Mandates;
  /** The checkout, as its merchant signed it. */
  checkoutJwt: string;
  payee: Party;
  instrument: { id: string; type: string };
}

/** Mandates for one checkout. */
export async function closeMandates({ key, open, checkoutJwt, payee, instrument }: Closing): Promise<Mandates> {
  const { checkoutId: nonce, amount, currency } = termsIn(checkoutJwt);
  const times = { iat: seconds(), exp: seconds() + CLOSED_SECONDS };
  const close = (kind: keyof Mandates, content: object) =>
    issue({ vct: `mandate.${kind}.1`, ...content, ...times }, key, open && { chain: open[kind], aud: payee.id, nonce });
  return {
    checkout: await close("checkout", { checkout_jwt: checkoutJwt, checkout_hash: hashOf(checkoutJwt) }),
    payment: await close("payment", {
      transaction_id: hashOf(checkoutJwt),
      payee,
      payment_amount: { amount, currency },
      payment_instrument: instrument,
    }),
  };
}

export interface Verifying {
  /** The public keys of those who are trusted to have had a person's consent. */
  keys: readonly KeyInput[];
  /** Who is being paid, and the keys with which they sign their checkouts. */
  merchant: { id: string; keys: readonly KeyInput[] };
  now?: Date;
}

export interface Verified {
  checkoutId: string;
  items: Item[];
  amount: number;
  currency: string;
  /** The same for each use of one consent. Record it, and refuse another checkout that has it. */
  use: string;
}

/** What the two mandates allow. Throws `MandateError` unless they are whole, current and for each other. */
export async function verifyMandates(mandates: Mandates, { keys, merchant, now: date }: Verifying): Promise<Verified> {
  const now = seconds(date?.getTime());
  const checkout = split("checkout", await verifyChain(mandates.checkout, keys, now));
  const payment = split("payment", await verifyChain(mandates.payment, keys, now));
  const { checkout_jwt: jwt, checkout_hash } = checkout.closed;
  must(
    typeof jwt === "string" && hashOf(jwt) === checkout_hash,
    "invalid",
    "The mandate's checkout does not fit its hash",
  );
  await verify(jwt, merchant.keys, "The mandate's checkout");
  const { checkoutId, items, amount, currency } = termsIn(jwt);

  const { data: paid } = paymentContent.safeParse(payment.closed);
  must(paid, "invalid", "The payment mandate lacks a field");
  must(
    paid.transaction_id === checkout_hash && paid.payee.id === merchant.id,
    "scope",
    "The payment mandate is for another checkout",
  );
  must(
    isDeepStrictEqual(paid.payment_amount, { amount, currency }),
    "scope",
    "The payment mandate is for another amount",
  );
  must(!(Date.parse(paid.execution_date ?? "") > now * 1000), "scope", "The payment mandate is for a later date");
  const references = checkout.open.map(({ reference }) => reference);
  const facts: Facts = { merchantId: merchant.id, items, payment: paid, references, now };
  checkConstraints(checkout, facts, "checkout.line_items");
  checkConstraints(payment, facts, "payment.reference");
  return { checkoutId, items, amount, currency, use: (checkout.open[0] ?? checkout.last).id };
}

function split(kind: keyof Mandates, links: Link[]) {
  const open = links.filter(({ content }) => content);
  const last = open.pop();
  must(last?.content?.vct === `mandate.${kind}.1`, "invalid", `That is not a closed ${kind} mandate`);
  must(
    open.every(({ content }) => content?.vct === `mandate.${kind}.open.1`),
    "invalid",
    "A closed mandate cannot be passed on",
  );
  return { open, last, closed: last.content };
}

function checkConstraints({ open, closed }: ReturnType<typeof split>, facts: Facts, needed: string): void {
  for (const { content } of open) {
    const { vct: _, cnf: _c, iat: _i, exp: _e, nbf: _n, constraints, ...preset } = content as JsonObject;
    const all = [constraints ?? []].flat().map((constraint) => Object(constraint) as JsonObject);
    must(
      all.some(({ type }) => type === needed),
      "invalid",
      `An open mandate lacks its ${needed}`,
    );
    const broken = all.find((constraint) => !allows(constraint, facts));
    must(!broken, "scope", `The mandate's constraint ${JSON.stringify(broken?.type)} does not allow this`);
    const changed = Object.keys(preset).find((name) => !isDeepStrictEqual(preset[name], closed[name]));
    must(!changed, "scope", `The mandate fixes ${JSON.stringify(changed)} to another value`);
  }
}

/** `fields` are the order's or the payment's ids, or `error` and `error_description`. */
export function issueReceipt(
  mandate: string,
  fields: object,
  { key, issuer }: { key: KeyInput; issuer: string },
): Promise<string> {
  const status = "error" in fields ? "Error" : "Success";
  return sign({ status, iss: issuer, iat: seconds(), reference: referenceTo(mandate), ...fields }, key, "JWT");
}

/** What a receipt says. Throws unless one of the keys has signed it for that mandate. */
export async function verifyReceipt(receipt: string, mandate: string, keys: readonly KeyInput[]): Promise<JsonObject> {
  const claims = await verify(receipt, keys, "The receipt");
  must(claims.reference === referenceTo(mandate), "scope", "The receipt is for another mandate");
  return claims;
}

function seconds(ms = Date.now()): number {
  return Math.floor(ms / 1000);
}
