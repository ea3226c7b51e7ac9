import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { classifyInboundRequest, isJsonContentType, PerRequestHTTPServerTransport } from "@modelcontextprotocol/server";
import { listen, readBody } from "../http.ts";
import { guarded } from "./guarded.ts";
import { lowLevelServer } from "./sdk2-low-level.ts";

const REVISIONS = ["2026-07-28"];

// The guide's custom HTTP entry costs less than `createMcpHandler`, and Hono's responses cost less than Node's own.
const listener = getRequestListener(async (_, bindings) => {
  const { incoming } = bindings as HttpBindings;
  const header = (name: string) => incoming.headers[name]?.toString();
  if (!isJsonContentType(header("content-type"))) return new Response(null, { status: 415 });
  const route = classifyInboundRequest({
    httpMethod: incoming.method as string,
    protocolVersionHeader: header("mcp-protocol-version"),
    mcpMethodHeader: header("mcp-method"),
    mcpNameHeader: header("mcp-name"),
    body: JSON.parse(await readBody(incoming)),
  });
  if (route.kind !== "modern") return new Response(null, { status: 400 });
  const transport = new PerRequestHTTPServerTransport({ classification: route.classification });
  await lowLevelServer(REVISIONS).connect(transport);
  return transport.handleMessage(route.message);
});

listen(guarded(listener));
