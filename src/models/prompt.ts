import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3TextPart,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import type { FilePart, Part, TextPart } from "../core/parts.ts";
import { asText } from "./as-text.ts";
import type { Model, ModelMessage, ModelReply, ModelRequest } from "./model.ts";
import { imagesToShow, toToolResult } from "./tool-results.ts";

/** Writes a request in the AI SDK's form. Its two versions differ here only in how they hold a file. */
export function toPrompt(model: Model, { system, messages }: ModelRequest): LanguageModelV3Message[] {
  const shown = imagesToShow(model, messages);
  const prompt = messages.map((message) => toMessage(model, message, shown));
  return system ? [{ role: "system", content: system }, ...prompt] : prompt;
}

function toMessage(model: Model, message: ModelMessage, shown: Set<Part>): LanguageModelV3Message {
  switch (message.role) {
    case "user":
      return { role: "user", content: message.parts.map((part) => toUserPart(model, part)) };
    case "assistant":
      return toAssistant(model, message.reply);
    case "tool":
      return { role: "tool", content: message.outcomes.map((outcome) => toToolResult(model, outcome, shown)) };
  }
}

/** An image or a PDF stays a file. Any other part is put into words. */
export function asModelPart(part: Part): TextPart | FilePart {
  const native = part.type === "file" && part.base64 && /^image\/|^application\/pdf$/.test(part.mediaType ?? "");
  return native ? part : { type: "text", text: asText(part) };
}

function toUserPart(model: Model, given: Part): LanguageModelV3TextPart | LanguageModelV3FilePart {
  const part = asModelPart(given);
  if (part.type === "text") return part;
  const data = model.specificationVersion === "v3" ? part.base64 : { type: "data", data: part.base64 };
  return { type: "file", filename: part.name, mediaType: part.mediaType as string, data: data as string };
}

/** Reasoning and signatures mean something only to the provider that made them. */
function toAssistant(model: Model, { provider, content }: ModelReply): LanguageModelV3Message {
  const same = provider === model.provider;
  return {
    role: "assistant",
    content: content
      .filter((part) => same || part.type !== "reasoning")
      .map((part) => {
        const providerOptions = same ? (part.metadata as SharedV3ProviderOptions | undefined) : undefined;
        return part.type === "tool-call"
          ? { type: part.type, toolCallId: part.id, toolName: part.name, input: part.args, providerOptions }
          : { type: part.type, text: part.text, providerOptions };
      }),
  };
}
