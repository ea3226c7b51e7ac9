import type { ContentBlock, PromptCapabilities, SessionUpdate } from "@agentclientprotocol/sdk";
import { isObject } from "../../core/json.ts";
import { type Artifact, file, type Part } from "../../core/parts.ts";

export function fromBlock(block: ContentBlock): Part {
  if (block.type === "text") return { type: "text", text: block.text };
  // A link is most often to one of the editor's files, which the agent can read with a tool.
  if (block.type === "resource_link") return { type: "text", text: `[${block.name}](${block.uri})` };
  if (block.type !== "resource") return { type: "file", mediaType: block.mimeType, base64: block.data };
  const { uri, mimeType } = block.resource;
  if ("blob" in block.resource)
    return { type: "file", name: uri, uri, mediaType: mimeType ?? undefined, base64: block.resource.blob };
  return file({ name: uri, uri, mediaType: "text/plain", content: block.resource.text });
}

export function toBlock(part: Part): ContentBlock {
  if (part.type === "text") return { type: "text", text: part.text };
  if (part.type === "data")
    return { type: "text", text: `\n\`\`\`json\n${JSON.stringify(part.data, null, 2)}\n\`\`\`\n` };
  const {
    name = "file",
    mediaType: mimeType,
    base64,
    url,
    uri = `attachment:///${encodeURIComponent(name.toWellFormed())}`,
  } = part;
  if (base64 === undefined) return { type: "resource_link", name, uri: url, mimeType };
  if (mimeType?.startsWith("image/")) return { type: "image", data: base64, mimeType };
  if (mimeType?.startsWith("audio/")) return { type: "audio", data: base64, mimeType };
  const content = mimeType?.startsWith("text/") ? { text: Buffer.from(base64, "base64").toString() } : { blob: base64 };
  return { type: "resource", resource: { uri, mimeType, ...content } };
}

/** An agent may be sent only the kinds of content that it has said it takes. A file of text can always go as text. */
export function toPromptBlock(part: Part, takes: PromptCapabilities, warn: (message: string) => void): ContentBlock {
  const block = toBlock(part);
  if (block.type === "text" || block.type === "resource_link") return block;
  if (takes[block.type === "resource" ? "embeddedContext" : block.type]) return block;
  const { name = "A file", mediaType = "its type" } = part;
  if (block.type === "resource" && "text" in block.resource)
    return { type: "text", text: `[${name}]\n${block.resource.text}` };
  const notice = `${name} is left out, as the agent does not take ${mediaType}`;
  warn(notice);
  return { type: "text", text: `[${notice}]` };
}

export function said(text: string): SessionUpdate {
  return { sessionUpdate: "agent_message_chunk", content: { type: "text", text } };
}

export function updatesOf(taskId: string, { parts }: Artifact): SessionUpdate[] {
  return parts.map((part): SessionUpdate => {
    if (!part.trace || part.trace === "thought") {
      return { sessionUpdate: part.trace ? "agent_thought_chunk" : "agent_message_chunk", content: toBlock(part) };
    }
    const { id, name, args, response, items } = Object(part.type === "data" && part.data);
    if (part.trace === "plan") {
      const entries = [items ?? []]
        .flat()
        .map(({ text, status }) => ({ content: text, status, priority: "medium" as const }));
      return { sessionUpdate: "plan", entries };
    }
    const toolCallId = `${taskId}:${id}`;
    if (part.trace === "tool-call")
      return { sessionUpdate: "tool_call", toolCallId, title: name, name, status: "in_progress", rawInput: args };
    const status = isObject(response) && "error" in response ? "failed" : "completed";
    return { sessionUpdate: "tool_call_update", toolCallId, status, rawOutput: response };
  });
}
