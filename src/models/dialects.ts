import type { LanguageModelV3Message } from "@ai-sdk/provider";
import type { Json, JsonObject } from "../core/json.ts";
import { fromGemini, geminiSchema } from "./gemini-schema.ts";
import type { Model, ModelReply } from "./model.ts";
import { ensureAllWasRead } from "./ollama.ts";
import type { Portable } from "./portable-schema.ts";

/** How one provider's API differs from the rest. */
export interface Dialect {
  /** The names that a tool's parameters may have. */
  parameter?: RegExp;
  schema?: { restrict(schema: Portable): Portable; read(args: Json, schema: Portable): Json };
  /** The files that it takes in a user's message. */
  files: RegExp;
  /** Set where the API would otherwise make each optional parameter a required one. */
  strict?: false;
  /** Defaults for the AI SDK's `providerOptions`. */
  options?: Record<string, JsonObject>;
  /** Throws at a reply that the API gives as a good one, and is not. */
  check?(prompt: LanguageModelV3Message[], reply: ModelReply): void;
}

export const COMMON: Dialect = { files: /^(image\/(png|jpeg|webp|gif)|application\/pdf)$/ };

const ANTHROPIC: Dialect = { ...COMMON, parameter: /^[\w.-]{1,64}$/ };

// Pings are all that a model sends while it reasons unseen.
const MESSAGES: Dialect = {
  ...ANTHROPIC,
  options: { anthropic: { cacheControl: { type: "ephemeral" }, includePings: true } },
};

const GEMINI: Dialect = {
  parameter: /^[A-Za-z_]\w{0,63}$/,
  schema: { restrict: geminiSchema, read: fromGemini },
  files: /^(image\/(png|jpeg|webp|heic|heif)|application\/pdf|(audio|video)\/.+)$/,
};

// Reasoning then comes back encrypted and is journaled, so a conversation does not depend on what OpenAI keeps.
const RESPONSES: Dialect = { ...COMMON, strict: false, options: { openai: { store: false } } };

const OLLAMA: Dialect = { files: /^image\/(png|jpeg|webp)$/, check: ensureAllWasRead };

export function dialectOf({ provider, modelId }: Model): Dialect {
  if (provider === "ollama.chat") return OLLAMA;
  if (provider === "anthropic.messages") return MESSAGES;
  if (provider.includes("anthropic") || modelId.includes("claude")) return ANTHROPIC;
  if (provider.startsWith("google.")) return GEMINI;
  return provider.endsWith(".responses") ? RESPONSES : COMMON;
}
