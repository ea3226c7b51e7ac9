import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3TextPart,
  LanguageModelV3ToolResultPart,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import { isObject } from "../core/json.ts";
import { type FilePart, type Part, type TextPart, textOf } from "../core/parts.ts";
import type { Model, ModelMessage, ModelReply, ModelRequest, ToolOutcome } from "./model.ts";

/** Writes a request in the AI SDK's form. Its two versions differ here only in how they hold a file. */
export function toPrompt(model: Model, { system, messages }: ModelRequest): LanguageModelV3Message[] {
  const prompt = messages.map((message) => toMessage(model, message));
  return system ? [{ role: "system", content: system }, ...prompt] : prompt;
}

function toMessage(model: Model, message: ModelMessage): LanguageModelV3Message {
  switch (message.role) {
    case "user":
      return { role: "user", content: message.parts.map((part) => toUserPart(model, part)) };
    case "assistant":
      return toAssistant(model, message.reply);
    case "tool":
      return { role: "tool", content: message.outcomes.map(toToolResult) };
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

function toToolResult(outcome: ToolOutcome): LanguageModelV3ToolResultPart {
  const output =
    "error" in outcome
      ? { type: "error-text" as const, value: outcome.error }
      : { type: "text" as const, value: withoutEchoes(outcome.parts).map(asText).join("\n") || "Done." };
  return { type: "tool-result", toolCallId: outcome.call.id, toolName: outcome.call.name, output };
}

/** MCP servers give their data twice: as a value, and as its JSON or its one field in text. */
function withoutEchoes(parts: Part[]): Part[] {
  if (parts.length < 2) return parts;
  const text = textOf(parts);
  return parts.filter((part) => {
    if (part.type !== "data") return true;
    const fields = isObject(part.data) ? Object.values(part.data) : [];
    const spellings = [JSON.stringify(part.data), JSON.stringify(part.data, null, 2)];
    return !spellings.includes(text) && !(fields.length === 1 && fields[0] === text);
  });
}

function asText(part: Part): string {
  return part.type === "text" ? part.text : part.type === "data" ? JSON.stringify(part.data) : fileAsText(part);
}

function fileAsText({ name, mediaType = "application/octet-stream", base64, url }: FilePart): string {
  const title = `File ${name ? `${JSON.stringify(name)} ` : ""}(${mediaType})`;
  if (base64 === undefined) return `[${title} at ${url}]`;
  const readable = /^text\/|[/+](json|xml)\b/.test(mediaType);
  return readable ? `[${title}]\n${Buffer.from(base64, "base64")}` : `[${title}, whose content cannot be shown]`;
}
