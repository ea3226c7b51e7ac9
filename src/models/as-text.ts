import type { FilePart, Part } from "../core/parts.ts";

/** A part in words, for a model that cannot be given it as it is. Providers refuse a request with half a character. */
export function asText(part: Part): string {
  if (part.type === "text") return part.text.toWellFormed();
  return part.type === "data" ? JSON.stringify(part.data) : fileAsText(part).toWellFormed();
}

export function inWords(part: Part): { type: "text"; text: string } {
  return { type: "text", text: asText(part) };
}

function fileAsText({ name, mediaType = "application/octet-stream", base64, url }: FilePart): string {
  const title = `File ${name ? `${JSON.stringify(name)} ` : ""}(${mediaType})`;
  if (base64 === undefined) return `[${title} at ${url}]`;
  const readable = /^text\/|[/+](x-)?(json|xml|yaml|toml)\b/.test(mediaType);
  return readable ? `[${title}]\n${Buffer.from(base64, "base64")}` : `[${title}, whose content cannot be shown]`;
}
