import { isObject } from "../../core/json.ts";
import { checkOptions, ensure } from "../../core/options.ts";
import type { Schema } from "../../core/schema.ts";
import type { Instruction, Kit } from "../../engine/definitions.ts";
import type { Around, CallMiddleware } from "../../engine/middleware.ts";
import type { Model, ModelReply, ModelRequest, ModelSettings } from "../../models/model.ts";
import { modelLoader } from "../../models/providers.ts";
import { checkInstruction } from "../instruction.ts";

export interface Middleware extends CallMiddleware {
  /** In place of a reply it may give text. */
  model?: Around<ModelRequest, ModelReply, string>;
  /** Lets text stream to callers before `model` has seen the reply. */
  stream?: boolean;
}

const LIMITS = {
  /** Model calls in one turn. */
  maxSteps: 50,
  /** Tokens in and out, in one turn. */
  maxTokens: 5_000_000,
  /** Milliseconds that one turn may wait for its model. */
  maxTime: 1_800_000,
  /** Milliseconds that the model may send nothing. */
  timeout: 300_000,
  /** Further tries of each model, after a failure that may pass. */
  retries: 4,
  /** Tools that a request lists. Any more are loaded through search. */
  maxTools: 64,
  /** Characters of a tool's result that the model gets at once. */
  maxResult: 40_000,
  /** Tokens of conversation, beyond which its older part is summarised. */
  compactAt: 100_000,
};

export interface ModelOptions extends Partial<typeof LIMITS> {
  /** An AI SDK language model, `"provider/name"`, or `"caller"` for that of the MCP client. A list is a fallback order. */
  model: Model | string | readonly (Model | string)[];
  instruction?: Instruction;
  settings?: ModelSettings;
  /** The agent answers with data that fits this. */
  output?: Schema;
  /** The agents that the model may hand the conversation to. */
  handoffs?: Kit["agents"];
  /** Whether the model is given images. The default depends on its API. */
  vision?: boolean;
}

export const MODEL_KEYS = ["model", "instruction", "settings", "output", "handoffs", "vision", ...Object.keys(LIMITS)];

const SETTINGS = [
  "maxOutputTokens",
  "temperature",
  "topP",
  "topK",
  "presencePenalty",
  "frequencyPenalty",
  "stopSequences",
  "seed",
  "reasoning",
  "headers",
  "providerOptions",
];

export type Source = "caller" | (() => Model | Promise<Model>);

/** The options, checked and with their defaults. */
export type Loop = Omit<ModelOptions, keyof typeof LIMITS> &
  typeof LIMITS &
  Pick<Kit, "tools" | "share"> & { sources: Source[]; handoffs: Kit["agents"]; middleware: readonly Middleware[] };

export function toLoop(what: string, options: ModelOptions & Pick<Loop, "tools" | "share" | "middleware">): Loop {
  const { model, instruction, settings = {}, output, handoffs = [] } = options;
  const sources = [model].flat().map((one): Source => (one === "caller" ? one : modelLoader(one)));
  ensure(sources.length > 0, `${what} needs at least one model`);
  checkInstruction(what, instruction);
  checkOptions(`${what}: "settings"`, settings, SETTINGS);
  ensure(
    output === undefined || isObject(output) || "~standard" in Object(output),
    `${what}: "output" must be a schema`,
  );
  const limits = Object.entries(LIMITS).map(([key, usual]) => {
    const value = options[key as keyof typeof LIMITS] ?? usual;
    const least = key === "retries" ? 0 : 1;
    const whole = Number.isInteger(value) || (value === Infinity && key !== "retries");
    ensure(whole && value >= least, `${what}: "${key}" must be a whole number, at least ${least}`);
    return [key, value];
  });
  return { ...options, ...(Object.fromEntries(limits) as typeof LIMITS), sources, handoffs };
}
