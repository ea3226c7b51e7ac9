import { setMaxListeners } from "node:events";
import { messageOf } from "../core/errors.ts";
import { digest, newId } from "../core/ids.ts";
import type { Json } from "../core/json.ts";
import type { Logger } from "../core/log.ts";
import type { Message } from "../core/parts.ts";
import { never } from "../core/promises.ts";
import type { JournalRecord } from "../core/records.ts";
import { Stop } from "../core/stop.ts";
import { isFinal } from "../core/task.ts";
import type { Appended, Header, Store } from "../store/store.ts";
import { Alarms } from "./alarms.ts";
import { awaitTurn } from "./await-turn.ts";
import { cancelPeers } from "./cancel-peers.ts";
import type { Committer } from "./committer.ts";
import type { Agent, Kit, RemoteAgent } from "./definitions.ts";
import type { Histories } from "./history.ts";
import { Journal, type JournalInit, type JournalOwner } from "./journal.ts";
import type { Asked, Ledger, StepEntry } from "./ledger.ts";
import type { Probation } from "./probation.ts";
import type { Program } from "./program.ts";
import { Step } from "./step.ts";
import type { Ticket, TurnQueues } from "./turn-queues.ts";

const CANCELED = new DOMException("The task was canceled", "AbortError");
const ENDED = new DOMException("The task has ended", "AbortError");
const LEFT = new DOMException("This process has stopped running the task", "AbortError");

export interface RunHost {
  app: string;
  store: Store;
  histories: Histories;
  committer: Committer;
  turns: TurnQueues;
  probation: Probation;
  log: Logger;
  /** How long a task that only waits stays in memory, in milliseconds. */
  idle: number;
  /** Hears of each write just before its body is entered. */
  onWrite?(step: Step): void;
  /** The run may now have nothing to do but wait. */
  onWaiting(run: Run): void;
  /** The run no longer owns its task. With `error`, the task may still be marked as this process's. */
  onGone(run: Run, error?: Error, reason?: Appended): void;
}

/** A task that this process owns, from its claim until it ends, rests or is lost. */
export class Run implements JournalOwner {
  readonly host: RunHost;
  readonly journal: Journal;
  readonly ledger: Ledger;
  readonly id: string;
  /** The steps that have started and not finished. */
  readonly steps = new Set<Step>();
  /** Sends whose acknowledgement a cancel must wait for, to know what to cancel. */
  readonly sending = new Set<Promise<unknown>>();
  /** How many steps have finished without the code having been told yet. */
  undelivered = 0;
  /** Resumed steps whose code has yet to ask for all the steps that the journal has beneath them. */
  readonly unverified = new Set<string>();
  /** The agents that its steps have delegated to, by idempotency key. Code may make these afresh for each task. */
  readonly delegates = new Map<string, Agent | RemoteAgent>();
  program!: Program;
  kit!: Kit;
  earlierTurns: readonly Ledger[] = [];
  /** Once stopped, its code can record nothing, and no step of it starts or is answered. */
  stopped = false;
  readonly stop = new Stop();
  /** Whether a step's outcome has been handed on ahead of its commit, so that no other may start before that. */
  ahead = false;
  /** While the process shuts down, no new step starts. */
  draining = false;
  /** Whether its last owner died. */
  orphaned = false;
  /** The writes that its last owner left with no outcome, each with how often it had been entered. */
  readonly #doubts: [StepEntry, number][] | undefined;
  #started = false;
  #signal: AbortSignal | undefined;
  #alarms: Alarms | undefined;
  #ticket: Ticket | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #answers: Map<string, PromiseWithResolvers<void>> | undefined;

  constructor(host: RunHost, init: JournalInit) {
    this.host = host;
    this.ledger = init.ledger;
    this.id = init.ledger.task.created.id;
    this.journal = new Journal(init, host.committer, this);
    if (!init.header) {
      const doubted = this.ledger.steps.values().filter(({ inDoubt, outcome }) => inDoubt && !outcome);
      this.#doubts = doubted.map((entry): [StepEntry, number] => [entry, entry.attempts]).toArray();
    }
  }

  get header(): Header {
    const { name, user, contextId } = this.ledger.task.created;
    return { app: this.host.app, name, user: user?.id ?? "", contextId };
  }

  get signal(): AbortSignal {
    if (!this.#signal) {
      this.#signal = this.stop.signal;
      // Every step in flight may listen, and the signal does not outlive the task.
      setMaxListeners(0, this.#signal);
    }
    return this.#signal;
  }

  get ended(): boolean {
    return isFinal(this.ledger.task.state);
  }

  /** Whether stopping now would lose a write's outcome, or a call that is not stored. */
  get fragile(): boolean {
    if (this.stopped) return false;
    const steps = [...this.steps];
    const onlyAsking = this.ledger.task.questions.length > 0 && steps.every((step) => step.waiting);
    return this.journal.volatile || (steps.some((step) => step.writing) && !onlyAsking);
  }

  /** Whether it asks about such a write, or will as soon as its replay gets there. */
  get inDoubt(): boolean {
    const isOpen = ([{ asked }, attempt]: [StepEntry, number]) =>
      !asked.some(({ slot, answer }) => answer && slot.startsWith(`outcome:${attempt}:`));
    return !this.ended && (this.#doubts?.some(isOpen) ?? false);
  }

  /** Whether untrusted content has been read in its conversation, or by the task that delegated it. */
  get untrusted(): boolean {
    return this.ledger.task.untrusted ?? this.earlierTurns.some(({ task }) => task.untrusted);
  }

  idempotencyKey(step: string): string {
    return digest(`${this.ledger.task.created.seed ?? this.id}${step}`);
  }

  /** Runs or replays the task. Without a program, leaves it for a process that has one. */
  start(program: Program | undefined): void {
    if (this.#started || this.journal.closed) return;
    this.#started = true;
    if (!program) {
      this.leave(Date.now());
      return;
    }
    this.program = program;
    if (this.ended) void cancelPeers(this);
    else {
      this.#main().catch((error) => {
        if (this.stopped) return;
        this.host.log("error", `Task ${this.id} could not run, and will be tried again: ${messageOf(error)}`);
        this.leave(Date.now() + 5000);
      });
    }
  }

  async #main(): Promise<void> {
    const { created } = this.ledger.task;
    const target = this.program.target(created);
    if (!target) {
      this.park(`The app "${this.host.app}" has no ${created.kind} "${created.name}", which this task needs.`);
      return;
    }
    this.kit = target.kit;
    if (this.orphaned) await this.host.probation.admit(this);
    if (!this.ledger.mark) {
      const mark = created.kind === "agent" ? await awaitTurn(this) : { turns: 0 };
      if (!this.stopped) this.journal.append({ type: "began", at: Date.now(), ...mark });
    }
    const { mark } = this.ledger;
    if (mark?.turns) this.earlierTurns = await this.host.histories.load(this.header, mark);
    const turn = this.turn();
    if (turn) await turn;
    if (this.stopped) return;
    const { error } = await new Step(this, undefined, "", target.spec).perform();
    if (this.stopped) return;
    const rejected = error?.name === "RejectedError" && created.kind === "agent";
    if (error && !this.journal.volatile && error.name !== "RefusedError" && !rejected)
      this.host.log("warning", `Task ${this.id} failed: ${error.message}`);
    this.end({
      type: "ended",
      at: Date.now(),
      state: rejected ? "rejected" : error ? "failed" : "completed",
      error: error?.message,
      code: error?.code,
    });
  }

  /** Ends the task, and then whatever it has left running at its peers. */
  end(record: Extract<JournalRecord, { type: "ended" }>): void {
    this.journal.append(record);
    this.#stop(record.state === "canceled" ? CANCELED : ENDED);
    if (this.ledger.links.size === 0 && this.sending.size === 0) this.journal.release();
    else if (this.#started) void cancelPeers(this);
  }

  answer(record: Extract<JournalRecord, { type: "answered" }>): void {
    this.journal.append(record);
    for (const id of Object.keys(record.answers)) this.#answers?.get(id)?.resolve();
  }

  park(reason: string): void {
    if (this.stopped) return;
    this.host.log("error", `Task ${this.id} is parked. ${reason} Put the code back, or cancel the task.`);
    if (this.ledger.task.status.error !== reason) this.journal.append({ type: "parked", at: Date.now(), reason });
    this.leave();
  }

  /** The step's code agrees with the journal, as far as it has gone. Once all do, a parked task goes on. */
  verified(key: string): void {
    this.unverified.delete(key);
    if (this.stopped || this.unverified.size > 0 || this.ledger.task.state !== "parked") return;
    this.journal.append({ type: "unparked", at: Date.now() });
  }

  /** Gives the task up unfinished. Nothing is cancelled. */
  leave(wakeAt?: number): void {
    this.#stop(LEFT);
    this.journal.release(wakeAt);
  }

  /** Like the journal's, but a failure stops the code that waits and does not reach it. */
  committed(): Promise<void> | undefined {
    return this.journal.committed()?.catch(never);
  }

  until(at: number): Promise<void> {
    if (this.stopped) return never();
    this.restWhenIdle();
    this.#alarms ??= new Alarms();
    return this.#alarms.until(at);
  }

  /** An answer that comes after `deadline` counts as a refusal. */
  async answerTo(asked: Asked, deadline: number): Promise<Json> {
    if (!asked.answer) {
      if (deadline < Infinity) void this.until(deadline).then(() => this.#expire(asked));
      const given = Promise.withResolvers<void>();
      this.#answers ??= new Map();
      this.#answers.set(asked.id, given);
      this.restWhenIdle();
      await given.promise;
    }
    const { value, at } = asked.answer as NonNullable<Asked["answer"]>;
    await this.committed();
    await this.until(Math.min(at, deadline, Date.now()));
    await this.turn();
    return at > deadline ? null : value;
  }

  #expire({ id }: Asked): void {
    if (!this.ledger.task.questions.some((open) => open.id === id)) return;
    const message: Message = { id: newId(), role: "user", parts: [{ type: "text", text: "Nobody answered in time." }] };
    this.answer({ type: "answered", at: Date.now(), answers: { [id]: null }, message });
  }

  /** Waits for the conversation, unless this turn has it or is paused. */
  turn(): Promise<void> | undefined {
    const { task } = this.ledger;
    if (this.stopped || task.created.kind === "tool" || task.questions.length > 0) return undefined;
    this.#ticket ??= this.host.turns.take(this.header);
    return this.#ticket.ready?.promise;
  }

  giveWay(): void {
    if (this.#ticket) this.host.turns.release(this.#ticket);
    this.#ticket = undefined;
  }

  restWhenIdle(): void {
    if (this.stopped) return;
    this.#idleTimer ??= setTimeout(() => this.rest(), this.host.idle).unref();
    this.host.onWaiting(this);
  }

  /** Leaves memory, if it only waits. */
  rest(): void {
    const steps = [...this.steps];
    const wakeAt = steps.reduce(
      (soonest, step) => Math.min(soonest, step.wakeAt?.() ?? Infinity, step.deadline),
      Infinity,
    );
    // A function that may do work of its own beside a sleep, as under a timeout, is let go only to wait for a person.
    const asking = this.ledger.task.questions.length > 0;
    const mayRest = (step: Step) => step.waiting && !step.writing && step.holds === 0 && (asking || !step.ownWork);
    const idle = this.undelivered === 0 && steps.every(mayRest);
    if (idle) this.leave(wakeAt === Infinity ? undefined : wakeAt);
    else this.#idleTimer?.refresh();
  }

  #stop(why: DOMException): void {
    if (this.stopped) return;
    this.stopped = true;
    clearTimeout(this.#idleTimer);
    this.#alarms?.clear();
    this.stop.abort(why);
  }

  onCommit(released: boolean): void {
    const { task } = this.ledger;
    const told = this.journal.feed.fold;
    if (released || isFinal(told.state) || (task.questions.length > 0 && told.questions.length > 0)) this.giveWay();
    if (released) this.host.onGone(this);
    else this.#idleTimer?.refresh();
  }

  onLost(error: Error, reason?: Appended): void {
    this.#stop(new DOMException(error.message, "AbortError"));
    this.giveWay();
    this.host.onGone(this, error, reason);
  }
}
