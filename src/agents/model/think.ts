import type { Context } from "../../core/context.ts";
import { messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { checkJson } from "../../core/schema.ts";
import { Stop } from "../../core/stop.ts";
import { StepContext } from "../../engine/context.ts";
import { isVisibleTo } from "../../engine/pages.ts";
import { wasTooLong } from "../../models/fallback.ts";
import { callsIn, type ModelReply, type ModelRequest, type ToolCall, textIn } from "../../models/model.ts";
import { type Asking, askModel } from "./ask-model.ts";
import { compact } from "./compaction.ts";
import { answerFromText } from "./final-answer.ts";
import type { Loop } from "./options.ts";
import { offer } from "./tool-search.ts";
import type { Transcript } from "./transcript.ts";
import type { Move, OwnTool } from "./turn.ts";

/** How often a conversation that the model finds too long is halved. */
const MOST_HALVINGS = 5;
const CUT_SHORT = `The model's reply is incomplete, as it reached its limit on output. Raise "maxOutputTokens" in "settings".`;

export interface Thinking {
  loop: Loop;
  system: string;
  transcript: Transcript;
  /** Those that do not depend on the conversation. */
  ownTools: OwnTool[];
  /** What is left of `maxTime`. */
  time: number;
}

export function outOfTime({ maxTime }: Loop): Error {
  return new Error(`The agent reached its limit of ${maxTime} ms of waiting for its model. Raise "maxTime".`);
}

/** The body of a model step. */
export async function think(ctx: Context, thinking: Thinking): Promise<Move> {
  const { loop, system, transcript, time } = thinking;
  const all = (await ctx.tools()).filter((tool) => isVisibleTo("model", tool));
  const { listed, search } = offer(all, loop, transcript.loaded);
  const own = [...thinking.ownTools, ...search, ...transcript.results.tools];
  const clash = own.find(({ name }) => all.some((tool) => tool.name === name));
  if (clash) throw new Error(`The agent has a tool named "${clash.name}", which is the name of one of the loop's own`);
  const request = { system, tools: [...own, ...listed], unlisted: all, settings: loop.settings };

  const [began, signal, above] = [Date.now(), new Stop(), StepContext.stopOf(ctx)];
  const stop = () => signal.abort(above.aborted ? above.reason : outOfTime(loop));
  const timer = setTimeout(stop, Math.min(time, 2 ** 31 - 1));
  above.addEventListener("abort", stop);
  let tokens = 0;
  function onReply({ usage = {} }: ModelReply): void {
    tokens += (usage.input ?? 0) + (usage.output ?? 0);
    ctx.usage(usage);
  }
  const streams = !loop.output && loop.middleware.every(({ model, stream }) => !model || stream);
  const { write } = ctx;
  const onText = streams
    ? (text: string, replace?: boolean) => write(text, { draft: text !== "", replace })
    : undefined;
  try {
    above.throwIfAborted();
    const move = await askWithinLimit(thinking, request, { ctx, signal, onText, onReply });
    if (move.cutShort) throw new Error(CUT_SHORT);
    move.spent = { tokens, ms: Date.now() - began };
    await finish(ctx, loop, move, own);
    return move;
  } catch (error) {
    throw signal.reason ?? error;
  } finally {
    clearTimeout(timer);
    above.removeEventListener("abort", stop);
  }
}

/** Compacts the conversation if it is past `compactAt`, or if the model says that it is too long. */
async function askWithinLimit(
  thinking: Thinking,
  request: Omit<ModelRequest, "messages">,
  asking: Asking,
): Promise<Move> {
  const { loop, transcript } = thinking;
  const { size } = transcript;
  const summarise = (one: ModelRequest) =>
    askModel(
      loop,
      { ...one, settings: { ...loop.settings, maxOutputTokens: undefined } },
      { ...asking, onText: undefined },
    );
  for (let budget = loop.compactAt, halvings = 0; ; halvings++) {
    try {
      const compacted = size > budget ? await compact(transcript.messages, budget, summarise) : undefined;
      const messages = compacted ? transcript.compacted(compacted) : transcript.messages;
      return Object.assign(await askModel(loop, { messages, ...request }, asking), { compacted });
    } catch (error) {
      if (!wasTooLong(error) || transcript.messages.length === 1 || halvings === MOST_HALVINGS) throw error;
      budget = Math.min(budget, size) / 2;
      // Most of the prompt is then the instruction, the tools or the request.
      if (budget < 256) throw error;
    }
  }
}

/** Runs the loop's own tools, and makes the task's text what the move says. */
async function finish(ctx: Context, { output }: Loop, move: Move, own: OwnTool[]): Promise<void> {
  const calls = callsIn(move);
  for (const call of calls) {
    const tool = own.find(({ name }) => name === call.name);
    if (tool && !call.problem) await runOwn(tool, call, move);
  }
  if (output && calls.length === 0) await answerFromText(output, move);
  const text = output || move.transfer ? "" : textIn(move);
  // A last word that is empty still replaces what came before it.
  if (!output && (text || move.transfer || calls.length === 0)) ctx.write(text, { draft: true, replace: true });
}

async function runOwn(tool: OwnTool, call: ToolCall, move: Move): Promise<void> {
  try {
    const { problem } = tool.checks ? { problem: undefined } : checkJson(tool.inputSchema, call.args);
    if (problem !== undefined) throw new Error(`Invalid arguments for ${tool.name}: ${problem}`);
    call.result = await tool.run(call.args as JsonObject, move);
  } catch (error) {
    call.problem = messageOf(error);
  }
}
