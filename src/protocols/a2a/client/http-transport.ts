import { asText, isObject, parseJson } from "../../../core/json.ts";
import { PeerError } from "../../../engine/peer.ts";
import { challengeOf, isEventStream } from "../../../http/requests.ts";
import { shownUrl } from "../../../http/urls.ts";
import { CURRENT, type Dialect, type Sent, type Version } from "../wire/dialect.ts";
import { A2aError, type Reason, reasonIn } from "../wire/errors.ts";
import { fieldsOf, type Loose } from "../wire/loose.ts";
import { OLDER_JSON, OLDER_METHODS } from "../wire/older-json.ts";
import { OLDER_PROTO } from "../wire/older-proto.ts";
import { isStreaming } from "../wire/operations.ts";
import { OLDER_PREFIX, ROUTES } from "../wire/rest-routes.ts";
import { readEvents, readText, requestTo, statusError } from "./http-requests.ts";
import type { Target, Transport } from "./transport.ts";

/** What tells JSON-RPC from REST. */
interface Envelope {
  dialect: Dialect;
  wrap(operation: Sent, request: Loose): { url: URL; method: string; body?: unknown };
  unwrap(json: Loose): unknown;
  /** The agent's own error in a body, if there is one. */
  errorIn(json: Loose, status: number, operation: Sent): A2aError | undefined;
}

/** Statuses that come from in front of the agent, or say nothing of the request, whatever their body. */
const NOT_THE_AGENTS = [401, 403, 408, 413, 429, 502, 503, 504];

export function jsonRpcTransport(url: URL, version: Version, target: Target): Transport {
  return transportOf(target, {
    dialect: version === "1.0" ? CURRENT : OLDER_JSON,
    wrap(operation, params) {
      const method = version === "1.0" ? operation : OLDER_METHODS[operation];
      return { url, method: "POST", body: { jsonrpc: "2.0", id: 1, method, params } };
    },
    unwrap: (json) => json.result,
    errorIn: ({ error }) => (isObject(error) ? toError(error, "INTERNAL_ERROR") : undefined),
  });
}

export function restTransport(base: URL, version: Version, target: Target): Transport {
  const prefix = base.pathname.replace(/\/$/, "") + (version === "1.0" ? "" : OLDER_PREFIX);
  return transportOf(target, {
    dialect: version === "1.0" ? CURRENT : OLDER_PROTO,
    wrap(operation, { tenant, name, ...fields }) {
      const [, method = "", route = ""] = ROUTES.find(([one]) => one === operation) ?? [];
      // 0.3 names a task as `tasks/<id>`.
      const id = String(
        fields.id && !fields.taskId ? fields.id : (fields.taskId ?? String(name ?? fields.parent).slice(6)),
      );
      const url = new URL(base);
      const path = route.replace(/\{\w+\}/, () => encodeURIComponent(id));
      url.pathname = prefix + (tenant ? `/${encodeURIComponent(String(tenant))}` : "") + path;
      if (method === "GET" && fields.historyLength !== undefined) {
        url.searchParams.set("historyLength", String(fields.historyLength));
      }
      // Servers of 0.3 go by its protobuf file.
      const subscribing = version === "0.3" && operation === "SubscribeToTask";
      return method === "GET" || subscribing ? { url, method: "GET" } : { url, method, body: { name, ...fields } };
    },
    unwrap: (json) => json,
    errorIn(json, status, operation) {
      const error = isObject(json.error) ? json.error : typeof json.message === "string" ? json : undefined;
      const missing = operation.startsWith("Send") ? "METHOD_NOT_FOUND" : "TASK_NOT_FOUND";
      return (
        error && toError(error, status === 404 ? missing : status === 409 ? "UNSUPPORTED_OPERATION" : "INTERNAL_ERROR")
      );
    },
  });
}

function toError(error: Loose, otherwise: Reason): A2aError {
  return new A2aError(reasonIn(error) ?? otherwise, asText(error.message ?? "No reason was given").slice(0, 2000));
}

function transportOf(target: Target, { dialect, wrap, unwrap, errorIn }: Envelope): Transport {
  return {
    dialect,
    async *send(operation, request, sending) {
      const { url, method, body } = wrap(operation, request);
      const accept = isStreaming(operation) ? "text/event-stream, application/json" : "application/json";
      const headers = { ...sending.headers, accept, "content-type": "application/json" };
      target.tap?.("sent", { method, url: shownUrl(url), body });
      const response = await requestTo(url, target, { ...sending, headers }, method, JSON.stringify(body));
      const status = response.statusCode;
      for await (const text of isEventStream(response)
        ? readEvents(response, target)
        : [await readText(response, target)]) {
        const json = parseJson(text);
        target.tap?.("received", json ?? text);
        const error = NOT_THE_AGENTS.includes(status) ? undefined : errorIn(fieldsOf(json), status, operation);
        if (error?.reason === "UNAVAILABLE") throw new PeerError("lost", `${target.label}: ${error.message}`);
        if (error) throw error;
        if (status >= 300 || !isObject(json))
          throw Object.assign(statusError(`${target.label} at ${shownUrl(url)}`, status, text), challengeOf(response));
        yield unwrap(json);
      }
    },
  };
}
