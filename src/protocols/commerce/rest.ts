import type { ServerResponse } from "node:http";
import { type Exchange, HttpError, segmentsOf } from "../../http/exchange.ts";

/** For a public document that has the app's own address in it. */
export function allowCaching(response: ServerResponse, seconds: number): void {
  response
    .setHeader("cache-control", `public, max-age=${seconds}`)
    .setHeader("vary", "host, forwarded, x-forwarded-host, x-forwarded-proto, x-forwarded-port, x-forwarded-prefix");
}

/** Both protocols have the same five routes, but for the method that updates. `collection` is their second segment. */
export function routeOf(exchange: Exchange, collection: string, updating: string) {
  const [, name, id, action, ...rest] = segmentsOf(exchange);
  const routes = {
    "POST ": "create",
    "GET id": "get",
    [`${updating} id`]: "update",
    "POST id/complete": "complete",
    "POST id/cancel": "cancel",
  } as const;
  const operation = routes[`${exchange.request.method} ${id ? "id" : ""}${action ? `/${action}` : ""}`];
  if (name !== collection || rest.length > 0 || !operation) throw new HttpError(404, "There is nothing at this path");
  const key = exchange.request.headers["idempotency-key"] as string | undefined;
  return { operation, id, key: key || undefined, hasBody: operation !== "get" && operation !== "cancel" };
}
