import { type Deferred, deferred } from "../../../core/promises.ts";
import type { Answerer } from "./rpc.ts";

/** A tool whose call has run this long without asking is taken for one that does not ask. */
const TRIAL_MS = 1000;
/** How long a cancelled call may yet ask, as far as its own user's other tasks are concerned. */
const WIND_DOWN_MS = 1000;

export interface Speaker {
  task: string;
  user: string | undefined;
  /** What is called. Whether it asks is learnt under this name. */
  tool: string;
  answer: Answerer;
}

export interface Seat extends Speaker {
  /** Whether it may be about to ask, so that no other task's call may be in flight. */
  alone: boolean;
  trial?: NodeJS.Timeout;
  abandonedAt?: number;
}

/**
 * Decides whose question it is, where an older server does not say. A question is given to a task only if no other
 * task's call can have asked it, and is otherwise refused. To keep that rare, tools that ask, or have not yet been
 * seen not to, run for one task at a time. All other calls run together.
 */
export class Floor {
  readonly #seats = new Set<Seat>();
  readonly #asks = new Map<string, boolean>();
  /** Those who wait to be alone, in order. Later calls wait behind them, so that they are not starved. */
  readonly #queue = new Set<Speaker>();
  readonly #doubtMs: number;
  #wary: boolean;
  #change: Deferred<void> | undefined;

  /** `wary` is for a server that cannot say. `doubtMs` is how long a cancelled call may yet ask. */
  constructor(wary: boolean, doubtMs: number) {
    this.#wary = wary;
    this.#doubtMs = doubtMs;
  }

  async take(speaker: Speaker, signal: AbortSignal): Promise<Seat> {
    const seat: Seat = { ...speaker, alone: false };
    let patient = true;
    let patience: NodeJS.Timeout | undefined;
    while (!signal.aborted && !this.#admits(seat, patient)) {
      // One that waits behind a person or a long call holds nobody else up.
      patience ??= setTimeout(() => {
        patient = false;
        this.#changed();
      }, TRIAL_MS);
      if (patient && this.#mayAsk(seat)) this.#queue.add(seat);
      else if (this.#queue.delete(seat)) this.#changed();
      await this.#nextChange();
    }
    clearTimeout(patience);
    if (this.#queue.delete(seat)) this.#changed();
    signal.throwIfAborted();
    seat.alone = this.#mayAsk(seat);
    if (seat.alone) seat.trial = setTimeout(() => this.#keptQuiet(seat), TRIAL_MS).unref();
    this.#seats.add(seat);
    return seat;
  }

  /** A call that was abandoned may still be running at the server. One that was not `completed` shows nothing. */
  leave(seat: Seat, how: "completed" | "failed" | "abandoned"): void {
    clearTimeout(seat.trial);
    seat.alone = false;
    if (how === "completed") this.#keptQuiet(seat);
    if (how === "abandoned") {
      seat.abandonedAt = Date.now();
      setTimeout(() => this.#changed(), WIND_DOWN_MS + 1).unref();
      setTimeout(() => this.#seats.delete(seat), Math.max(this.#doubtMs, WIND_DOWN_MS)).unref();
    } else this.#seats.delete(seat);
    this.#changed();
  }

  /** Who answers a request that names no call, if there is no doubt about that. */
  answerer(): Answerer | undefined {
    this.#wary = true;
    const live = [...this.#seats].filter(({ abandonedAt }) => abandonedAt === undefined);
    for (const { tool } of live) this.#asks.set(tool, true);
    const [seat] = live;
    if (!seat) return undefined;
    if ([...this.#seats].some(({ user }) => user !== seat.user) || this.#rivals(seat).length > 0) return undefined;
    return async (request, signal) => {
      // While a person thinks, calls that do not ask may run. The reply waits for them, as more questions may follow.
      for (const own of live) own.alone = false;
      this.#changed();
      try {
        return await seat.answer(request, signal);
      } finally {
        seat.alone = seat.abandonedAt === undefined;
        const until = Date.now() + TRIAL_MS;
        setTimeout(() => this.#changed(), TRIAL_MS + 1).unref();
        while (this.#rivals(seat).length > 0 && Date.now() < until) await this.#nextChange();
      }
    };
  }

  #admits(seat: Seat, patient: boolean): boolean {
    if (!this.#wary) return true;
    const [first] = this.#queue;
    const seated = () => [...this.#seats].some(({ task }) => task === seat.task);
    if (first && first.task !== seat.task && !seated()) return false;
    const rivals = this.#rivals(seat);
    const asks = this.#asks.get(seat.tool);
    if (asks ?? patient) return rivals.length === 0;
    // A tool that is new does not wait out a long call on the mere chance that it asks.
    return !rivals.some(({ alone, tool }) => alone || (asks === undefined && this.#asks.get(tool)));
  }

  #mayAsk({ tool }: Speaker): boolean {
    return this.#wary && this.#asks.get(tool) !== false;
  }

  #rivals({ task }: Speaker): Seat[] {
    const since = Date.now() - WIND_DOWN_MS;
    return [...this.#seats].filter((seat) => seat.task !== task && (seat.abandonedAt ?? Infinity) > since);
  }

  #keptQuiet({ tool }: Seat): void {
    if (this.#asks.has(tool)) return;
    this.#asks.set(tool, false);
    for (const seat of this.#seats) if (seat.tool === tool) seat.alone = false;
    this.#changed();
  }

  #nextChange(): Promise<void> {
    this.#change ??= deferred();
    return this.#change.promise;
  }

  #changed(): void {
    this.#change?.resolve();
    this.#change = undefined;
  }
}
