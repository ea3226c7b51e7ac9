import { A2AError, toJsonRpcError, VersionNotSupportedError } from "@a2a-js/sdk/errors";
import { JsonRpcTransportHandler } from "@a2a-js/sdk/server";
import type { Engine } from "../../../engine/engine.ts";
import { EventStream } from "../../../http/event-stream.ts";
import { type Exchange, HttpError, readJson, sendJson } from "../../../http/exchange.ts";
import { errorJson, INVALID_REQUEST, idOf, RpcError, toRpcError, toRpcMessage } from "../../json-rpc.ts";
import { EXTENSION_URI } from "../extension.ts";
import { prepareParams } from "./params.ts";
import { Call, RequestHandler } from "./request-handler.ts";

/** The methods of A2A 0.3, which is what a request with no version speaks. */
const OLDER_METHOD = /^(message|tasks|agent)\//;

function asksForExtension({ headers }: Exchange["request"]): boolean {
  const listed = headers["a2a-extensions"];
  return typeof listed === "string" && listed.split(",").some((uri) => uri.trim() === EXTENSION_URI);
}

/** One agent's JSON-RPC endpoint. */
export function a2aOverHttp(engine: Engine, name: string, card: object): (exchange: Exchange) => Promise<void> {
  const transport = new JsonRpcTransportHandler(new RequestHandler(engine, name, card));

  async function handle(body: unknown, call: Call, exchange: Exchange): Promise<void> {
    const { request, response } = exchange;
    const { method, params } = toRpcMessage(body);
    if (method === undefined) throw new RpcError(INVALID_REQUEST, 'The request needs a "method"');
    const version = String(request.headers["a2a-version"] || (OLDER_METHOD.test(method) ? "0.3" : "1.0"));
    if (!/^1\.0(\.\d+)?$/.test(version)) {
      throw new VersionNotSupportedError(`This agent speaks A2A 1.0, not ${version.slice(0, 20)}`);
    }
    prepareParams(method, params);
    if (asksForExtension(request)) response.setHeader("a2a-extensions", EXTENSION_URI);
    const reply = await transport.handle(body as Record<string, unknown>, call);
    if (call.fault) throw call.fault;
    if (!(Symbol.asyncIterator in reply)) return sendJson(response, 200, JSON.stringify(reply));

    // An error before the first event is an ordinary response.
    let stream: EventStream | undefined;
    for await (const event of reply) {
      stream ??= new EventStream(exchange);
      const behind = stream.send(JSON.stringify(event));
      if (behind) await behind;
    }
    response.end();
  }

  return async (exchange) => {
    const { request, response, user } = exchange;
    if (request.method !== "POST") throw new HttpError(405, "Use POST", { allow: "POST" });
    const body = await readJson(exchange);
    const call = new Call();
    call.caller = user;
    response.on("close", () => call.disconnect());
    try {
      await handle(body, call, exchange);
    } catch (thrown) {
      const error = call.fault ?? thrown;
      const known = error instanceof A2AError ? toJsonRpcError(error) : undefined;
      const failure = known
        ? new RpcError(known.code, known.message, { data: known.data })
        : toRpcError(error, engine.log);
      // The task goes on, so a stream that is cut short only ends, and the caller subscribes again.
      if (response.headersSent) response.end();
      else sendJson(response, failure.status < 500 ? 200 : failure.status, errorJson(idOf(body) ?? null, failure));
    }
  };
}
