import { agent, type TaskHandle } from "hawser";
import { type Allowance, openMandates, type ShopOptions, shop } from "hawser/commerce";
import { scriptedModel } from "hawser/testing";
import { describe, expect, test } from "vitest";
import { authorizationOf } from "../../src/protocols/commerce/ucp/mandates.ts";
import { send } from "../support/http.ts";
import { started } from "../support/runtimes.ts";
import { HANDLER, newKey, profileWith, teaShop, unreliable, watched } from "./market.ts";

async function buyerAt(url: string, options: Partial<ShopOptions>) {
  const allowances: Allowance[] = [];
  const wallet = { handler: HANDLER, token: (allowance: Allowance) => `token-${allowances.push(allowance)}` };
  const model = scriptedModel([
    ({ prompt }) => ({
      calls: [
        { name: "tea_checkout", args: { items: [{ id: "tea", quantity: Number(prompt.at(-1).content[0].text) }] } },
      ],
    }),
    ({ prompt }) => ({
      calls: [{ name: "tea_pay", args: { id: /[\da-f]{8}-[\da-f-]{27}/.exec(JSON.stringify(prompt.at(-1)))?.[0] } }],
    }),
    ({ prompt }) => JSON.stringify(prompt),
  ]);
  const runtime = await started(
    agent({ name: "buyer", model, tools: [shop(url, { name: "tea", wallet, ...options } as ShopOptions)] }),
  );
  return { allowances, buy: (quantity: number) => runtime.send(`${quantity}`) };
}

async function answered(task: TaskHandle, answer: unknown) {
  await task.result();
  await task.answer(answer);
  return task.result();
}

/** The shop as one that has only the older release. */
function older(url: string): Promise<string> {
  return unreliable(url, (request) => {
    if (request.url === "/.well-known/ucp") request.url += "/2026-04-08";
    return undefined;
  });
}

/** The shop, with each checkout that it gives changed. */
function changing(url: string, change: (checkout: Record<string, never>, path: string) => object): Promise<string> {
  return watched(url, ({ response, path }) =>
    response.totals ? { ...response, ...change(response, path) } : response,
  );
}

const WAYS: Record<string, (url: string) => Promise<[string, Partial<ShopOptions>]>> = {
  "UCP over REST": async (url) => [url, { protocol: "ucp", profile: await profileWith() }],
  async "UCP over MCP"(url) {
    const onlyMcp = await watched(url, ({ response }) => {
      if (response.ucp?.services) response.ucp.services["dev.ucp.shopping"].shift();
      return response;
    });
    // As a server on MCP's own SDK does.
    const streaming = await unreliable(onlyMcp, async ({ url, headers }, pass) => {
      if (url !== "/mcp") return undefined;
      if (!headers.accept?.includes("text/event-stream")) return { status: 406 };
      return {
        status: 200,
        headers: { "content-type": "text/event-stream" },
        body: `data: ${(await pass()).text}\n\n`,
      };
    });
    return [streaming, { protocol: "ucp", profile: await profileWith() }];
  },
  "an older UCP": async (url) => [await older(url), { protocol: "ucp", profile: await profileWith() }],
  "Agentic Commerce": async (url) => [url, { protocol: "agentic-commerce", currency: "EUR" }],
};

describe.each(Object.entries(WAYS))("over %s", (_, way) => {
  test("a model pays only what a person has approved, with a token for just that", async () => {
    const { url, charged } = await teaShop();
    const { buy, allowances } = await buyerAt(...(await way(url)));
    expect((await answered(await buy(1), false)).text).toContain("refused");
    const task = await buy(2);
    expect((await task.result()).questions).toMatchObject([
      { kind: "approval", args: { items: ["2 × tea"], total: "9.50 EUR" } },
    ]);
    expect([allowances, charged()]).toEqual([[], []]);
    expect((await answered(task, true)).text).toContain("tea.example/orders/1");
    expect([allowances, charged()]).toMatchObject([[{ amount: 950, currency: "EUR" }], [950]]);
  });

  test("an escalation is a question, and a price that rises after the approval is not paid", async () => {
    let [verified, price] = [false, 100];
    const escalation = { message: "Confirm your age", url: "https://tea.example/age" };
    const { url, charged } = await teaShop({
      price: ({ items }) => ({
        currency: "JPY",
        lines: items.map((item) => ({ ...item, title: "Sake", price })),
        escalation: verified ? undefined : escalation,
      }),
    });
    const task = await (await buyerAt(...(await way(url)))).buy(1);
    expect((await task.result()).questions).toMatchObject([
      { kind: "auth", url: escalation.url, message: expect.stringContaining("your age") },
    ]);
    verified = true;
    expect((await answered(task, true)).questions).toMatchObject([{ args: { total: "100 JPY" } }]);
    price = 500;
    expect([(await answered(task, true)).text, charged()]).toEqual([expect.stringContaining("price has changed"), []]);
  });
});

const ACP = { protocol: "agentic-commerce", currency: "EUR" } as const;

describe("an approval", () => {
  test.each([
    ["HUF", "4.50 HUF"],
    ["IQD", "0.450 IQD"],
  ])("shows %s in its minor units of ISO 4217", async (currency, total) => {
    const { url } = await teaShop({
      price: () => ({ currency, lines: [{ id: "t", title: "T", quantity: 1, price: 450 }] }),
    });
    expect((await (await (await buyerAt(url, ACP)).buy(1)).result()).questions).toMatchObject([{ args: { total } }]);
  });

  test("shows weights, each line of the bill, and warnings", async () => {
    const quantity_unit = { unit: "KGM", scale: 2, display_text: "kg" };
    const url = await changing((await teaShop()).url, ({ line_items: [line] }) => ({
      line_items: [{ ...line, item: { ...line.item, quantity_unit } }],
      messages: [{ type: "warning", code: "allergens", content: "May have nuts" }],
    }));
    const { buy } = await buyerAt(url, { protocol: "ucp", profile: await profileWith() });
    expect((await (await buy(2)).result()).questions[0].args).toMatchObject({
      items: ["0.02 kg tea"],
      bill: ["Subtotal: 9.00 EUR", "Discount: -0.50 EUR", "Tax: 1.00 EUR", "Total: 9.50 EUR"],
      warnings: ["May have nuts"],
    });
  });

  test("does not hold for a cart that was changed meanwhile", async () => {
    const { url, charged } = await teaShop();
    const paths: unknown[] = [];
    const { buy } = await buyerAt(await unreliable(url, (request) => void paths.push(request.url)), ACP);
    const task = await buy(1);
    await task.result();
    const headers = { "api-version": "2026-04-17", "idempotency-key": "k" };
    await send(url + paths.at(-1), { headers, body: { line_items: [{ id: "cup" }] } });
    expect([(await answered(task, true)).text, charged()]).toEqual([expect.stringContaining("has changed since"), []]);
  });
});

describe("a payment", () => {
  test("reads the shop's discovery document once, and gives the wallet the shop's settings", async () => {
    const config = { merchant_id: "acct_1" };
    const provider = { name: HANDLER, spec: "https://pay.example", config, charge: async () => ({ id: "1" }) };
    const paths: unknown[] = [];
    const url = await unreliable((await teaShop({ provider })).url, (request) => void paths.push(request.url));
    const { buy, allowances } = await buyerAt(url, ACP);
    await answered(await buy(1), true);
    expect([paths.filter((path) => path === "/.well-known/acp.json").length, allowances]).toMatchObject([
      1,
      [{ config }],
    ]);
  });

  test("that did not arrive is sent again when the shop says", async () => {
    const { url, charged } = await teaShop();
    const sent: { at: number; key: unknown }[] = [];
    const busy = await unreliable(url, ({ url, headers }) =>
      url?.endsWith("/complete") && sent.push({ at: Date.now(), key: headers["idempotency-key"] }) === 1
        ? { status: 429, headers: { "retry-after": "1" } }
        : undefined,
    );
    expect((await answered(await (await buyerAt(busy, ACP)).buy(1), true)).text).toContain("orders/1");
    expect([charged(), sent[1].key, sent[1].at - sent[0].at >= 990]).toEqual([[500], sent[0].key, true]);
  });

  test("whose reply was lost is not taken for failed when the shop then turns the buyer away", async () => {
    const { url, charged } = await teaShop();
    let isLockedOut = false;
    const lossy = await unreliable(url, async ({ url }, pass) => {
      if (isLockedOut && !url?.includes("well-known")) return { status: 401 };
      if (!url?.endsWith("/complete")) return undefined;
      await pass();
      isLockedOut = true;
      return "cut";
    });
    const task = await (await buyerAt(lossy, ACP)).buy(1);
    expect((await answered(task, true)).questions).toMatchObject([
      { message: expect.stringContaining("may or may not have been paid") },
    ]);
    isLockedOut = false;
    expect([(await answered(task, true)).text, charged()]).toEqual([expect.stringContaining("orders/1"), [500]]);
  });

  test.each(["in_progress", "pending_approval"])("that is %s is waited for", async (status) => {
    const url = await changing((await teaShop()).url, (_, path) =>
      path.endsWith("/complete") ? { status, order: undefined } : {},
    );
    expect((await answered(await (await buyerAt(url, ACP)).buy(1), true)).text).toContain("orders/1");
  });

  test("that is still under way when the checkout expires is put to a person", async () => {
    const url = await changing((await teaShop()).url, ({ status }) => ({
      expires_at: "2020-01-01T00:00:00Z",
      ...(status === "completed" && { status: "complete_in_progress" }),
    }));
    const task = await (await buyerAt(url, ACP)).buy(1);
    expect((await answered(task, true)).questions).toHaveLength(1);
    expect((await answered(task, false)).text).toContain("Do not buy it again");
  });

  test("that is escalated sends the person to the shop's page", async () => {
    const challenge = { status: "requires_escalation", continue_url: "https://tea.example/bank", order: undefined };
    const url = await changing((await teaShop()).url, (_, path) => (path.endsWith("/complete") ? challenge : {}));
    const task = await (await buyerAt(url, ACP)).buy(1);
    expect((await answered(task, true)).questions).toMatchObject([{ url: challenge.continue_url }]);
    expect((await answered(task, true)).text).toContain("orders/1");
  });
});

describe("with AP2", () => {
  const [key, agentKey] = [newKey(), newKey()];
  const allowing = {
    key,
    agentKey,
    merchants: [{ id: "tea-shop", name: "Tea shop" }],
    items: [{ ids: ["tea"], quantity: 2 }],
    expires: new Date(Date.now() + 3_600_000),
  };

  test.each([
    ["newest", async (url: string) => url],
    ["older", older],
  ])("in the %s UCP, a person who is present approves, and gets receipts", async (_, through) => {
    const { url, charged } = await teaShop({ signingKey: newKey() });
    const { buy, allowances } = await buyerAt(await through(url), {
      protocol: "ucp",
      profile: await profileWith(key),
      key,
    });
    expect((await answered(await buy(1), true)).text).toMatch(/receipts.*checkout.*eyJ.*payment.*eyJ/);
    expect([allowances, charged()]).toEqual([[], [500]]);
  });

  test("a mandate buys once while the person is away, and anything else asks them", async () => {
    const { url, charged, prices } = await teaShop({ signingKey: newKey() });
    const mandates = { ...(await openMandates({ ...allowing, limit: { amount: 950, currency: "EUR" } })), agentKey };
    const options = { protocol: "ucp", profile: await profileWith(key), key, mandates } as const;
    const { buy } = await buyerAt(url, options);
    const stateAfter = async (quantity: number) => (await (await buy(quantity)).result()).state;
    expect(await stateAfter(1)).toBe("input-required");
    prices.set("tea", 451);
    expect(await stateAfter(2)).toBe("input-required");
    prices.set("tea", 450);
    expect([await stateAfter(2), await stateAfter(2)]).toEqual(["completed", "input-required"]);
    // An agent that does not keep count is stopped by the shop.
    expect((await (await (await buyerAt(url, options)).buy(2)).result()).text).toContain("mandate has been used");
    expect(charged()).toEqual([950]);
  });

  test.each([
    ["nothing odd", {}, "completed"],
    [
      "a disclosure",
      { messages: [{ type: "warning", content: "Nuts", presentation: "disclosure" }] },
      "input-required",
    ],
    ["a bill that does not add up", { totals: [{ type: "total", amount: 950 }] }, "input-required"],
  ])("a mandate for a checkout with %s leaves it %s", async (_, change, state) => {
    const signingKey = newKey();
    const url = await unreliable((await teaShop({ signingKey })).url, async ({ url }, pass) => {
      if (!url?.startsWith("/ucp/")) return undefined;
      const { ap2: _, ...checkout } = { ...(await pass()).messages[0], ...change };
      const ap2 = { merchant_authorization: await authorizationOf(checkout, signingKey) };
      return { status: 200, body: JSON.stringify({ ...checkout, ap2 }) };
    });
    const mandates = { ...(await openMandates({ ...allowing, limit: { amount: 950, currency: "EUR" } })), agentKey };
    const { buy } = await buyerAt(url, { protocol: "ucp", profile: await profileWith(key), key, mandates });
    expect((await (await buy(2)).result()).state).toBe(state);
  });

  test.each([
    ["changed", { currency: "USD" }],
    ["stripped of its mandates", { ap2: undefined, ucp: { version: "2026-08-25" } }],
  ])("a checkout that was %s on the way is not put to anyone", async (_, change) => {
    const tampering = await changing((await teaShop({ signingKey: newKey() })).url, () => change);
    const { buy } = await buyerAt(tampering, { protocol: "ucp", profile: await profileWith(key), key });
    expect(await (await buy(1)).result()).toMatchObject({
      questions: [],
      text: expect.stringContaining("checkout is not signed"),
    });
  });
});
