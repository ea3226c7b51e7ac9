import type {
  LanguageModelV3StreamPart,
  LanguageModelV3ToolCall,
  LanguageModelV4FinishReason,
  LanguageModelV4StreamPart,
} from "@ai-sdk/provider";
import { messageOf } from "../core/errors.ts";
import { copyJson, isObject, type JsonObject } from "../core/json.ts";
import type { FilePart } from "../core/parts.ts";
import { noop } from "../core/promises.ts";
import type { Signal } from "../core/stop.ts";
import { BrokenReplyError, TooLongError } from "./failures.ts";
import type { Model, ModelReply, ReplyText, ToolCall } from "./model.ts";

type StreamPart = LanguageModelV3StreamPart | LanguageModelV4StreamPart;

const METADATA = "The provider's metadata";
const ENDED_EARLY = "the stream ended before the reply did";
/** What some chat-completions servers say for "stop". Any other reason that the AI SDK does not know is a failure. */
const PROPER_END = /^(eos|eos_token|end_turn|stop|stop_sequence|completed?|finished|tool_use)$/i;

/** Gathers a stream into a reply, in the order of its parts. Throws unless it ends properly. */
export async function readReply(
  model: Model,
  stream: ReadableStream<StreamPart>,
  { signal, onPart, onText }: { signal: Signal; onPart(): void; onText(text: string): void },
): Promise<ModelReply> {
  const content: ModelReply["content"] = [];
  const files: FilePart[] = [];
  const open = { text: new Map<string, ReplyText>(), reasoning: new Map<string, ReplyText>() };
  function block(type: ReplyText["type"], part: { id: string; providerMetadata?: unknown }): ReplyText {
    let found = open[type].get(part.id);
    if (!found) {
      found = { type, text: "" };
      open[type].set(part.id, found);
      content.push(found);
    }
    if (part.providerMetadata) found.metadata = copyJson(part.providerMetadata as JsonObject, METADATA);
    return found;
  }

  const reader = stream.getReader();
  signal.addEventListener("abort", () => reader.cancel(signal.reason).catch(noop));
  let finish: ModelReply | undefined;
  try {
    signal.throwIfAborted();
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      const part = next.value;
      signal.throwIfAborted();
      onPart();
      if (part.type === "text-delta") {
        block("text", part).text += part.delta;
        if (part.delta) onText(part.delta);
      } else if (part.type === "reasoning-delta") block("reasoning", part).text += part.delta;
      else if (/^(text|reasoning)-(start|end)$/.test(part.type) && "id" in part && part.id !== undefined) {
        const type = part.type.startsWith("text") ? "text" : "reasoning";
        block(type, part as { id: string });
        if (part.type.endsWith("end")) open[type].delete(part.id);
      } else if (part.type === "tool-call" && !part.providerExecuted) content.push(toCall(part));
      else if (part.type === "file") files.push(toFile(part));
      else if (part.type === "error") throw part.error;
      else if (part.type === "finish") {
        ensureWhole(part.finishReason);
        const { inputTokens, outputTokens } = part.usage ?? {};
        const usage = { input: inputTokens?.total, output: outputTokens?.total, cached: inputTokens?.cacheRead };
        finish = { provider: model.provider, content, usage };
        if (part.finishReason.unified === "length") finish.cutShort = true;
      }
    }
  } catch (error) {
    reader.cancel().catch(noop);
    throw error;
  }
  if (!finish) throw new BrokenReplyError(ENDED_EARLY);
  if (files.length > 0) finish.files = files;
  finish.content = content.filter((part) => part.type === "tool-call" || part.text !== "" || part.metadata);
  return finish;
}

/** A provider's package ends a stream with a "finish" of its own if the provider sent none. */
function ensureWhole({ unified, raw }: LanguageModelV4FinishReason): void {
  if (unified === "content-filter")
    throw new Error(`the reply is incomplete, as a content filter stopped it${raw ? ` (${raw})` : ""}`);
  if (raw === "model_context_window_exceeded") throw new TooLongError("the reply does not fit its context window");
  // Tools that Anthropic runs itself have had their effects, so another try would repeat them.
  if (raw === "pause_turn") throw new Error(`the reply is incomplete (${raw})`);
  if (unified === "stop" || unified === "tool-calls" || unified === "length") return;
  if (unified === "other" && PROPER_END.test(raw ?? "")) return;
  throw new BrokenReplyError(raw ? `the reply is incomplete (${raw})` : ENDED_EARLY);
}

function toFile({ mediaType, data }: Extract<StreamPart, { type: "file" }>): FilePart {
  const tagged = typeof data === "string" || data instanceof Uint8Array ? ({ type: "data", data } as const) : data;
  if (tagged.type === "url") return { type: "file", mediaType, url: tagged.url.toString() };
  const base64 = typeof tagged.data === "string" ? tagged.data : Buffer.from(tagged.data).toString("base64");
  return { type: "file", mediaType, base64 };
}

const wellFormed = (_: string, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value);

function toCall({ toolCallId: id, toolName: name, input, providerMetadata }: LanguageModelV3ToolCall): ToolCall {
  const call: ToolCall = {
    type: "tool-call",
    id,
    name,
    args: {},
    metadata: copyJson(providerMetadata as JsonObject, METADATA),
  };
  try {
    // The arguments go back to the provider, which refuses half a character even from its own model.
    const args: unknown = copyJson(JSON.parse(input.trim() || "{}", /\\ud/i.test(input) ? wellFormed : undefined));
    if (isObject(args)) call.args = args as JsonObject;
    else call.problem = "The arguments must be a JSON object";
  } catch (error) {
    call.problem = `The arguments are not valid JSON: ${messageOf(error)}`;
  }
  return call;
}
