import { isUtf8 } from "node:buffer";
import { unescape as unescapeQuery } from "node:querystring";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { isObject, type Json } from "../../core/json.ts";
import { type Artifact, type FilePart, file, type Output, type Part } from "../../core/parts.ts";
import { REPLY_ID, RESULT_ID } from "../../core/task.ts";
import { SINCE } from "./revisions.ts";

/** A task's artifacts as a tool's result. What was made with `ctx.artifact` is marked as meant for the user too. */
export function toToolResult(artifacts: readonly Artifact[], revision: string): CallToolResult {
  const result: CallToolResult = { content: [] };
  for (const { id, parts } of artifacts) {
    for (const part of parts) {
      if (
        part.type === "data" &&
        revision >= (isObject(part.data) ? SINCE.structuredObjects : SINCE.structuredValues)
      ) {
        result.structuredContent = part.data;
      }
      const block = toBlock(part, revision);
      if (id !== RESULT_ID && id !== REPLY_ID) block.annotations = { audience: ["user", "assistant"] };
      result.content.push(block);
    }
  }
  return result;
}

function toBlock(part: Part, revision: string): ContentBlock {
  if (part.type !== "file") return { type: "text", text: part.type === "text" ? part.text : JSON.stringify(part.data) };
  const { name = "file", mediaType: mimeType, base64, url } = part;
  if (base64 === undefined) {
    return revision >= SINCE.links ? { type: "resource_link", uri: url, name, mimeType } : { type: "text", text: url };
  }
  if (mimeType?.startsWith("image/")) return { type: "image", data: base64, mimeType };
  if (mimeType?.startsWith("audio/") && revision >= SINCE.audio) return { type: "audio", data: base64, mimeType };
  const uri = `attachment:///${encodeURIComponent(name.toWellFormed())}`;
  const bytes = mimeType?.startsWith("text/") ? Buffer.from(base64, "base64") : undefined;
  const body = bytes && isUtf8(bytes) ? { text: bytes.toString() } : { blob: base64 };
  return { type: "resource", resource: { uri, mimeType, ...body } };
}

/** A tool's result as parts. A file that the server marks as meant for the user becomes an artifact. */
export function fromToolResult({ content = [], structuredContent }: CallToolResult): Output {
  const output: Output = { parts: [], artifacts: [] };
  const [only, ...others] = content.filter((block) => block.type === "text");
  // Servers repeat structured content as text for older clients. It counts once, and `Result.text` gives it back.
  const repeats =
    structuredContent !== undefined && others.length === 0 && only?.text === JSON.stringify(structuredContent);
  for (const block of content) {
    if (block.type === "text") {
      if (!repeats) output.parts.push({ type: "text", text: block.text });
      continue;
    }
    const part = toFile(block);
    if (!block.annotations?.audience?.includes("user")) output.parts.push(part);
    else output.artifacts.push({ id: `a${output.artifacts.length + 1}`, name: part.name, parts: [part] });
  }
  if (structuredContent !== undefined) output.parts.push({ type: "data", data: structuredContent as Json });
  return output;
}

function toFile(block: Exclude<ContentBlock, { type: "text" }>): FilePart {
  if (block.type === "resource_link")
    return { type: "file", name: block.name, mediaType: block.mimeType, url: block.uri };
  if (block.type !== "resource") return { type: "file", mediaType: block.mimeType, base64: block.data };
  const { resource } = block;
  const name = unescapeQuery(resource.uri.replace(/[?#].*/s, "").replace(/.*\//s, "")) || undefined;
  if ("blob" in resource) return { type: "file", name, mediaType: resource.mimeType, base64: resource.blob };
  return file({ name, mediaType: resource.mimeType ?? "text/plain", content: resource.text });
}
