import type { Part } from "../core/parts.ts";
import { inWords } from "./as-text.ts";
import { ModelError } from "./failures.ts";
import type { ModelMessage, ModelReply, ModelRequest, Omission } from "./model.ts";
import { resultText } from "./tool-results.ts";

// A conversation is sent whole each time, so one part that a provider refuses would fail every later turn. Reasoning is
// refused once the model, the key or anything before it has changed, and a file for its size, its form or a dead URL.

const ABOUT_REASONING = /signature|thinking|reasoning|encrypted/i;

/** Asks again, without what may have had the request refused. The reply says what that was. */
export async function omittingRefused(
  request: ModelRequest,
  call: (request: ModelRequest) => Promise<ModelReply>,
  onRefusal: (error: ModelError, omission: Omission) => void,
): Promise<ModelReply> {
  const omitted: Omission[] = [];
  for (let { messages } = request; ;) {
    try {
      const reply = await call(omitted.length > 0 ? { ...request, messages } : request);
      if (omitted.length > 0) reply.omitted = omitted;
      return reply;
    } catch (error) {
      if (!(error instanceof ModelError && error.refused)) throw error;
      const suspects: Omission[] = ABOUT_REASONING.test(error.reason) ? ["reasoning", "files"] : ["files"];
      const omission = suspects.find((one) => without(messages, one).some((message, at) => message !== messages[at]));
      if (!omission) throw error;
      onRefusal(error, omission);
      omitted.push(omission);
      messages = without(messages, omission);
    }
  }
}

/** Messages that need no change stay the same objects. The files of the user's last message stay, as it is about them. */
export function without(messages: ModelMessage[], omission: Omission): ModelMessage[] {
  if (omission === "reasoning") return messages.map(withoutReasoning);
  const last = messages.findLast(({ role }) => role === "user");
  return messages.map((message) => (message === last ? message : withoutFiles(message)));
}

/** A reply that is no provider's own goes back as its words and calls alone. */
function withoutReasoning(message: ModelMessage): ModelMessage {
  if (message.role !== "assistant") return message;
  const { provider, content } = message.reply;
  const has = provider !== "" && content.some((part) => part.type === "reasoning" || part.metadata);
  return has ? { role: "assistant", reply: { provider: "", content } } : message;
}

function withoutFiles(message: ModelMessage): ModelMessage {
  const isFile = ({ type }: Part) => type === "file";
  if (message.role === "assistant") return message;
  if (message.role === "user")
    return message.parts.some(isFile) ? { role: "user", parts: message.parts.map(inWords) } : message;
  if (!message.outcomes.some((one) => "parts" in one && one.parts.some(isFile))) return message;
  const outcomes = message.outcomes.map((one) =>
    "parts" in one ? { ...one, parts: [{ type: "text" as const, text: resultText(one.parts) }] } : one,
  );
  return { role: "tool", outcomes };
}
