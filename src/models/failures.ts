import { causesOf, messageOf } from "../core/errors.ts";
import { isObject, parseJson } from "../core/json.ts";

const TOO_LONG =
  /(prompt|input) is too long|context[ _](length|window|size|limit)|maximum prompt length|reduce the length of the messages|exceeds the maximum number of tokens|request[ _](entity )?too[ _]large/i;
/** OpenAI's rate limit for a request that is larger than a whole minute's allowance, so that no wait helps. */
const OVER_ANY_QUOTA = /^Request too large for/;
/** llama.cpp and Ollama say this with status 500. */
const NO_VISION = /image input is not supported/;
/** The last two are the AI SDK's errors for a stream that makes no sense or ends early. */
const PASSING =
  /overloaded|rate_limit|api_error|server_error|UNAVAILABLE|RESOURCE_EXHAUSTED|ECONNRESET|UND_ERR_|\b(408|429|5\d\d)\b|AI_JSONParseError|AI_InvalidResponseDataError/;

/** A call that ended without a whole reply, where another try may do better. */
export class BrokenReplyError extends Error {
  readonly isRetryable = true;
}

/** A reply which shows that the model's window is too small for the prompt. */
export class TooLongError extends Error {}

/** A model call that failed, and what can be done about it. */
export class ModelError extends Error {
  override name = "ModelError";
  /** In the provider's words. */
  readonly reason: string;
  /** Whether the same request may succeed later. */
  readonly passing: boolean;
  /** Whether the prompt does not fit the model. */
  readonly tooLong: boolean;
  /** Whether the provider objects to something else in the request. */
  readonly refused: boolean;
  /** How long the provider asks to be left alone, in milliseconds. */
  readonly retryAfter: number | undefined;

  /** Reads the AI SDK's `APICallError`, or the provider's own error from the middle of a stream. */
  constructor(model: string, cause: unknown) {
    const fields = isObject(cause) ? cause : {};
    const detail = isObject(fields.error) ? fields.error : fields;
    const status = typeof fields.statusCode === "number" && fields.statusCode >= 400 ? fields.statusCode : undefined;
    const reason = reasonInBody(fields) ?? messageOf(detail === fields ? cause : detail);
    super(`Model ${model} failed${status ? ` with status ${status}` : ""}: ${reason}`, { cause });
    const layers = [detail, ...causesOf(cause)] as Record<string, unknown>[];
    const codes = layers.flatMap(({ name, type, code, status }) => [name, type, code, status]).join(" ");
    // OpenAI reports an empty account with the status of a rate limit.
    const unpaid = `${fields.responseBody} ${codes}`.includes("insufficient_quota");
    this.reason = reason;
    this.tooLong =
      cause instanceof TooLongError || status === 413 || (status === 429 ? OVER_ANY_QUOTA : TOO_LONG).test(reason);
    this.refused = !this.tooLong && (status === 400 || status === 422 || NO_VISION.test(reason));
    const passing = fields.isRetryable === true || (!status && PASSING.test(codes));
    this.passing = passing && !unpaid && !this.tooLong && !this.refused;
    this.retryAfter = retryAfterIn(fields);
  }
}

/** The AI SDK gives only the name of the status if an error is not in its provider's usual form. */
function reasonInBody({ data, responseBody }: Record<string, unknown>): string | undefined {
  const [body] = data === undefined ? [parseJson(String(responseBody))].flat() : [];
  if (!isObject(body)) return undefined;
  const { message, detail } = isObject(body.error) ? body.error : body;
  return [message, body.error, detail].find((text) => typeof text === "string");
}

function retryAfterIn({ responseHeaders, responseBody }: Record<string, unknown>): number | undefined {
  const headers = (isObject(responseHeaders) ? responseHeaders : {}) as Record<string, string | undefined>;
  const after = headers["retry-after"];
  const waits = [
    Number(headers["retry-after-ms"]),
    Number(after) * 1000,
    Date.parse(after ?? "") - Date.now(),
    // Gemini says it in the body.
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(String(responseBody))?.[1]) * 1000,
  ];
  return waits.find((ms) => ms >= 0);
}
