import type { Outcome } from "../core/records.ts";
import { stepKey, stepPath } from "./ledger.ts";
import type { Run } from "./run.ts";

/** How long code may take to reach a recorded step, by work outside any step, before it counts as changed. */
export const PATIENCE_MS = 2000;

export interface Request {
  key: string;
  input: string | undefined;
  /** Starts a step that has no recorded outcome. */
  start(): void;
  deliver(outcome: Outcome): void;
}

/**
 * The steps of one function body. Outcomes are handed back in journal order, each in its own turn of the event loop,
 * the first time and on replay alike, so the code between them runs the same way. No step starts until the code has
 * asked for every step in the journal.
 */
export class Scope {
  readonly #run: Run;
  readonly #key: string;
  readonly #counts = new Map<string, number>();
  /** Recorded steps that the code has not asked for yet. */
  readonly #expected: Set<string>;
  /** Finished steps in journal order, of which `#recorded` had finished before this scope began. */
  readonly #finished: string[];
  readonly #recorded: number;
  #delivered = 0;
  readonly #requests = new Map<string, Request>();
  #held: Request[] | undefined;
  readonly #retry: boolean;
  #cooling = false;
  #patience: NodeJS.Timeout | undefined;

  /** A write that a person sent round again is no replay. It may take other steps, and reuses those that match. */
  constructor(run: Run, key: string, retry: boolean) {
    this.#retry = retry;
    this.#run = run;
    this.#key = key;
    const entry = retry ? undefined : run.ledger.steps.get(key);
    this.#expected = new Set(entry?.children);
    this.#finished = entry?.finished.slice() ?? [];
    this.#recorded = this.#finished.length;
    if (this.replaying) this.#held = [];
    else run.verified(key);
  }

  get replaying(): boolean {
    return this.#expected.size > 0 || this.#delivered < this.#recorded;
  }

  nextKey(name: string, input?: string): string {
    const count = this.#counts.get(name) ?? 0;
    this.#counts.set(name, count + 1);
    let key = stepKey(this.#key, name, count);
    const { steps } = this.#run.ledger;
    while (this.#retry && steps.has(key) && steps.get(key)?.input !== input) key += "'";
    return key;
  }

  request(request: Request): void {
    const entry = this.#run.ledger.steps.get(request.key);
    if (entry && entry.input !== request.input) {
      this.#contradict(describe(request.key, entry.input), `asks for ${describe(request.key, request.input)}`);
      return;
    }
    this.#requests.set(request.key, request);
    if (!this.#held) {
      if (!entry?.outcome) request.start();
      else {
        this.#run.undelivered++;
        this.#finished.push(request.key);
        this.#cool();
      }
      return;
    }
    this.#expected.delete(request.key);
    if (!entry?.outcome) this.#held.push(request);
    this.#cool();
  }

  /** The step's outcome is now on disk. */
  finish(key: string): void {
    this.#finished.push(key);
    this.#pump();
  }

  /** The body has returned or thrown. */
  close(how: string): void {
    clearTimeout(this.#patience);
    if (this.#expected.size > 0) this.#contradict(this.#nextExpected(), how);
  }

  #cool(): void {
    if (this.#cooling) return;
    this.#cooling = true;
    setImmediate(() => {
      this.#cooling = false;
      this.#pump();
    });
  }

  #pump(): void {
    if (this.#cooling || this.#run.stopped) return;
    clearTimeout(this.#patience);
    const key = this.#finished[this.#delivered];
    const request = key === undefined ? undefined : this.#requests.get(key);
    if (request) {
      if (this.#delivered++ >= this.#recorded) this.#run.undelivered--;
      this.#requests.delete(request.key);
      this.#cool();
      request.deliver(this.#run.ledger.steps.get(request.key)?.outcome as Outcome);
    } else if (this.replaying) {
      const waiting = this.#held?.at(-1) ?? this.#requests.values().next().value;
      if (!waiting) return;
      const how = `asks for ${describe(waiting.key, waiting.input)}`;
      this.#patience = setTimeout(() => this.#contradict(this.#nextExpected(), how), PATIENCE_MS);
    } else if (this.#held) {
      const held = this.#held;
      this.#held = undefined;
      const { ledger, unverified } = this.#run;
      for (const { key } of held) if (ledger.steps.get(key)?.children.length) unverified.add(key);
      this.#run.verified(this.#key);
      for (const { start } of held) start();
    }
  }

  #nextExpected(): string {
    const [key = ""] = this.#expected;
    return describe(key, this.#run.ledger.steps.get(key)?.input);
  }

  #contradict(recorded: string, code: string): void {
    this.#run.park(`The code contradicts the journal: the journal has ${recorded}, but the code ${code}.`);
  }
}

function describe(key: string, input: string | undefined): string {
  return `step "${stepPath(key)}"${input === undefined ? "" : ` with ${input}`}`;
}
