import type { LanguageModelV3, LanguageModelV3ToolCall } from "@ai-sdk/provider";
import { messageOf } from "../core/errors.ts";
import { copyJson, isObject, type JsonObject } from "../core/json.ts";
import { noop } from "../core/promises.ts";
import type { Model, ModelReply, ModelRequest, ReplyText, ToolCall } from "./model.ts";
import { toPrompt } from "./prompt.ts";

const CUT_SHORT: Record<string, string> = {
  "content-filter": "its provider's content filter stopped it",
  error: "its provider reported an error",
};

/** Makes one streaming call, and gives the whole reply once it has ended properly. */
export async function callModel(
  model: Model,
  request: ModelRequest,
  onText: (text: string) => void,
): Promise<ModelReply> {
  try {
    return await stream(model, request, onText);
  } catch (cause) {
    throw new Error(`Model ${model.provider}/${model.modelId} failed: ${messageOf(cause)}`, { cause });
  }
}

async function stream(model: Model, request: ModelRequest, onText: (text: string) => void): Promise<ModelReply> {
  const tools = request.tools.map(({ name, description, inputSchema }) => ({
    type: "function" as const,
    name,
    description,
    inputSchema,
  }));
  const response = await (model as unknown as LanguageModelV3).doStream({
    ...request.settings,
    prompt: toPrompt(model, request),
    tools: tools.length > 0 ? tools : undefined,
    abortSignal: request.signal,
  });

  const content: ModelReply["content"] = [];
  const open = { text: new Map<string, ReplyText>(), reasoning: new Map<string, ReplyText>() };
  function block(type: ReplyText["type"], part: { id: string; providerMetadata?: unknown }): ReplyText {
    let found = open[type].get(part.id);
    if (!found) {
      found = { type, text: "" };
      open[type].set(part.id, found);
      content.push(found);
    }
    if (part.providerMetadata) found.metadata = part.providerMetadata as JsonObject;
    return found;
  }

  const reader = response.stream.getReader();
  let finish: ModelReply | undefined;
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      const part = next.value;
      if (part.type === "text-delta") {
        block("text", part).text += part.delta;
        if (part.delta) onText(part.delta);
      } else if (part.type === "reasoning-delta") block("reasoning", part).text += part.delta;
      else if (/^(text|reasoning)-(start|end)$/.test(part.type) && "id" in part && part.id !== undefined) {
        const type = part.type.startsWith("text") ? "text" : "reasoning";
        block(type, { ...part, id: part.id });
        if (part.type.endsWith("end")) open[type].delete(part.id);
      } else if (part.type === "tool-call" && !part.providerExecuted) content.push(toCall(part));
      else if (part.type === "error") throw part.error;
      else if (part.type === "finish") {
        const why = CUT_SHORT[part.finishReason.unified];
        if (why) throw new Error(`the reply is incomplete, as ${why}`);
        const usage = { input: part.usage?.inputTokens?.total, output: part.usage?.outputTokens?.total };
        finish = { provider: model.provider, content, usage };
        if (part.finishReason.unified === "length") finish.cutShort = true;
      }
    }
  } catch (error) {
    reader.cancel().catch(noop);
    throw error;
  }
  if (!finish) throw new Error("the stream ended before the reply did");
  finish.content = content.filter((part) => part.type === "tool-call" || part.text !== "" || part.metadata);
  return finish;
}

function toCall({ toolCallId: id, toolName: name, input, providerMetadata }: LanguageModelV3ToolCall): ToolCall {
  const call: ToolCall = { type: "tool-call", id, name, args: {}, metadata: providerMetadata as JsonObject };
  try {
    const args: unknown = copyJson(JSON.parse(input.trim() || "{}"));
    if (isObject(args)) call.args = args as JsonObject;
    else call.problem = "The arguments must be a JSON object";
  } catch (error) {
    call.problem = `The arguments are not valid JSON: ${messageOf(error)}`;
  }
  return call;
}
