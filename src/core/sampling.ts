import type { ToolInfo } from "./context.ts";
import { copyJson, type Json, type JsonObject } from "./json.ts";
import { type Part, textOf } from "./parts.ts";

// What a task can borrow from the program that called it. These are kept in the journal, so are part of its format.

/** `"sample-tools"`: its model can also be given tools. */
export type Offer = "sample" | "sample-tools" | "roots";

export type SampleContent =
  | Part
  | { type: "tool-call"; id: string; name: string; args: Json }
  | { type: "tool-result"; id: string; parts: Part[]; isError?: boolean };

export interface SampleMessage {
  role: "user" | "assistant";
  content: SampleContent[];
}

export interface SampleRequest {
  messages: SampleMessage[];
  maxTokens: number;
  system?: string;
  temperature?: number;
  stopSequences?: string[];
  /** Hints on which model to use, in MCP's form. */
  modelPreferences?: JsonObject;
  tools?: ToolInfo[];
  toolChoice?: "auto" | "required" | "none";
}

export interface SampleReply {
  content: SampleContent[];
  model: string;
  /** `"endTurn"`, `"stopSequence"`, `"maxTokens"`, `"toolUse"`, or a reason of the model's own. */
  stopReason?: string;
}

export interface Root {
  uri: string;
  name?: string;
}

export type SampleOptions = Partial<Omit<SampleRequest, "messages">> &
  (
    | { prompt: string; messages?: undefined }
    | { messages: { role: SampleMessage["role"]; content: string | SampleContent | SampleContent[] }[] }
  );

const DEFAULT_MAX_TOKENS = 4096;

export function toSampleRequest(input: string | SampleOptions): SampleRequest {
  const { prompt, messages, tools, ...rest } = (
    typeof input === "string" ? { prompt: input } : input
  ) as SampleOptions & {
    prompt?: string;
  };
  if (!messages && typeof prompt !== "string") throw new TypeError("ctx.sample needs a prompt or messages");
  const all = (messages ?? [{ role: "user" as const, content: prompt as string }]).map(({ role, content }) => ({
    role,
    content: typeof content === "string" ? [{ type: "text" as const, text: content }] : [content].flat(),
  }));
  const offered = tools?.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
  const maxTokens = rest.maxTokens ?? DEFAULT_MAX_TOKENS;
  return copyJson({ ...rest, maxTokens, messages: all, tools: offered?.length ? offered : undefined }, "The request");
}

export function partsIn(content: readonly SampleContent[]): Part[] {
  return content.filter((item) => item.type !== "tool-call" && item.type !== "tool-result");
}

export function sampledText({ content }: SampleReply): string {
  return textOf(partsIn(content));
}
