import type { Context } from "../../core/context.ts";
import { messageOf } from "../../core/errors.ts";
import { type Part, type Result, withoutTraces } from "../../core/parts.ts";
import { StepContext } from "../../engine/context.ts";
import { callsIn, type ToolCall, type ToolOutcome } from "../../models/model.ts";
import { instructionOf } from "../instruction.ts";
import { passOn } from "../pass-on.ts";
import { FINAL_ANSWER_GUIDE, finalAnswer } from "./final-answer.ts";
import { giverOf, HAND_BACK, Holding, type Target, transferTool } from "./handoffs.ts";
import type { Loop } from "./options.ts";
import { outOfTime, think } from "./think.ts";
import { tracesOfOutcomes, tracesOfReply } from "./traces.ts";
import { settledAlready, Transcript } from "./transcript.ts";
import { MODEL_STEP, type Move } from "./turn.ts";

/** An agent's function: call the model, run the tools that it chose, and repeat until it chooses none. */
export function modelLoop(self: string, loop: Loop): (ctx: Context) => Promise<unknown> {
  const { instruction, tools, output, handoffs, maxSteps, maxTokens, share = [] } = loop;
  const answering = output ? [finalAnswer(output)] : [];
  const show = (ctx: Context, parts: () => Part[]) => {
    const traces = share.length > 0 ? parts() : [];
    if (traces.length > 0) ctx.artifact({ parts: traces });
  };

  return async (ctx) => {
    const holding = handoffs.length > 0 ? new Holding(ctx, self) : undefined;
    const holder = handoffs.find(({ name }) => name === holding?.holder);
    if (holding && holder) {
      const result = await holding.pass(holder.name as string, holder);
      if (result) return passOn(ctx, result);
      await holding.set(null);
    }

    const guide = await instructionOf(ctx, instruction, tools);
    const system = output ? `${guide}\n\n${FINAL_ANSWER_GUIDE}`.trim() : guide;
    const transcript = Transcript.after(ctx.turns, loop.maxResult);
    const { parts, context } = ctx.message;
    transcript.begin(context ? [...parts, ...context] : parts);
    const giver = giverOf(ctx.message);
    // An agent that has just handed the conversation back is not given it again.
    let open = handoffs.filter((agent) => agent !== holder);
    const spent = { tokens: 0, ms: 0 };

    for (let count = 0; count < maxSteps; count++) {
      if (spent.tokens >= maxTokens)
        throw new Error(`The agent reached its limit of ${maxTokens} tokens. Raise "maxTokens".`);
      if (spent.ms >= loop.maxTime) throw outOfTime(loop);
      async function body(ctx: Context): Promise<Move> {
        const targets = open.length > 0 ? await Promise.all(open.map((agent) => describe(ctx, agent))) : [];
        if (giver) targets.push(giver);
        const ownTools = targets.length > 0 ? [...answering, transferTool(targets)] : answering;
        return think(ctx, { loop, system, transcript, ownTools, time: loop.maxTime - spent.ms });
      }
      const move = await StepContext.eagerStep(ctx, MODEL_STEP, body);
      spent.tokens += move.spent?.tokens ?? 0;
      spent.ms += move.spent?.ms ?? 0;
      transcript.addMove(move);
      show(ctx, () => tracesOfReply(move));
      if (move.files) ctx.artifact({ parts: move.files });
      if (move.answer) return [{ type: "data", data: move.answer.value }];
      const calls = callsIn(move);
      if (calls.length === 0 && !move.correction) return undefined;

      let outcomes = await Promise.all(calls.map((call) => settledAlready(call) ?? runCall(ctx, call)));
      show(ctx, () => tracesOfOutcomes(outcomes));
      if (move.transfer) {
        const agent = open.find(({ name }) => name === move.transfer);
        if (!agent || !holding) return HAND_BACK;
        await holding.set(move.transfer);
        const result = await holding.pass(move.transfer, agent).catch(messageOf);
        if (typeof result === "object") return passOn(ctx, result);
        await holding.set(null);
        open = open.filter((other) => other !== agent);
        const error = result ?? `${move.transfer} handed the conversation back, as it cannot help with this.`;
        outcomes = outcomes.map(({ call, ...rest }) =>
          call.name === "transfer_to_agent" ? { call, error } : { call, ...rest },
        );
      }
      for (const { id, text } of transcript.addOutcomes(outcomes))
        ctx.artifact({ name: `result-${id}`, text, private: true });
    }
    throw new Error(`The agent reached its limit of ${maxSteps} model calls without an answer. Raise "maxSteps".`);
  };
}

/** A remote agent that cannot be reached is offered by its name alone. */
async function describe(ctx: Context, agent: Loop["handoffs"][number]): Promise<Target> {
  const { description } =
    agent.kind === "agent" ? agent : await StepContext.reach(ctx, agent).catch(() => ({ description: "" }));
  return { name: agent.name as string, description };
}

async function runCall(ctx: Context, call: ToolCall): Promise<ToolOutcome> {
  try {
    const result = await ctx.call(call.name, call.args, { byModel: true });
    passOnFiles(ctx, result);
    return { call, parts: withoutTraces(result.parts), untrusted: result.untrusted };
  } catch (error) {
    return { call, error: messageOf(error), untrusted: (error as { untrusted?: true }).untrusted };
  }
}

/** A model cannot repeat a file, so the files that an agent or a server made for the user go straight to them. */
function passOnFiles(ctx: Context, { artifacts }: Result): void {
  for (const { id: _, ...artifact } of artifacts) {
    if (artifact.parts.some((part) => part.type === "file")) ctx.artifact(artifact);
  }
}
