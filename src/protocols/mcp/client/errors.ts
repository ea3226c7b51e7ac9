import { NOT_STARTED, NotSentError, UnknownOutcomeError } from "../../../core/errors.ts";
import { RpcError } from "../../json-rpc.ts";

export function isNotSent(error: unknown): error is NotSentError {
  return error instanceof NotSentError;
}

export class NotStartedError extends NotSentError {
  readonly code = NOT_STARTED;
}

/** The server no longer knows this connection's session, and did not act on the request. */
export class SessionExpiredError extends NotSentError {
  override name = "SessionExpiredError";
}

export class TimeoutError extends UnknownOutcomeError {}

/** Whether an HTTP status turns a request down only for now. A token that is refused may soon be renewed. */
export function isPassing(status: number): boolean {
  return [401, 403, 408, 429].includes(status) || status > 501;
}

/** Whether the server has refused in a way that asking again would not change. */
export function isFinalRefusal(error: unknown): boolean {
  const refusal = refusalIn(error);
  return refusal !== undefined && !isPassing(refusal.status);
}

/** The server's own refusal, if that is what the error or its cause is. After any other, it may have acted. */
export function refusalIn(error: unknown): RpcError | undefined {
  const source = error instanceof RpcError ? error : (error as Error | undefined)?.cause;
  return source instanceof RpcError && source.status < 500 ? source : undefined;
}
