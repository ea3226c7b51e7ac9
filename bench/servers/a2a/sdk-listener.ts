import type { RequestListener } from "node:http";
import { JsonRpcTransportHandler, ServerCallContext, type TaskStore, validateVersion } from "@a2a-js/sdk/server";
import { readBody } from "../http.ts";
import { card, requestHandler } from "./sdk-agent.ts";

/** What the SDK's Express handler does for a blocking call, without the cost of Express. */
export function sdkListener(store: TaskStore): RequestListener {
  const transport = new JsonRpcTransportHandler(requestHandler(store));
  return async (request, response) => {
    const context = new ServerCallContext({ requestedVersion: request.headers["a2a-version"]?.toString() });
    validateVersion(context.requestedVersion, card, "JSONRPC");
    const reply = await transport.handle(await readBody(request), context);
    response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
  };
}
