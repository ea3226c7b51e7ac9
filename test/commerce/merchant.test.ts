import { createHmac, randomUUID } from "node:crypto";
import { type Cart, type Checkout, verifyOrderEvent } from "hawser/commerce";
import { describe, expect, test } from "vitest";
import { storedText, tempStore } from "../support/files.ts";
import { bearer, listening, rpc, saying, send, webhook } from "../support/http.ts";
import { until } from "../support/processes.ts";
import { HANDLER, profileWith, teaShop, watched } from "./market.ts";

type Options = { key?: string; headers?: object };
type Sent = { id?: string; items?: string[]; token?: string } & Options;

function ucpBody({ items, token }: Sent) {
  if (items) return { line_items: items.map((id) => ({ item: { id }, quantity: 1 })) };
  return (
    token && {
      payment: { instruments: [{ id: "1", handler_id: HANDLER, type: "card", credential: { type: "token", token } }] },
    }
  );
}

function pathOf(operation: string, id?: string): string {
  return (id ? `/${id}` : "") + (["complete", "cancel"].includes(operation) ? `/${operation}` : "");
}

/** Each gives the checkout, or else the whole reply. */
const BINDINGS = {
  async "UCP over REST"(url: string, profile: string, operation: string, sent: Sent) {
    const headers = { "ucp-agent": `profile="${profile}"`, "idempotency-key": sent.key as string, ...sent.headers };
    const method = { get: "GET", update: "PUT" }[operation] ?? "POST";
    return (
      await send(`${url}/ucp/checkout-sessions${pathOf(operation, sent.id)}`, { method, headers, body: ucpBody(sent) })
    ).messages[0];
  },
  async "UCP over MCP"(url: string, profile: string, operation: string, sent: Sent) {
    const args = {
      meta: { "ucp-agent": { profile }, "idempotency-key": sent.key },
      id: sent.id,
      checkout: ucpBody(sent),
    };
    const reply = await rpc(
      `${url}/mcp`,
      "tools/call",
      { name: `${operation}_checkout`, arguments: args },
      { ...sent.headers, "mcp-protocol-version": "2025-06-18" },
    );
    return reply.result?.structuredContent ?? reply;
  },
  async "UCP over A2A"(url: string, profile: string, operation: string, sent: Sent) {
    const body = ucpBody(sent);
    const data = {
      action: `${operation}_checkout`,
      id: sent.id,
      "a2a.ucp.checkout": sent.items && body,
      "a2a.ucp.checkout.payment": body?.payment,
    };
    const headers = { "ucp-agent": `profile="${profile}"`, ...sent.headers };
    const reply = await rpc(
      `${url}/agents/checkout/a2a`,
      "SendMessage",
      saying("", { messageId: sent.key, parts: [{ data }] }),
      headers,
    );
    return reply.result?.message?.parts[0].data["a2a.ucp.checkout"] ?? reply;
  },
  async "Agentic Commerce"(url: string, _: string, operation: string, { id, items, token, key, headers }: Sent) {
    const cart = { line_items: items?.map((id) => ({ id })), ...(!id && { currency: "eur", capabilities: {} }) };
    const body = items
      ? cart
      : token && {
          payment_data: { handler_id: HANDLER, instrument: { type: "card", credential: { type: "spt", token } } },
        };
    const all = { "api-version": "2026-04-17", "idempotency-key": key as string, ...headers };
    const method = operation === "get" ? "GET" : "POST";
    return (
      await send(`${url}/agentic-commerce/checkout_sessions${pathOf(operation, id)}`, { method, headers: all, body })
    ).messages[0];
  },
};

async function counterAt(binding: keyof typeof BINDINGS, ...args: Parameters<typeof teaShop>) {
  const [shop, profile] = [await teaShop(...args), await profileWith()];
  const call = (operation: string, sent: Sent) =>
    BINDINGS[binding](shop.url, profile, operation, { key: randomUUID(), ...sent });
  return { ...shop, call };
}

const totalOf = (checkout: { totals: { amount: number }[] }) => checkout.totals.at(-1)?.amount;
const said = (reply: unknown) => JSON.stringify(reply);

describe.each(Object.keys(BINDINGS) as (keyof typeof BINDINGS)[])("over %s", (binding) => {
  test("a checkout is made, changed, declined and then paid once, however often that is asked", async () => {
    const { call, charged, fulfilled } = await counterAt(binding);
    const created = await call("create", { items: ["tea", "yacht"], key: "first" });
    const { id } = created;
    expect(said(await call("complete", { id, token: "good" }))).toContain("Not sold here");
    expect(totalOf(await call("update", { id, items: ["tea", "tea", "cup"] }))).toBe(2150);
    expect(await call("create", { items: ["tea", "yacht"], key: "first" })).toEqual(created);
    expect(said(await call("create", { items: ["cup"], key: "first" }))).toContain("different request");
    expect((await call("complete", { id, token: "bad" })).messages).toMatchObject([
      { code: binding === "Agentic Commerce" ? "payment_declined" : "payment_failed" },
    ]);

    const paid = await Promise.all(
      ["same", "same", "other"].map((key) => call("complete", { id, token: "good", key })),
    );
    for (const checkout of [...paid, await call("get", { id })])
      expect(checkout).toMatchObject({ status: "completed", order: { id: "order-1" } });
    expect([charged(), fulfilled]).toEqual([[2150], [id]]);
    expect(said(await call("cancel", { id }))).toContain("cannot be changed");
  });

  test("nothing is charged for a checkout that is cancelled, another's, or dearer than it was", async () => {
    const { call, charged, prices } = await counterAt(binding, {}, { auth: { tokens: { ann: "ann", bob: "bob" } } });
    const headers = bearer("ann");
    const { id } = await call("create", { items: ["tea"], headers });
    for (const [operation, token] of [["get"], ["complete", "good"], ["cancel"]]) {
      expect(said(await call(operation, { id, token, headers: bearer("bob") }))).toContain("no such checkout");
      expect(said(await call(operation, { id, token }))).toContain("bearer token");
    }
    prices.set("tea", 9000);
    const dearer = await call("complete", { id, token: "good", headers });
    expect([said(dearer), totalOf(dearer)]).toEqual([expect.stringContaining("price has changed"), 9050]);
    expect(await call("cancel", { id, headers })).toMatchObject({ status: "canceled" });
    expect(said(await call("complete", { id, token: "good", headers }))).toContain("cannot be changed");
    expect(said(await call("cancel", { id, headers }))).toContain("cannot be changed");
    expect(charged()).toEqual([]);
  });

  test("a card number is refused, and is not stored", async () => {
    const store = tempStore();
    const { call, server } = await counterAt(binding, {}, { store });
    const { id } = await call("create", { items: ["tea"] });
    expect(said(await call("complete", { id, token: "4242 4242 4242 4242" }))).toContain("card number is never taken");
    await server.close();
    expect(storedText(store)).not.toContain("4242 4242");
  });
});

test("a platform's profile is fetched only from where it may be, and must fit", async () => {
  const outside = await webhook();
  const create = async (url: string, profile: string) =>
    BINDINGS["UCP over REST"](url, profile, "create", { items: ["tea"], key: "k" });
  expect(await create((await teaShop({}, { allowPrivate: false })).url, outside.url)).toMatchObject({
    code: "invalid_profile_url",
  });
  expect(outside.posts).toEqual([]);

  const { url } = await teaShop();
  const profile = (json: unknown, status = 200) =>
    listening((_, response) => response.writeHead(status).end(JSON.stringify(json)));
  expect(await create(url, "file:///profile.json")).toMatchObject({ code: "invalid_profile_url" });
  expect(await create(url, await profile({}, 500))).toMatchObject({ code: "profile_unreachable" });
  expect(await create(url, await profile({}))).toMatchObject({ code: "profile_malformed" });
  expect(await create(url, await profile({ ucp: { version: "2026-01-11" } }))).toMatchObject({
    code: "version_unsupported",
  });
  expect((await create(url, await profile({ ucp: { version: "2026-04-08" } }))).messages).toMatchObject([
    { code: "capabilities_incompatible" },
  ]);
  expect((await BINDINGS["UCP over MCP"](url, await profile({}), "get", { id: "x" })).error.code).toBe(-32001);
});

test("a shop answers each platform in its own release of UCP, and sells only by the piece", async () => {
  const [{ url }, newest] = [await teaShop(), await profileWith()];
  const { ucp } = (await send(`${url}/.well-known/ucp`)).messages[0];
  const older = (await send(ucp.supported_versions["2026-04-08"])).messages[0].ucp;
  expect([ucp.version, older.version, older.supported_versions]).toEqual(["2026-08-25", "2026-04-08", undefined]);
  for (const [profile, version] of [
    [newest, "2026-08-25"],
    [`${newest}/2026-04-08`, "2026-04-08"],
  ]) {
    const created = await BINDINGS["UCP over REST"](url, profile, "create", { items: ["tea"], key: "k" });
    expect(created).toMatchObject({ status: "ready_for_complete", ucp: { version } });
  }
  const item = { id: "tea", quantity_unit: { unit: "KGM", scale: 2, display_text: "kg" } };
  const weighed = { body: { line_items: [{ item, quantity: 25 }] }, headers: { "ucp-agent": `profile="${newest}"` } };
  expect((await send(`${url}/ucp/checkout-sessions`, weighed)).messages).toMatchObject([
    { ucp: { status: "error" }, messages: [{ code: "quantity_unit_mismatch" }] },
  ]);
});

test("a request that the shop failed at can be sent again under its key", async () => {
  let isDown = false;
  const price = ({ items }: Cart) =>
    isDown
      ? Promise.reject(new Error("The catalogue is down"))
      : { currency: "EUR", lines: items.map((item) => ({ ...item, title: "Tea", price: 450 })) };
  const { call, charged, server } = await counterAt("Agentic Commerce", { price });
  const payment = { id: (await call("create", { items: ["tea"] })).id, token: "good", key: "one" };
  isDown = true;
  for (const _ of [1, 2])
    expect(said(await BINDINGS["Agentic Commerce"](server.url, "", "complete", payment))).toContain("Internal");
  isDown = false;
  for (const _ of [1, 2]) expect(await call("complete", payment)).toMatchObject({ status: "completed" });
  expect(charged()).toEqual([450]);
});

test("a buyer who is named only with the payment reaches the order, and the request's key is echoed", async () => {
  const fulfil = ({ buyer }: Checkout) => ({ id: String(buyer?.email), url: "https://tea.example/1" });
  const { call, server } = await counterAt("Agentic Commerce", { fulfil });
  const { id } = await call("create", { items: ["tea"] });
  const payment_data = { handler_id: HANDLER, instrument: { type: "card", credential: { type: "spt", token: "t" } } };
  const { messages, headers } = await send(`${server.url}/agentic-commerce/checkout_sessions/${id}/complete`, {
    headers: { "api-version": "2026-04-17", "idempotency-key": "k" },
    body: { buyer: { email: "ada@example.com" }, payment_data },
  });
  expect([messages[0].order.id, headers["idempotency-key"]]).toEqual(["ada@example.com", "k"]);
});

test("a provider that fails is asked again under the same key, and a failure to fulfil goes to the operator", async () => {
  const keys: string[] = [];
  const provider = {
    name: HANDLER,
    spec: "https://pay.example/spec",
    charge: async ({ idempotencyKey }: { idempotencyKey: string }) =>
      keys.push(idempotencyKey) < 3 ? Promise.reject(new Error("Timeout")) : { id: "c" },
  };
  let broken = true;
  const fulfil = () =>
    broken ? Promise.reject(new Error("The warehouse's password")) : { id: "1", url: "https://tea.example/1" };
  const token = "the-operator's-own-token";
  const { call, server } = await counterAt("Agentic Commerce", { provider, fulfil }, { console: { token } });
  const { id } = await call("create", { items: ["tea"] });
  for (const _ of [1, 2])
    expect(await call("complete", { id, token: "good" })).toMatchObject({
      status: "complete_in_progress",
      messages: [],
    });

  const operate = (path: string, body?: object) =>
    send(`${server.url}/console/api/${path}`, { body, headers: bearer(token) });
  const [task] = (await operate("tasks?state=input-required")).messages[0].tasks;
  broken = false;
  await operate(`tasks/${task.id}/answer`, { answers: { q1: true } });
  await until(async () => (await call("get", { id })).status === "completed");
  expect([keys.length, new Set(keys).size]).toEqual([3, 1]);
});

test("an order's events are signed, and sent in order until they are taken", async () => {
  const hook = await webhook(() => (hook.posts.length === 0 ? 503 : 200));
  const url = `${await watched(new URL(hook.url).origin)}/hook`;
  const { call, server } = await counterAt("Agentic Commerce", { webhook: { url, secret: "shared" } });
  const { id } = await call("create", { items: ["tea"] });
  await call("complete", { id, token: "good" });
  await rpc(`${server.url}/a2a`, "SendMessage", saying(id));
  await until(() => hook.posts[2]);
  expect(hook.posts.map(({ body }) => JSON.parse(body).data.status)).toEqual(["created", "created", "shipped"]);
  const { body, headers } = hook.posts[1];
  const signature = String(headers["merchant-signature"]);
  expect(verifyOrderEvent(body, signature, "shared")).toMatchObject({
    type: "order_create",
    data: { id: "order-1", checkout_session_id: id },
  });
  expect(signature.split("v1=")[1]).toBe(
    createHmac("sha256", "shared")
      .update(`${/\d+/.exec(signature)}.${body}`)
      .digest("hex"),
  );
  expect(() => verifyOrderEvent(body.replace("order-1", "order-2"), signature, "shared")).toThrow("signature is wrong");
  const old = `t=1,v1=${createHmac("sha256", "shared").update(`1.${body}`).digest("hex")}`;
  expect(() => verifyOrderEvent(body, old, "shared")).toThrow("too old");
});
