import { generateKeyPairSync } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { type AppOptions, agent, app, type ServeOptions } from "hawser";
import { type Charge, merchant, platform, type Shop } from "hawser/commerce";
import { expect, onTestFinished } from "vitest";
import { parseJson } from "../../src/core/json.ts";
import { listening, type Received, send } from "../support/http.ts";
import { served } from "../support/runtimes.ts";
import { type Passed, problemsIn } from "./schemas.ts";

export const HANDLER = "com.example.pay";

export function newKey(): object {
  return generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" });
}

/** A proxy. With `SPECS_DIR`, the test fails unless all that passed through it fits the published schemas. */
export async function watched(target: string, change = (passed: Passed) => passed.response): Promise<string> {
  const all: Passed[] = [];
  onTestFinished(() => void (process.env.SPECS_DIR && expect(all.flatMap(problemsIn)).toEqual([])));
  return listening(async (request, response) => {
    const { method = "", url: path = "", headers } = request;
    try {
      const body = await text(request);
      const reply = await send(target + path, { method, body, headers: headers as never });
      const passed = { method, path, request: parseJson(body), status: reply.status, response: reply.messages[0] };
      all.push(passed);
      response
        .writeHead(reply.status, { "content-type": "application/json" })
        .end(JSON.stringify(change(structuredClone(passed))));
    } catch {
      response.destroy();
    }
  });
}

/** What a server that misbehaves answers in place of a reply. */
export type Mishap = { status: number; headers?: object; body?: string } | "cut";

/** A proxy that asks `mishap` about each request, with a function that passes it on. */
export function unreliable(
  target: string,
  mishap: (request: IncomingMessage, pass: () => Promise<Received>) => Promise<Mishap | undefined> | Mishap | undefined,
): Promise<string> {
  return listening(async (request, response) => {
    const sent = { method: request.method, body: await text(request), headers: request.headers as never };
    const pass = () => send(target + request.url, sent);
    const reply = (await mishap(request, pass)) ?? (await pass().then(({ status, text }) => ({ status, body: text })));
    if (reply === "cut") response.destroy();
    else response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers }).end(reply.body);
  });
}

/** A shop that sells tea and cups, and declines the token "bad". */
export async function teaShop(
  own: Partial<Shop> = {},
  { auth, ...serving }: ServeOptions & Pick<AppOptions, "auth"> = {},
) {
  const [charges, fulfilled, prices] = [
    new Map<string, Charge>(),
    [] as string[],
    new Map([
      ["tea", 450],
      ["cup", 1200],
    ]),
  ];
  const shop = merchant({
    id: "tea-shop",
    name: "Tea shop",
    links: { terms: "https://tea.example/terms" },
    price({ items }) {
      const lines = items
        .filter(({ id }) => prices.has(id))
        .map((item) => ({ ...item, title: item.id, price: prices.get(item.id) as number }));
      return {
        currency: "eur",
        lines,
        tax: 100,
        discount: 50,
        problem: lines.length < items.length ? "Not sold here" : undefined,
      };
    },
    provider: {
      name: HANDLER,
      spec: "https://pay.example/spec",
      async charge(charge) {
        if (charge.token === "bad") return { declined: "No funds" };
        charges.set(charge.idempotencyKey, charge);
        return { id: "charge-1" };
      },
    },
    fulfil: ({ id }, ctx) =>
      ctx.step("ship", () => fulfilled.push(id) && { id: "order-1", url: "https://tea.example/orders/1" }),
    ...own,
  });
  const order = { id: "order-1", url: "https://tea.example/orders/1" };
  const ship = agent({
    name: "ship",
    run: (ctx) => shop.orderChanged(ctx, { checkoutId: ctx.text, order, status: "shipped" }),
  });
  const server = await served(app({ name: "tea", agents: [ship], protocols: [shop], auth }), {
    allowPrivate: ["127.0.0.1"],
    ...serving,
  });
  const charged = () => [...charges.values()].map(({ amount }) => amount);
  return { server, url: await watched(server.url), charged, fulfilled, prices };
}

/** The address of a platform's profile. */
export async function profileWith(key?: object): Promise<string> {
  return `${await watched((await served(app({ name: "platform", protocols: [platform({ key })] }))).url)}/.well-known/ucp-platform`;
}
