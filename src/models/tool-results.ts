import type { LanguageModelV3ToolResultOutput, LanguageModelV3ToolResultPart } from "@ai-sdk/provider";
import { isObject } from "../core/json.ts";
import { type FilePart, type Part, textOf } from "../core/parts.ts";
import { asText } from "./as-text.ts";
import type { Model, ToolOutcome } from "./model.ts";

// What the providers all accept in one request. Sizes are of the base64.
const IMAGE_TYPES = ["image/png", "image/jpeg", "image/webp"];
const MAX_IMAGES = 20;
const MAX_IMAGE_SIZE = 5e6;
const MAX_TOTAL_SIZE = 15e6;
/** Base64 that is shorter than this could be found in other data by chance. */
const MIN_ECHO_SIZE = 64;

/** The images that a provider could be given. */
export function imagesIn(outcomes: ToolOutcome[]): FilePart[] {
  const images: FilePart[] = [];
  for (const outcome of outcomes) {
    for (const part of "parts" in outcome ? outcome.parts : []) {
      if (part.type === "file" && part.base64 && IMAGE_TYPES.includes(part.mediaType ?? "")) images.push(part);
    }
  }
  return images;
}

/** Those that the model gets as images: the newest that fit. */
export function imagesToShow(images: FilePart[]): Set<Part> {
  const shown = new Set<Part>();
  let room = MAX_TOTAL_SIZE;
  for (const image of images.toReversed()) {
    const size = image.base64?.length ?? 0;
    if (shown.size === MAX_IMAGES || size > Math.min(MAX_IMAGE_SIZE, room)) continue;
    room -= size;
    shown.add(image);
  }
  return shown;
}

/** Chat completions would get the base64 of an image in a result as text. */
export function takesImagesInResults({ provider }: Model): boolean {
  return !/(^|\.)(chat|completion)$/.test(provider) || provider.startsWith("google");
}

export function toToolResult(model: Model, outcome: ToolOutcome, shown: Set<Part>): LanguageModelV3ToolResultPart {
  const output: LanguageModelV3ToolResultOutput =
    "error" in outcome
      ? { type: "error-text", value: outcome.error.toWellFormed() }
      : toOutput(model, outcome.parts, shown);
  return { type: "tool-result", toolCallId: outcome.call.id, toolName: outcome.call.name, output };
}

function toOutput(model: Model, parts: Part[], shown: Set<Part>): LanguageModelV3ToolResultOutput {
  const files = parts.filter((part) => part.type === "file");
  const text = resultText(parts, shown);
  const images = files.filter((file) => shown.has(file)).map((file) => toImage(model, file));
  if (images.length === 0) return { type: "text", value: text || "Done." };
  if (!takesImagesInResults(model)) return { type: "text", value: `${text}\n[Images follow]`.trim() };
  // For Gemini before version 3, the AI SDK makes a call's response of its text.
  const words = text || (model.provider.startsWith("google") ? "[Images follow]" : "");
  return { type: "content", value: words ? [{ type: "text", text: words }, ...images] : images };
}

/** A result in words, apart from the parts that the model gets as they are. */
export function resultText(parts: Part[], shown?: Set<Part>): string {
  if (parts.length === 1 && parts[0]?.type === "text") return asText(parts[0]);
  const words = withoutEchoes(parts).filter((part) => !shown?.has(part));
  const files = parts.filter((part) => part.type === "file");
  return withoutContents(words.map(asText).join("\n"), files);
}

function toImage(model: Model, { mediaType, base64 }: FilePart) {
  const image =
    model.specificationVersion === "v3"
      ? { type: "image-data", mediaType, data: base64 }
      : { type: "file", mediaType, data: { type: "data", data: base64 } };
  return image as { type: "image-data"; mediaType: string; data: string };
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

/** Some repeat a file's base64 in their data too. */
function withoutContents(text: string, files: FilePart[]): string {
  return files.reduce(
    (rest, { base64 = "" }) => (base64.length < MIN_ECHO_SIZE ? rest : rest.replaceAll(base64, "[the file's content]")),
    text,
  );
}
