import { RefusedError, UnknownOutcomeError } from "../../../core/errors.ts";
import { isObject, type Json, type JsonObject } from "../../../core/json.ts";
import { refusalIn } from "./errors.ts";
import type { Replies, Saved } from "./replies.ts";
import { type Exchange, send } from "./send.ts";

const MAX_ROUNDS = 100;
/** How long to wait before asking again, when a server wants another round but no input. */
const ROUND_MS = 250;
/** The error with which a 2025-11-25 server asks for pages to be visited before the request is made again. */
const URL_ELICITATION_REQUIRED = -32042;

/** Makes a request through as many rounds of input as the server asks for. */
export async function throughRounds(exchange: Exchange): Promise<JsonObject> {
  const { replies, subject } = exchange;
  for (;;) {
    const more = await answerRound(replies);
    let pause: Saved;
    try {
      const result = await send(exchange, more);
      if (result.resultType !== "input_required") return final(exchange, result);
      const { inputRequests, requestState } = result;
      pause = {
        requests: isObject(inputRequests) ? inputRequests : {},
        state: (requestState ?? undefined) as string | undefined,
      };
    } catch (error) {
      const { code, data } = refusalIn(error) ?? {};
      const links = code === URL_ELICITATION_REQUIRED && isObject(data) ? data.elicitations : undefined;
      if (!Array.isArray(links) || links.length === 0) throw error;
      const requests = links.map((params: Json, index) => [index, { method: "elicitation/create", params }]);
      pause = { requests: Object.fromEntries(requests), links: true };
    }
    const round = (replies.saved.round ?? 0) + 1;
    if (round > MAX_ROUNDS) throw new Error(`"${subject}" asked for more than ${MAX_ROUNDS} rounds of input`);
    replies.save({ ...pause, round, replied: replies.saved.replied });
  }
}

/** A kind of result that we do not know says nothing of what the server has done. */
function final({ replies, method, subject }: Exchange, result: JsonObject): JsonObject {
  const kind = result.resultType ?? "complete";
  if (kind === "complete" || (kind === "task" && method === "tools/call" && typeof result.taskId === "string"))
    return result;
  throw new UnknownOutcomeError(
    `MCP server "${replies.pool.settings.name}" gave a reply for "${subject}" that is not valid`,
  );
}

async function answerRound(replies: Replies): Promise<JsonObject> {
  const { round, requests, state, links } = replies.saved;
  if (!requests) return {};
  const asked = Object.entries(requests);
  if (asked.length === 0) await replies.step.run.until(Date.now() + ROUND_MS);
  const given = await Promise.all(
    asked.map(async ([key, request]) => [key, await replies.to(request, `mcp:${round}:${key}:`)] as const),
  );
  if (links && given.some(([, { action }]) => action !== "accept")) {
    throw new RefusedError(`A person declined to visit the page that "${replies.pool.settings.name}" needs`);
  }
  return {
    ...(given.length > 0 && !links && { inputResponses: Object.fromEntries(given) }),
    ...(state !== undefined && { requestState: state }),
  };
}
