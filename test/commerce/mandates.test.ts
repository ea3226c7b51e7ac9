import * as fc from "fast-check";
import {
  type Charge,
  closeMandates,
  type Mandates,
  openMandates,
  verifyMandates,
  verifyReceipt,
} from "hawser/commerce";
import { expect, test } from "vitest";
import { allows } from "../../src/protocols/commerce/ap2/constraints.ts";
import { issue, publicJwk, sign } from "../../src/protocols/commerce/ap2/sd-jwt.ts";
import { checkoutJwtOf } from "../../src/protocols/commerce/ucp/mandates.ts";
import { send } from "../support/http.ts";
import { HANDLER, newKey, profileWith, teaShop } from "./market.ts";

const [key, agentKey, merchantKey] = [newKey(), newKey(), newKey()];
const payee = { id: "tea-shop", name: "Tea shop" };
const instrument = { id: "1", type: "card" };
const verifying = { keys: [key], merchant: { id: payee.id, keys: [merchantKey] } };
const allowing = {
  key,
  agentKey,
  merchants: [payee],
  items: [{ ids: ["tea", "cup"], quantity: 1 }],
  limit: { amount: 500, currency: "EUR" },
  expires: new Date(Date.now() + 600_000),
};

async function closed(
  open: Mandates | undefined,
  { item = "tea", amount = 500, id = "c1", by = open ? agentKey : key, signer = merchantKey } = {},
) {
  const checkout = {
    id,
    currency: "EUR",
    line_items: [{ item: { id: item }, quantity: 1 }],
    totals: [{ type: "total", amount }],
  };
  return closeMandates({ key: by, open, checkoutJwt: await sign(checkout, signer), payee, instrument });
}

test("mandates verify with the person present, away, and through a second agent", async () => {
  const open = await openMandates(allowing);
  const second = newKey();
  const passedOn = async (chain: string) => {
    const content = JSON.parse(Buffer.from(chain.split("~")[1], "base64url").toString())[1];
    return issue({ ...content, cnf: { jwk: await publicJwk(second) } }, agentKey, { chain, aud: "second", nonce: "n" });
  };
  const further = { checkout: await passedOn(open.checkout), payment: await passedOn(open.payment) };
  const all = [await closed(undefined), await closed(open), await closed(further, { by: second })];
  const verified = await Promise.all(all.map((mandates) => verifyMandates(mandates, verifying)));
  for (const one of verified)
    expect(one).toMatchObject({ checkoutId: "c1", amount: 500, items: [{ id: "tea", quantity: 1 }] });
  expect(verified.map(({ use }) => use === verified[1].use)).toEqual([false, true, true]);
});

type Case = [string, (open: Mandates) => Promise<Mandates>, string];
test.each<Case>([
  ["over its limit", (open) => closed(open, { amount: 501 }), "payment.amount_range"],
  ["for another item", (open) => closed(open, { item: "yacht" }), "checkout.line_items"],
  [
    "for another merchant",
    async () => closed(await openMandates({ ...allowing, merchants: [{ id: "x", name: "X" }] })),
    "allowed_merchants",
  ],
  ["expired", async () => closed(await openMandates({ ...allowing, expires: new Date(Date.now() - 2000) })), "expired"],
  ["closed by another agent", (open) => closed(open, { by: newKey() }), "not signed"],
  ["issued by the agent itself", () => closed(undefined, { by: agentKey }), "not signed"],
  [
    "for a checkout that the merchant did not sign",
    (open) => closed(open, { signer: agentKey }),
    "checkout is not signed",
  ],
  ["still open", async (open) => open, "not a closed"],
  [
    "paying for another checkout",
    async (open) => ({ ...(await closed(open)), payment: (await closed(open, { id: "c2" })).payment }),
    "another checkout",
  ],
  [
    "paying under another consent",
    async (open) => closed({ ...open, payment: (await openMandates(allowing)).payment }),
    "payment.reference",
  ],
  [
    "stripped of its limits",
    async (open) => closed({ ...open, payment: `${open.payment.split("~")[0]}~` }),
    "not signed",
  ],
])("a mandate that is %s is refused", async (_, make, reason) => {
  await expect(verifyMandates(await make(await openMandates(allowing)), verifying)).rejects.toThrow(reason);
});

test("a mandate that is altered anywhere is refused", async () => {
  const mandates = await closed(await openMandates(allowing));
  const change = fc.tuple(
    fc.constantFrom("checkout" as const, "payment" as const),
    fc.nat(),
    fc.constantFrom("A", "z", "~", "."),
  );
  const property = fc.asyncProperty(change, async ([kind, place, letter]) => {
    const [text, at] = [mandates[kind], place % mandates[kind].length];
    // The last letter of a signature has bits that mean nothing.
    fc.pre(text[at] !== letter && text[at + 1] !== "~");
    const altered = { ...mandates, [kind]: text.slice(0, at) + letter + text.slice(at + 1) };
    await expect(verifyMandates(altered, verifying)).rejects.toMatchObject({ problem: expect.any(String) });
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("items are shared out among a mandate's entries, and a constraint that is not known allows nothing", () => {
  const entry = (...ids: string[]) => ({ quantity: 1, acceptable_items: ids.map((id) => ({ id })) });
  const facts = (...ids: string[]) => ({ merchantId: "m", now: 0, items: ids.map((id) => ({ id, quantity: 1 })) });
  const constraint = { type: "checkout.line_items", items: [entry("a", "b"), entry("a")] };
  const carts = [["a", "b"], ["a", "a"], ["b", "b"], ["a"], ["a", "b", "a"]];
  expect(carts.map((ids) => allows(constraint, facts(...ids)))).toEqual([true, true, false, false, false]);
  expect(allows({ type: "com.example.anything" }, facts())).toBe(false);
});

test("a provider is given both mandates, and so can refuse those of a platform that it does not trust", async () => {
  const charge = ({ mandates }: Charge) =>
    verifyMandates(mandates, verifying).then(
      () => ({ id: "charge-1" }),
      (error) => ({ declined: error.message }),
    );
  const provider = { name: HANDLER, spec: "https://pay.example", charge };
  const { url } = await teaShop({ signingKey: merchantKey, provider });
  async function buyWith(key: object) {
    const headers = { "ucp-agent": `profile="${await profileWith(key)}"` };
    const post = async (path: string, body: object) =>
      (await send(`${url}/ucp/checkout-sessions${path}`, { body, headers })).messages[0];
    const created = await post("", { line_items: [{ item: { id: "tea" }, quantity: 1 }] });
    const { checkout, payment: token } = await closeMandates({
      key,
      checkoutJwt: checkoutJwtOf(created),
      payee,
      instrument,
    });
    const payment = { instruments: [{ ...instrument, handler_id: HANDLER, credential: { type: "token", token } }] };
    return post(`/${created.id}/complete`, { payment, ap2: { checkout_mandate: checkout.slice(0, -1) } });
  }
  expect((await buyWith(key)).status).toBe("completed");
  expect((await buyWith(newKey())).messages).toMatchObject([{ content: expect.stringContaining("not signed") }]);
});

test("a shop takes no payment without mandates once they are agreed, nor with those of another cart, and signs what it did", async () => {
  const { url, charged } = await teaShop({ signingKey: merchantKey });
  const headers = { "ucp-agent": `profile="${await profileWith(key)}"` };
  const post = async (path: string, body: object) =>
    (await send(`${url}/ucp/checkout-sessions${path}`, { body, headers })).messages[0];
  const create = () => post("", { line_items: [{ item: { id: "tea" }, quantity: 1 }] });
  const [first, second] = [await create(), await create()];
  const mandates = await closeMandates({ key, checkoutJwt: checkoutJwtOf(first), payee, instrument });
  const payment = {
    instruments: [{ ...instrument, handler_id: HANDLER, credential: { type: "token", token: mandates.payment } }],
  };
  const ap2 = { checkout_mandate: mandates.checkout.slice(0, -1) };

  expect((await post(`/${first.id}/complete`, { payment })).messages).toMatchObject([{ code: "mandate_required" }]);
  const refused = await post(`/${second.id}/complete`, { payment, ap2 });
  expect([refused.messages[0].code, charged()]).toEqual(["mandate_scope_mismatch", []]);
  expect(await verifyReceipt(refused.ap2.checkout_receipt, mandates.checkout, [merchantKey])).toMatchObject({
    status: "Error",
  });
  const done = await post(`/${first.id}/complete`, { payment, ap2 });
  expect(await verifyReceipt(done.ap2.payment_receipt, mandates.payment, [merchantKey])).toMatchObject({
    status: "Success",
    payment_id: "charge-1",
  });
  await expect(verifyReceipt(done.ap2.payment_receipt, mandates.checkout, [merchantKey])).rejects.toThrow(
    "another mandate",
  );
  expect(charged()).toEqual([500]);
});
