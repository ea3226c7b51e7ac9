import { Changes } from "../../../core/promises.ts";
import type { Answerer } from "./rpc.ts";

/** A tool whose call has run this long without asking is taken for one that does not ask. */
const TRIAL_MS = 1000;
/** How long a cancelled call is counted as still in flight. Where another user could get its question, it is longer. */
const WIND_DOWN_MS = 1000;

interface Speaker {
  user: string | undefined;
  /** What is called. Whether it asks is learnt under this name. */
  tool: string;
  answer: Answerer;
}

/**
 * A call that failed shows nothing about its tool. One that was abandoned, or whose reply was lost, may still be running
 * at the server, and may yet ask. One that was dismissed was abandoned while it waited for our reply.
 */
export type Exit = "completed" | "failed" | "abandoned" | "dismissed" | "lost";

export interface Seat extends Speaker {
  /** `"asking"`: the server waits for our reply. `"doubted"`: it has left, but may not have ended. */
  state: "running" | "asking" | "abandoned" | "doubted";
  trial?: NodeJS.Timeout;
}

/**
 * Decides whose question it is, where an older server does not say. A question is given to a call only if no other
 * can have asked it, and is otherwise refused. To keep that rare, a tool that asks, or that has not yet been seen not
 * to, runs alone. All other calls run together.
 */
export class Floor {
  /** The user of each unfinished task. Its questions ought to name it, but one that does not must reach nobody else. */
  readonly tasks = new Map<unknown, string | undefined>();
  readonly #seats = new Set<Seat>();
  readonly #asks = new Map<string, boolean>();
  /** Those who wait to be alone, in order. Later calls wait behind them for a while, so that they are not starved. */
  readonly #queue = new Set<Seat>();
  readonly #doubtMs: number;
  #wary: boolean;
  readonly #changes = new Changes();

  /** `wary` is for a server that has a way to ask without saying. `doubtMs` is how long a cancelled call may yet ask. */
  constructor(wary: boolean, doubtMs: number) {
    this.#wary = wary;
    this.#doubtMs = doubtMs;
  }

  async take(speaker: Speaker, signal: AbortSignal): Promise<Seat> {
    const seat: Seat = { ...speaker, state: "running" };
    if (!this.#admits(seat, true)) await this.#await(seat, signal);
    else this.#seats.add(seat);
    if (!this.#asks.has(seat.tool)) seat.trial = setTimeout(() => this.keptQuiet(seat), TRIAL_MS).unref();
    return seat;
  }

  leave(seat: Seat, how: Exit): void {
    clearTimeout(seat.trial);
    const gone = () => this.#seats.delete(seat);
    if (how === "abandoned" || how === "dismissed") {
      const doubtMs = how === "dismissed" ? 0 : this.#doubtMs;
      seat.state = "abandoned";
      this.#after(WIND_DOWN_MS, () => Object.assign(seat, { state: "doubted" }));
      this.#after(Math.max(doubtMs, WIND_DOWN_MS), gone);
    } else if (how === "lost") {
      seat.state = "doubted";
      this.#after(this.#doubtMs, gone);
    } else gone();
    if (how === "completed") this.keptQuiet(seat);
    this.#changed();
  }

  /** Takes the tool for one that asks nothing, or says which call is asking, until it shows otherwise. */
  keptQuiet({ tool }: Seat): void {
    if (this.#asks.has(tool)) return;
    this.#asks.set(tool, false);
    for (const waiting of this.#queue) if (waiting.tool === tool) this.#queue.delete(waiting);
    this.#changed();
  }

  /** Who answers a request that names no call, if there is no doubt about that. */
  answerer(): Answerer | undefined {
    this.#wary = true;
    const live = [...this.#seats].filter(({ state }) => state === "running" || state === "asking");
    for (const { tool } of live) this.#asks.set(tool, true);
    const [seat] = live;
    if (!seat || this.#rivals(seat).length > 0) return undefined;
    if ([...this.tasks.values()].some((user) => user !== seat.user)) return undefined;
    return async (request, signal) => {
      // While a person thinks, calls that do not ask may run. The reply waits for them, as more questions may follow.
      seat.state = "asking";
      this.#changed();
      try {
        return await seat.answer(request, signal);
      } finally {
        if (seat.state === "asking") seat.state = "running";
        let waiting = true;
        const timer = this.#after(TRIAL_MS, () => {
          waiting = false;
        });
        while (waiting && this.#rivals(seat).length > 0) await this.#changes.next();
        clearTimeout(timer);
      }
    };
  }

  /** Seats the call in the same turn as it is admitted, before any other can be. */
  async #await(seat: Seat, signal: AbortSignal): Promise<void> {
    let patient = true;
    const timer = this.#after(TRIAL_MS, () => {
      patient = false;
      this.#queue.delete(seat);
    }).ref();
    signal.addEventListener("abort", this.#changed);
    if (this.#asks.get(seat.tool) !== false) this.#queue.add(seat);
    while (!signal.aborted && !this.#admits(seat, patient)) await this.#changes.next();
    clearTimeout(timer);
    signal.removeEventListener("abort", this.#changed);
    if (this.#queue.delete(seat)) this.#changed();
    signal.throwIfAborted();
    this.#seats.add(seat);
  }

  #admits(seat: Seat, patient: boolean): boolean {
    if (!this.#wary) return true;
    const [first = seat] = this.#queue;
    if (patient && first !== seat) return false;
    const asks = this.#asks.get(seat.tool);
    const rivals = this.#rivals(seat);
    // A tool that is new does not wait out a long call on the mere chance that it asks.
    if (asks ?? patient) return rivals.length === 0;
    return !rivals.some(({ state, tool }) =>
      state === "running" ? this.#asks.get(tool) !== false : state === "asking" && asks === undefined,
    );
  }

  /** The other calls that a question could be from. */
  #rivals(seat: Seat): Seat[] {
    return [...this.#seats].filter(
      (other) => other !== seat && (other.state !== "doubted" || other.user !== seat.user),
    );
  }

  #after(ms: number, change: () => void): NodeJS.Timeout {
    const timer = setTimeout(() => {
      change();
      this.#changed();
    }, ms);
    return timer.unref();
  }

  readonly #changed = (): void => this.#changes.tell();
}
