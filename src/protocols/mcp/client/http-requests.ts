import { createParser, type ParserCallbacks } from "eventsource-parser";
import { isObject, parseJson } from "../../../core/json.ts";
import { challengeOf, type Response } from "../../../http/requests.ts";
import { INTERNAL_ERROR, INVALID_PARAMS, idOf, METHOD_NOT_FOUND, RpcError, type RpcMessage } from "../../json-rpc.ts";
import { SessionExpiredError } from "./errors.ts";

// What both HTTP transports do.

/**
 * A response that is no success, with the code of the JSON-RPC error in it if there is one. `inSession` is the
 * message that it answers, if that was sent in a session, which may then turn out to have ended.
 */
export async function failureOf(response: Response, inSession?: RpcMessage): Promise<Error> {
  const { statusCode: status, body } = response;
  const text = await body.text();
  const json = parseJson(text);
  const { code, message, data } = isObject(json) && isObject(json.error) ? json.error : ({} as Record<string, unknown>);
  const reason = typeof message === "string" ? message : text.slice(0, 300);
  const words = `HTTP ${status}${reason && `: ${reason}`}`;
  const failure = new RpcError(typeof code === "number" ? code : INTERNAL_ERROR, words, { data, status });
  const isAddressed = inSession?.id !== undefined && idOf(json) === inSession.id;
  if (inSession && endsSession(failure, isAddressed))
    return new SessionExpiredError(`has ended the session (${words})`);
  return Object.assign(failure, challengeOf(response));
}

/** A request that got past the session must not be sent again. Its id in the reply shows that, and so do two codes. */
function endsSession({ status, code, message }: RpcError, isAddressed: boolean): boolean {
  // The specification says 404. Servers that follow the official SDK's examples say 400.
  if (status !== 404 && !(status === 400 && /session.?id/i.test(message))) return false;
  if (code === INVALID_PARAMS || code === METHOD_NOT_FOUND) return /mcp-session-id|session not found/i.test(message);
  return !isAddressed || /session/i.test(message);
}

export async function readEvents({ body }: Response, callbacks: ParserCallbacks): Promise<void> {
  const parser = createParser(callbacks);
  const decoder = new TextDecoder();
  for await (const chunk of body) parser.feed(decoder.decode(chunk, { stream: true }));
}
