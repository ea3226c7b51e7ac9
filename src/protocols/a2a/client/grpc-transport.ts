import { decodeErrorInfo, decodeStatus, GRPC_STATUS_DETAILS_BIN } from "@a2a-js/sdk/errors/grpc";
import * as grpc from "@grpc/grpc-js";
import { HawserError } from "../../../core/errors.ts";
import { noop } from "../../../core/promises.ts";
import { PeerError } from "../../../engine/peer.ts";
import type { Version } from "../wire/dialect.ts";
import { A2aError, type Reason, reasonNamed } from "../wire/errors.ts";
import { METHODS, type Method } from "../wire/grpc-methods.ts";
import type { Loose } from "../wire/loose.ts";
import { type Target, type Transport, tooLarge } from "./transport.ts";

const { status } = grpc;

/** For servers that give no reason of their own, as in 0.3. */
const REASONS: Partial<Record<grpc.status, Reason>> = {
  [status.NOT_FOUND]: "TASK_NOT_FOUND",
  [status.UNIMPLEMENTED]: "METHOD_NOT_FOUND",
  [status.FAILED_PRECONDITION]: "UNSUPPORTED_OPERATION",
  [status.INVALID_ARGUMENT]: "INVALID_PARAMS",
};
/** What the library says of a call that it never started, and of one that it did not see end. */
const NEVER_STARTED = /No connection established|Name resolution failed/;
const CUT_OFF = /RST_STREAM|Connection dropped|Write error|ECONNRESET|HTTP status code/;

/** A channel outlives the card that named it, which is read again after each trouble. */
const clients = new Map<string, grpc.Client>();

/** The address is secured with TLS if its scheme is https. */
export function grpcTransport(url: URL, version: Version, target: Target): Transport {
  const secure = url.protocol === "https:";
  const address = `${url.hostname}:${url.port || (secure ? 443 : 80)}`;
  const key = `${url.origin} ${target.maxSize}`;
  const client =
    clients.get(key) ??
    new grpc.Client(`dns:${address}`, secure ? grpc.credentials.createSsl() : grpc.credentials.createInsecure(), {
      "grpc.max_receive_message_length": target.maxSize,
      "grpc.initial_reconnect_backoff_ms": 100,
      "grpc.max_reconnect_backoff_ms": 2000,
      "grpc.enable_http_proxy": 0,
    });
  clients.set(key, client);

  return {
    dialect: (METHODS[version][0] as Method).dialect,
    async *send(operation, request, { headers, signal, idle }) {
      const method = METHODS[version].find((one) => one.operation === operation) as Method;
      await target.guarded?.guard.check(url.hostname);
      const metadata = new grpc.Metadata();
      for (const [name, value] of Object.entries(headers)) metadata.set(name, value);
      const args = [method.path, method.requestSerialize, method.responseDeserialize, request, metadata] as const;
      target.tap?.("sent", { method: method.path, request });
      const reply = Promise.withResolvers<Loose>();
      const stream = method.responseStream ? client.makeServerStreamRequest(...args).on("error", noop) : undefined;
      const call =
        stream ??
        client.makeUnaryRequest(...args, (error, value) => (value ? reply.resolve(value) : reply.reject(error)));
      const cancel = () => call.cancel();
      const silence = setTimeout(cancel, signal.aborted ? 0 : idle);
      signal.addEventListener("abort", cancel);
      try {
        for await (const message of stream ?? [reply.promise]) {
          silence.refresh();
          target.tap?.("received", message);
          yield message;
        }
      } catch (error) {
        throw explain(error as grpc.ServiceError, `${target.label} at ${address}`, target);
      } finally {
        clearTimeout(silence);
        signal.removeEventListener("abort", cancel);
        cancel();
      }
    },
  };
}

function explain(cause: grpc.ServiceError, what: string, target: Target): Error {
  const { code, details = cause.message } = cause;
  const message = `${what} answered gRPC ${status[code]}: ${details.slice(0, 300)}`;
  if (code === status.RESOURCE_EXHAUSTED && details.includes(`vs ${target.maxSize})`)) return tooLarge(target);
  if (code === status.UNAVAILABLE && NEVER_STARTED.test(details)) {
    return new PeerError("unreachable", `${what} cannot be reached: ${details}`, { cause });
  }
  if ([status.UNAVAILABLE, status.CANCELLED, status.DEADLINE_EXCEEDED].includes(code) || CUT_OFF.test(details)) {
    return new PeerError("lost", message, { cause });
  }
  if ([status.UNAUTHENTICATED, status.PERMISSION_DENIED, status.RESOURCE_EXHAUSTED].includes(code)) {
    if (code === status.RESOURCE_EXHAUSTED && reasonGiven(cause))
      return new PeerError("unreachable", message, { cause });
    const challenge = code === status.UNAUTHENTICATED ? { status: 401, header: "" } : undefined;
    return Object.assign(new HawserError("invalid", message, { cause }), { challenge });
  }
  return new A2aError(reasonGiven(cause) ?? REASONS[code] ?? "INTERNAL_ERROR", details.slice(0, 2000));
}

function reasonGiven({ metadata }: grpc.ServiceError): Reason | undefined {
  try {
    const { details } = decodeStatus(metadata.get(GRPC_STATUS_DETAILS_BIN)[0] as Buffer);
    const info = details.find(({ typeUrl }) => typeUrl.endsWith(".ErrorInfo"));
    return info && reasonNamed(decodeErrorInfo(info.value).reason);
  } catch {
    return undefined;
  }
}
