/** The server surely did not act on the request. */
export class NotSentError extends Error {
  override name = "NotSentError";
}

/** The server no longer knows this connection's session, and did not act on the request. */
export class SessionExpiredError extends NotSentError {
  override name = "SessionExpiredError";
}
