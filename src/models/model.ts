import type { ToolInfo } from "../core/context.ts";
import type { Json, JsonObject } from "../core/json.ts";
import type { Part } from "../core/parts.ts";

/** An AI SDK language model. Only what both specification versions share is named here. */
export interface Model {
  readonly specificationVersion: "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ stream: unknown }>;
}

// A reply is what the journal keeps of a model call, so these three types are part of the store's format.

/** `metadata` is the provider's own, such as a signature, and goes back to that provider unchanged. */
export type ReplyText = { type: "text" | "reasoning"; text: string; metadata?: JsonObject };

export type ToolCall = {
  type: "tool-call";
  id: string;
  name: string;
  args: Json;
  /** Why the call cannot be made at all. */
  problem?: string;
  metadata?: JsonObject;
};

export type ModelReply = {
  provider: string;
  content: (ReplyText | ToolCall)[];
  /** It stopped at its limit on output. */
  cutShort?: true;
  usage?: { input?: number; output?: number };
};

export type ToolOutcome = { call: ToolCall } & ({ parts: Part[] } | { error: string });

export type ModelMessage =
  | { role: "user"; parts: Part[] }
  | { role: "assistant"; reply: ModelReply }
  | { role: "tool"; outcomes: ToolOutcome[] };

export interface ModelRequest {
  system?: string;
  messages: ModelMessage[];
  tools: ToolInfo[];
  signal: AbortSignal;
  /** More of the AI SDK's call options. */
  settings?: object;
}
