import type { Part } from "../core/parts.ts";
import { printable } from "../core/printable.ts";
import { choicesFor, type Question, questionText } from "../core/question.ts";

/** All output goes through here, as any of it may hold text from a user, a model or a peer. */
export function print(text: string, to: NodeJS.WriteStream = process.stdout): void {
  to.write(printable(text));
}

/** What `printable` escapes, it escapes in JSON's own way. */
export function printJson(value: unknown): void {
  print(`${JSON.stringify(value, null, 2)}\n`);
}

export function oneLine(text: string, most: number): string {
  const line = printable(text.slice(0, most * 4)).replace(/\s+/g, " ");
  return line.length > most ? `${line.slice(0, most - 1).toWellFormed()}…` : line;
}

export function showPart(part: Part): string {
  if (part.type !== "file") return part.type === "text" ? part.text : JSON.stringify(part.data, null, 2);
  const where = part.url ?? `${Buffer.byteLength(part.base64, "base64")} bytes`;
  return `[file ${[part.name, part.mediaType, where].filter(Boolean).join(", ")}]`;
}

export function showQuestion(question: Question): string {
  const { properties } = question.schema;
  const fields = typeof properties === "object" && properties !== null ? Object.keys(properties) : [];
  const form = fields.length > 1 && !choicesFor(question) ? ` (JSON with ${fields.join(", ")})` : "";
  return `${question.from ? `${question.from} asks: ` : ""}${questionText(question)}${form}`;
}
