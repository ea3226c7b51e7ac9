import type { IncomingMessage, ServerResponse } from "node:http";

/** Lets a page from the request's origin read the response. Says whether it was a preflight, which is then answered. */
export function shareWithOrigin({ method, headers }: IncomingMessage, response: ServerResponse): boolean {
  response.setHeader("access-control-allow-origin", headers.origin ?? "");
  response.setHeader(
    "access-control-expose-headers",
    "mcp-session-id, a2a-extensions, x-a2a-extensions, www-authenticate",
  );
  response.appendHeader("vary", "origin");
  if (method !== "OPTIONS") return false;
  response.setHeader("access-control-allow-methods", "GET, POST, PUT, DELETE");
  response.setHeader("access-control-allow-headers", headers["access-control-request-headers"] ?? "");
  response.writeHead(204).end();
  return true;
}
