import { z } from "zod";
import type { Context } from "../../../core/context.ts";
import { HawserError } from "../../../core/errors.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { ensure } from "../../../core/options.ts";
import { StepContext } from "../../../engine/context.ts";
import type { Program } from "../../../engine/program.ts";
import { readJson, sendJson } from "../../../http/exchange.ts";
import type { Protocol } from "../../protocol.ts";
import { routeOf } from "../rest.ts";
import { type Business, cartRequest, completeRequest, OPERATIONS, type UcpRequest } from "./business.ts";
import { profileUrlIn, UcpError } from "./platforms.ts";
import { capabilities, profileRoutes } from "./profiles.ts";
import { RELEASES, siteOf } from "./releases.ts";

const AGENT = "checkout";
const DATA = "a2a.ucp.checkout";

export function ucpRoutes(business: Business): Protocol["routes"] {
  return {
    ...profileRoutes("/.well-known/ucp", {
      key: business.shop.signingKey,
      handlers: (release) => business.handlers(release),
      endpoints: (base) => ({
        rest: `${base}/ucp`,
        mcp: `${base}/mcp`,
        a2a: `${base}/agents/${AGENT}/.well-known/agent-card.json`,
      }),
    }),
    "/ucp/*": {
      async serve(exchange, { engine }) {
        const { request, response, user } = exchange;
        const { hasBody, ...route } = routeOf(exchange, "checkout-sessions", "PUT");
        const checkout = hasBody ? await readJson(exchange) : undefined;
        try {
          const reply = await business.handle(engine.program as Program, user, {
            ...route,
            checkout,
            profile: profileUrlIn(request.headers["ucp-agent"]),
          });
          sendJson(response, route.operation === "create" && reply.id ? 201 : 200, JSON.stringify(reply));
        } catch (error) {
          if (!(error instanceof UcpError)) throw error;
          sendJson(response, error.status, JSON.stringify({ code: error.code, content: error.message }));
        }
      },
    },
  };
}

/** From a tool or an agent. Why the shop's own code failed is for its operator. */
async function handleIn(ctx: Context, business: Business, request: UcpRequest): Promise<JsonObject> {
  const program = StepContext.programOf(ctx);
  try {
    return await business.handle(program, ctx.user, { ...request, key: request.key ?? ctx.idempotencyKey });
  } catch (error) {
    if (error instanceof HawserError) throw error;
    if (!(error instanceof UcpError)) throw new Error("The shop could not do that", { cause: error });
    const code = error.code === "invalid_request" ? -32602 : error.status === 409 ? -32000 : -32001;
    throw Object.assign(new Error(`${error.code}: ${error.message}`), { code: `rpc:${code}` });
  }
}

const meta = z.looseObject({
  "ucp-agent": z.looseObject({ profile: z.string() }),
  "idempotency-key": z.string().optional(),
});

/** The options of its five MCP tools. */
export function ucpTools(business: Business) {
  return OPERATIONS.map((operation) => {
    const body = {
      create: cartRequest,
      update: cartRequest,
      complete: completeRequest,
      get: undefined,
      cancel: undefined,
    }[operation];
    return {
      name: `${operation}_checkout`,
      description: `Universal Commerce Protocol: ${operation} a checkout at ${business.shop.name}`,
      input: z.looseObject({
        meta,
        ...(operation !== "create" && { id: z.string() }),
        ...(body && { checkout: body }),
      }),
      effect: operation === "get" ? ("read" as const) : ("idempotent" as const),
      run({ meta: given, id, checkout }: Record<string, unknown>, ctx: Context) {
        const { "ucp-agent": platform, "idempotency-key": key } = given as z.infer<typeof meta>;
        return handleIn(ctx, business, { operation, id: id as string, checkout, key, profile: platform.profile });
      },
    };
  });
}

/** The options of its A2A agent, which takes data and not prose. A conversation has one checkout at a time. */
export function ucpAgent(business: Business) {
  const { name, signingKey } = business.shop;
  const extensions = RELEASES.map((release) => ({
    uri: `${siteOf(release)}/specification/reference`,
    params: { capabilities: capabilities(release, signingKey !== undefined) },
  }));
  async function run(ctx: Context): Promise<object> {
    const data = Object.assign(
      {},
      ...ctx.message.parts.map((part) => part.type === "data" && part.data).filter(isObject),
    );
    const operation = OPERATIONS.find((one) => data.action === `${one}_checkout`);
    ensure(
      operation,
      `Send a data part whose "action" is one of: ${OPERATIONS.map((one) => `${one}_checkout`).join(", ")}`,
    );
    const payment = data[`${DATA}.payment`];
    // The specification's own example has one instrument in place of the payment.
    const paying = { payment: payment?.instruments ? payment : { instruments: [payment] }, ap2: data.ap2 };
    const request = {
      operation,
      id: typeof data.id === "string" ? data.id : await ctx.state.get<string>("checkout"),
      checkout: operation === "complete" ? paying : data[DATA],
      profile: profileUrlIn(ctx.message.metadata?.["ucp-agent"]),
    };
    const reply = await ctx.step(operation, (ctx) => handleIn(ctx, business, request), { effect: "idempotent" });
    if (operation === "create" && reply.id) await ctx.state.set("checkout", reply.id);
    return { [DATA]: reply };
  }
  return {
    name: AGENT,
    description: `The checkout of ${name}`,
    replies: "message" as const,
    card: { capabilities: { extensions } },
    run,
  };
}
