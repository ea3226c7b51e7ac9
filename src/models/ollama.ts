import type { LanguageModelV3Message } from "@ai-sdk/provider";
import { TooLongError } from "./failures.ts";
import type { ModelReply } from "./model.ts";

/** In words. */
const FITS_ANY_WINDOW = 256;

/** The AI SDK sends reasoning back as `reasoning_content`, which Ollama does not read. */
export function withOllamasReasoning(body: Record<string, unknown>): Record<string, unknown> {
  const messages = body.messages as Record<string, unknown>[];
  return { ...body, messages: messages.map(({ reasoning_content: reasoning, ...rest }) => ({ ...rest, reasoning })) };
}

/**
 * Ollama drops the messages that do not fit its window, and does not say so. A word takes at least one token, so fewer
 * tokens than words prove that it did. Replies are not counted, as a model's template may leave parts of them out.
 */
export function ensureAllWasRead(prompt: LanguageModelV3Message[], { usage }: ModelReply): void {
  const words = prompt.flatMap(textsIn).join(" ").match(/\S+/g)?.length ?? 0;
  if (words > FITS_ANY_WINDOW && usage?.input && usage.input < words) {
    throw new TooLongError(
      `it read only ${usage.input} tokens of a prompt of ${words} words. Start Ollama with a larger OLLAMA_CONTEXT_LENGTH.`,
    );
  }
}

function textsIn({ role, content }: LanguageModelV3Message): string[] {
  if (role === "system") return [content];
  if (role === "assistant") return [];
  return content.flatMap((part) => {
    if (part.type === "text") return part.text;
    return part.type === "tool-result" && "value" in part.output ? `${part.output.value}` : [];
  });
}
