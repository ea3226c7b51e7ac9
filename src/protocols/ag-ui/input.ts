import type { ContentPart, ResumeEntry, RunAgentInput, Message as WireMessage } from "@ag-ui/core";
import { RunAgentInputSchema } from "@ag-ui/core/schemas";
import { withHistory } from "../../core/history.ts";
import { digest } from "../../core/ids.ts";
import { canonicalJson, isObject, type JsonObject } from "../../core/json.ts";
import { ensure } from "../../core/options.ts";
import type { Message, Part } from "../../core/parts.ts";
import { describeIssues } from "../../core/schema.ts";
import { surfacePart } from "../../core/surfaces.ts";

// From a run's input to our types.

export type Input = RunAgentInput & { resume?: ResumeEntry[] };

const ROLES = ["developer", "system", "assistant", "user", "tool", "activity", "reasoning"];
const PART_TYPES = ["text", "image", "audio", "video", "document"];

/** Leaves out what the protocol says must not fail a run: what a later version added, and files that only a provider has. */
function usable(messages: unknown[], warn: (message: string) => void): unknown[] {
  const dropped = new Set<string>();
  const drop = (what: string) => !dropped.add(what);
  const knows = (names: string[], name: unknown) =>
    typeof name !== "string" || names.includes(name) || drop(JSON.stringify(name.slice(0, 40)));
  const canUse = ({ type, source }: { type?: unknown; source?: { type?: unknown } }) =>
    knows(PART_TYPES, type) && (source?.type !== "file" || drop("a provider's handle"));
  const kept = messages.flatMap((message) => {
    if (!isObject(message)) return [message];
    if (!knows(ROLES, message.role)) return [];
    if (!Array.isArray(message.content)) return message;
    const content = message.content.filter((part) => canUse(Object(part)));
    return { ...message, content: content.length > 0 ? content : "" };
  });
  if (dropped.size > 0) warn(`An AG-UI run goes on without: ${[...dropped].slice(0, 10).join(", ")}`);
  return kept;
}

export function parseInput(json: unknown, warn: (message: string) => void): Input {
  ensure(json !== undefined, "The request is not JSON");
  const { messages } = Object(json);
  const given = Array.isArray(messages) ? { ...json, messages: usable(messages, warn) } : json;
  const { data, error } = RunAgentInputSchema.safeParse(given);
  ensure(data, `The request is not an AG-UI run: ${describeIssues(error?.issues ?? [])}`);
  ensure(data.threadId !== "", "The threadId is empty");
  return data as Input;
}

export function partsIn(content: string | ContentPart[]): Part[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content.map(toPart);
}

function toPart(part: ContentPart): Part {
  if (part.type === "text") return { type: "text", text: part.text };
  const { type, value, mimeType: mediaType } = part.source;
  const name = typeof part.metadata?.filename === "string" ? part.metadata.filename : undefined;
  if (type === "url") return { type: "file", name, mediaType, url: value };
  return { type: "file", name, mediaType, base64: Buffer.from(value, "base64").toString("base64") };
}

/** What a person did on an A2UI surface. Its time tells a second press from the first one sent again. */
export function actionIn({ forwardedProps, runId }: Input): { id: string; part: Part } | undefined {
  const action = forwardedProps?.a2uiAction?.userAction;
  if (!isObject(action)) return undefined;
  const id = `action:${action.timestamp ? digest(canonicalJson(action)) : runId}`;
  return { id, part: surfacePart([{ version: "1.0", action }]) };
}

/** `earlier` is a history that this server has not seen. */
export function toMessage(input: Input, id: string, parts: Part[], earlier: WireMessage[]): Message {
  const { tools, context, forwardedProps } = input;
  const history = earlier.flatMap((message): Message | [] =>
    (message.role === "user" || message.role === "assistant") && message.content
      ? { id: message.id, role: message.role === "user" ? "user" : "agent", parts: partsIn(message.content) }
      : [],
  );
  const { a2uiAction: _, ...metadata } = (isObject(forwardedProps) ? forwardedProps : {}) as JsonObject;
  const offered = new Map(tools.map((tool) => [tool.name, tool])).values().map(({ name, description, parameters }) => {
    return { name, description, inputSchema: { type: "object", ...(isObject(parameters) && parameters) } };
  });
  return {
    id,
    role: "user",
    parts: withHistory(parts, history),
    metadata: Object.keys(metadata).length > 0 ? metadata : undefined,
    tools: tools.length > 0 ? offered.toArray() : undefined,
    context:
      context.length > 0
        ? context.map(({ description, value }) => ({ type: "text", text: `[Context: ${description}]\n${value}` }))
        : undefined,
  };
}
