import { isUtf8 } from "node:buffer";
import { unescape as unescapeQuery } from "node:querystring";
import type { CallToolResult, ContentBlock, EmbeddedResource } from "@modelcontextprotocol/client";
import { isObject, type Json, type JsonObject } from "../../core/json.ts";
import { type Artifact, type FilePart, file, type Output, type Part } from "../../core/parts.ts";
import { REPLY_ID, RESULT_ID } from "../../core/task.ts";
import { SINCE } from "./revisions.ts";

/** A task's artifacts as a tool's result. What was made with `ctx.artifact` is marked as meant for the user too. */
export function toToolResult(artifacts: readonly Artifact[], revision: string): CallToolResult {
  const result: CallToolResult = { content: [] };
  for (const { id, parts } of artifacts) {
    for (const part of parts) {
      if (part.trace === "plan") continue;
      if (
        part.type === "data" &&
        revision >= (isObject(part.data) ? SINCE.structuredObjects : SINCE.structuredValues)
      ) {
        result.structuredContent = part.data;
        // Text that came with the data already says it, as a fronted server's does.
        if (parts.some(({ type }) => type === "text")) continue;
      }
      const block = toBlock(part, revision);
      if (id !== RESULT_ID && id !== REPLY_ID) block.annotations = { audience: ["user", "assistant"] };
      result.content.push(block);
    }
  }
  return result;
}

const TEXTUAL = /^text\/|[/+](json|xml|yaml|javascript)\b/;

export type ResourceContents = EmbeddedResource["resource"];

/** A part as the contents of a resource. `uri` and `mediaType` are for a part that has none of its own. */
export function toContents(part: Part, uri: string, mediaType?: string): ResourceContents {
  const mimeType = part.mediaType ?? mediaType;
  const _meta = isObject(part.metadata?._meta) ? part.metadata._meta : undefined;
  if (part.type === "text") return { uri, mimeType: mimeType ?? "text/plain", text: part.text, _meta };
  if (part.type === "data") return { uri, mimeType: mimeType ?? "application/json", text: JSON.stringify(part.data) };
  if (part.base64 === undefined) return { uri: part.uri ?? uri, mimeType: "text/uri-list", text: part.url };
  const bytes = TEXTUAL.test(mimeType ?? "") ? Buffer.from(part.base64, "base64") : undefined;
  return {
    uri: part.uri ?? uri,
    mimeType,
    _meta,
    ...(bytes && isUtf8(bytes) ? { text: bytes.toString() } : { blob: part.base64 }),
  };
}

export function toBlock(part: Part, revision: string): ContentBlock {
  if (part.type !== "file") return { type: "text", text: part.type === "text" ? part.text : JSON.stringify(part.data) };
  const { name = "file", description, mediaType: mimeType, base64, url, uri } = part;
  if (base64 === undefined) {
    return revision >= SINCE.links
      ? { type: "resource_link", uri: url, name, description, mimeType }
      : { type: "text", text: url };
  }
  if (!uri && mimeType?.startsWith("image/")) return { type: "image", data: base64, mimeType };
  if (!uri && mimeType?.startsWith("audio/") && revision >= SINCE.audio)
    return { type: "audio", data: base64, mimeType };
  return { type: "resource", resource: toContents(part, `attachment:///${encodeURIComponent(name.toWellFormed())}`) };
}

/** A tool's result as parts. A file that the server marks as meant for the user becomes an artifact. */
export function fromToolResult({ content = [], structuredContent }: CallToolResult): Output {
  const output: Output = { parts: [], artifacts: [] };
  const [only, ...others] = content.filter((block) => block.type === "text");
  // Servers repeat structured content as text for older clients. It counts once, and `Result.text` gives it back.
  const repeats =
    structuredContent !== undefined && others.length === 0 && only?.text === JSON.stringify(structuredContent);
  for (const block of content) {
    if (block.type === "text" && repeats) continue;
    const part = fromBlock(block);
    const { annotations, _meta } = block;
    if (annotations || _meta) part.metadata = { annotations, _meta } as JsonObject;
    if (block.type === "text" || !annotations?.audience?.includes("user")) output.parts.push(part);
    else output.artifacts.push({ id: `a${output.artifacts.length + 1}`, name: part.name, parts: [part] });
  }
  // Beside other content, `null` is how many servers write that there is none.
  if (structuredContent !== undefined && (structuredContent !== null || repeats || content.length === 0))
    output.parts.push({ type: "data", data: structuredContent as Json });
  return output;
}

export function fromBlock(block: ContentBlock): Part {
  if (block.type === "text") return { type: "text", text: block.text };
  if (block.type === "resource") return fromContents(block.resource);
  if (block.type !== "resource_link") return { type: "file", mediaType: block.mimeType, base64: block.data };
  return { type: "file", name: block.name, description: block.description, mediaType: block.mimeType, url: block.uri };
}

export function fromContents(contents: ResourceContents): FilePart {
  const name = unescapeQuery(contents.uri.replace(/[?#].*/s, "").replace(/.*\//s, "")) || undefined;
  // The address that `toBlock` makes up says nothing but the name.
  const uri = contents.uri.startsWith("attachment:") ? undefined : contents.uri;
  const { mimeType: mediaType, _meta } = contents;
  const part: FilePart =
    "blob" in contents
      ? { type: "file", name, uri, mediaType, base64: contents.blob }
      : file({ name, uri, mediaType: mediaType ?? "text/plain", content: contents.text });
  return _meta ? { ...part, metadata: { _meta } as JsonObject } : part;
}
