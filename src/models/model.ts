import type { ToolInfo } from "../core/context.ts";
import type { Json, JsonObject } from "../core/json.ts";
import type { FilePart, Part } from "../core/parts.ts";

/** An AI SDK language model. Only what both specification versions share is named here. */
export interface Model {
  readonly specificationVersion: "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ stream: unknown }>;
}

// A reply is what the journal keeps of a model call, so these types are part of the store's format.

/** `metadata` is the provider's own, such as a signature, and goes back to that provider unchanged. */
export type ReplyText = { type: "text" | "reasoning"; text: string; metadata?: JsonObject };

export type ToolCall = {
  type: "tool-call";
  id: string;
  name: string;
  args: Json;
  /** The arguments as the model wrote them, where its provider was shown another schema. */
  written?: Json;
  /** What the loop's own tool gave. Such a call takes no step. */
  result?: string;
  /** Why the call cannot be made at all. */
  problem?: string;
  metadata?: JsonObject;
};

export type Omission = "reasoning" | "files";

export type ModelReply = {
  provider: string;
  content: (ReplyText | ToolCall)[];
  /** What the model made beside its text, such as images. */
  files?: FilePart[];
  /** What had to be left out of the earlier messages before the provider took them. */
  omitted?: Omission[];
  /** It stopped at its limit on output. */
  cutShort?: true;
  usage?: { input?: number; output?: number; cached?: number };
};

export type ToolOutcome = { call: ToolCall; untrusted?: boolean } & ({ parts: Part[] } | { error: string });

export type ModelMessage =
  | { role: "user"; parts: Part[] }
  | { role: "assistant"; reply: ModelReply }
  | { role: "tool"; outcomes: ToolOutcome[] };

/** The AI SDK's call options. */
export interface ModelSettings {
  maxOutputTokens?: number;
  temperature?: number;
  topP?: number;
  topK?: number;
  presencePenalty?: number;
  frequencyPenalty?: number;
  stopSequences?: string[];
  seed?: number;
  /** How much the model reasons. Only models of specification V4 read it. */
  reasoning?: "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";
  toolChoice?: { type: "auto" | "none" | "required" };
  headers?: Record<string, string>;
  /** By provider, such as `{ anthropic: { thinking: { type: "adaptive" } } }`. */
  providerOptions?: Record<string, JsonObject>;
}

export interface ModelRequest {
  system?: string;
  messages: ModelMessage[];
  tools: ToolInfo[];
  /** Tools that the model is not shown, but may call if it knows their names. */
  unlisted?: ToolInfo[];
  settings?: ModelSettings;
  /** Whether the model is given images. The default depends on its API. */
  vision?: boolean;
}

export function callsIn(reply: ModelReply): ToolCall[] {
  return reply.content.filter((part) => part.type === "tool-call");
}

export function textIn(reply: ModelReply, type: ReplyText["type"] = "text"): string {
  return reply.content.map((part) => (part.type === type ? part.text : "")).join("");
}
