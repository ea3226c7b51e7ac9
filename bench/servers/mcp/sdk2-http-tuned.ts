import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { listen, readBody } from "../http.ts";
import { guarded } from "./guarded.ts";
import { lowLevelServer } from "./sdk2-low-level.ts";

const handler = createMcpHandler(lowLevelServer, { legacy: "reject" });

// Hono's adapter has lighter requests and responses than Node's own, and a parsed body spares the SDK a web stream.
const listener = getRequestListener(async (request, bindings) => {
  const parsedBody: unknown = JSON.parse(await readBody((bindings as HttpBindings).incoming));
  return handler.fetch(request, { parsedBody });
});

listen(guarded(listener));
