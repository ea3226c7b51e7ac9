import type { Turn } from "../../core/context.ts";
import { type Output, type Part, toResult, withoutTraces } from "../../core/parts.ts";
import { callStepName } from "../../engine/calls.ts";
import { callsIn, type ModelMessage, type ToolCall, type ToolOutcome } from "../../models/model.ts";
import { without } from "../../models/omissions.ts";
import { branchOf } from "../../models/prompt.ts";
import { tokensOf } from "./compaction.ts";
import { LongResults } from "./long-results.ts";
import { MODEL_STEP, type Move } from "./turn.ts";

/** By a conversation's first turn. */
const replayed = new WeakMap<Turn, { turns: readonly Turn[]; maxResult: number; transcript: Transcript }>();

/** A conversation as its model lives it. It is never stored: the steps of its turns give the same one each time. */
export class Transcript {
  messages: ModelMessage[] = [];
  /** The message that began this turn. */
  request: Part[] = [];
  /** The tools that searches have found, the latest last. */
  loaded: string[] = [];
  readonly results: LongResults;
  /** How many of the messages have been measured, and their tokens. */
  #measured = 0;
  #tokens = 0;

  private constructor(results: LongResults) {
    this.results = results;
  }

  /** Goes on from what the turn before made of the earlier ones, if that is still in memory. */
  static after(turns: readonly Turn[], maxResult: number): Transcript {
    const [first] = turns;
    if (!first) return new Transcript(new LongResults(maxResult));
    const known = replayed.get(first);
    const fits = known?.maxResult === maxResult && known.turns.every((turn, index) => turn === turns[index]);
    const transcript = fits ? known.transcript : new Transcript(new LongResults(maxResult));
    for (const turn of turns.slice(fits ? known.turns.length : 0)) transcript.#replay(turn);
    replayed.set(first, { turns: [...turns], maxResult, transcript });

    transcript.#measure();
    const copy = new Transcript(transcript.results.copy());
    [copy.messages, copy.loaded] = [branchOf(transcript.messages), transcript.loaded];
    [copy.#measured, copy.#tokens] = [transcript.#measured, transcript.#tokens];
    return copy;
  }

  /** In tokens. Leaves out the turn's request, which no summary would shorten. */
  get size(): number {
    this.#measure();
    return this.#tokens - tokensOf({ role: "user", parts: this.request });
  }

  begin(request: Part[]): void {
    this.request = request;
    this.messages.push({ role: "user", parts: request });
  }

  addMove(move: Move): void {
    if (move.compacted) this.#replace(this.compacted(move.compacted));
    for (const omission of move.omitted ?? []) this.#replace(without(this.messages, omission));
    const found = move.loaded;
    if (found) this.loaded = [...this.loaded.filter((name) => !found.includes(name)), ...new Set(found)];
    if (move.content.length > 0) this.messages.push({ role: "assistant", reply: move });
    if (move.correction) this.messages.push({ role: "user", parts: [{ type: "text", text: move.correction }] });
  }

  /** Gives the whole of each result that the model gets only the start of. */
  addOutcomes(given: ToolOutcome[]): { id: string; text: string }[] {
    const all = given.map((outcome) => this.results.shorten(outcome));
    if (all.length > 0) this.messages.push({ role: "tool", outcomes: all.map(({ outcome }) => outcome) });
    return all.flatMap(({ whole }) => whole ?? []);
  }

  /** The messages with a summary in place of the older ones. The turn's request stays word for word. */
  compacted({ summary, kept }: NonNullable<Move["compacted"]>): ModelMessage[] {
    const tail = this.messages.slice(Math.max(this.messages.length - kept, 0));
    while (tail[0]?.role === "tool") tail.shift();
    const hasRequest = tail.some((message) => message.role === "user" && message.parts === this.request);
    const first = tail[0]?.role === "user" ? (tail.shift() as { parts: Part[] }).parts : [];
    const lead: Part = { type: "text", text: `[A summary of the conversation so far]\n${summary}\n[The summary ends]` };
    return [{ role: "user", parts: [lead, ...(hasRequest ? [] : this.request), ...first] }, ...tail];
  }

  #replace(messages: ModelMessage[]): void {
    [this.messages, this.#measured, this.#tokens] = [messages, 0, 0];
  }

  #measure(): void {
    while (this.#measured < this.messages.length)
      this.#tokens += tokensOf(this.messages[this.#measured++] as ModelMessage);
  }

  /** Every call gets exactly one result. */
  #replay(turn: Turn): void {
    const counts = new Map<string, number>();
    function outcomeOf(call: ToolCall): ToolOutcome {
      const count = counts.get(call.name) ?? 0;
      counts.set(call.name, count + 1);
      const outcome = turn.outcome(callStepName(call.name), count);
      if (outcome?.error) return { call, error: outcome.error.message, untrusted: outcome.error.untrusted === true };
      const result = outcome && toResult(outcome.value as unknown as Output);
      if (result) return { call, parts: withoutTraces(result.parts), untrusted: result.untrusted };
      const error = `This call was interrupted and has no result, as its turn is ${turn.state}. Do not repeat it unless asked.`;
      return { call, error };
    }

    this.begin(turn.message.parts);
    let last: Move | undefined;
    for (let count = 0; ; count++) {
      const move = turn.outcome(MODEL_STEP, count)?.value as Move | undefined;
      if (!Array.isArray(move?.content)) break;
      last = move;
      this.addMove(move);
      this.addOutcomes(callsIn(move).map((call) => settledAlready(call) ?? outcomeOf(call)));
    }
    // Another agent may have had the conversation, or this one was once written as code. A turn does not end in results.
    const unsaid = turn.state === "completed" && (!last || last.transfer || last.answer);
    const { text } = toResult({ parts: unsaid ? turn.reply : [], artifacts: [] });
    const said = this.messages.at(-1)?.role === "assistant";
    if (text && !said)
      this.messages.push({ role: "assistant", reply: { provider: "", content: [{ type: "text", text }] } });
  }
}

/** The outcome of a call that takes no step. */
export function settledAlready(call: ToolCall): ToolOutcome | undefined {
  if (call.problem) return { call, error: call.problem };
  return call.result === undefined ? undefined : { call, parts: [{ type: "text", text: call.result }] };
}
