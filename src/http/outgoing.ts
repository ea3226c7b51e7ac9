import type { LookupFunction } from "node:net";
import { Agent, buildConnector } from "undici";
import { causesOf, messageOf } from "../core/errors.ts";
import type { AddressGuard } from "./address-guard.ts";

const MAX_RESPONSE_BYTES = 256 * 2 ** 20;

/** A connection for each request, so that one which breaks leaves no other request in doubt. */
const HTTP_1 = { allowH2: false };

/** Calls set their own time limits, as a quiet stream is no fault. */
const LIMITS = { ...HTTP_1, headersTimeout: 0, bodyTimeout: 0, maxResponseSize: MAX_RESPONSE_BYTES };

/** The failures to look a name up, to connect or to agree on TLS. No byte of a request is sent before all three. */
const unconnected = new WeakSet<Error>();

function connector(settings?: { lookup: LookupFunction }): buildConnector.connector {
  const connect = buildConnector({ ...HTTP_1, ...settings });
  return (options, connected) =>
    connect(options, (...result) => {
      if (result[0]) unconnected.add(result[0]);
      connected(...result);
    });
}

const connect = connector();

/** Carries every request to a server or a peer. */
export const dispatcher = new Agent({ ...LIMITS, connect });

/** For streams that only listen, and so must not keep a program that has finished from ending. */
export const backgroundDispatcher = new Agent({
  ...LIMITS,
  connect: (options, connected) =>
    connect(options, (...result) => {
      const [, socket] = result;
      // Undici references a socket for as long as it has a request.
      if (socket) socket.ref = socket.unref;
      socket?.unref();
      connected(...result);
    }),
});

/** Checks the very addresses that it connects to, so a name cannot change its meaning after the check. */
export function guardedDispatcher(guard: AddressGuard, options?: Agent.Options): Agent {
  const connect = connector({ lookup: guard.lookup });
  return new Agent({
    ...options,
    connect(options, connected) {
      const refusal = guard.refusal(options.hostname);
      if (refusal) connected(refusal, null);
      else connect(options, connected);
    },
  });
}

/** Whether a request through one of these surely did not reach the other side. */
export function neverConnected(error: unknown): boolean {
  return causesOf(error).some((cause) => unconnected.has(cause));
}

/** What went wrong on the network, from beneath wrappers such as "fetch failed". */
export function networkReason(error: unknown): string {
  return messageOf(causesOf(error).at(-1) ?? error);
}
