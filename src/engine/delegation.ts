import { setTimeout as delay } from "node:timers/promises";
import type { DelegateOptions } from "../core/context.ts";
import { HawserError, messageOf, UnknownOutcomeError } from "../core/errors.ts";
import { digest } from "../core/ids.ts";
import { copyJson, type Json } from "../core/json.ts";
import { type Output, type Part, partsOf, textOf } from "../core/parts.ts";
import { handled, never, noop } from "../core/promises.ts";
import type { Question } from "../core/question.ts";
import type { Link } from "../core/records.ts";
import { isFinal, replyIn } from "../core/task.ts";
import { nextLook } from "./alarms.ts";
import type { Agent, RemoteAgent } from "./definitions.ts";
import { type Peer, PeerError, type PeerMessage, type PeerTask } from "./peer.ts";
import type { Run } from "./run.ts";
import type { Step } from "./step.ts";
import { TimeLimit } from "./time-limit.ts";

const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 2000;
const CLOSED = new DOMException("No more updates are wanted", "AbortError");

/** How many answers each of the peer's questions has been sent. A peer may ask again under the same id. */
type Sent = Record<string, number>;

/** One of the peer's questions, with its answer once given. */
type Asking = { question: Question; answer?: Json };

/** A stream of updates that can be dropped. */
interface Updates {
  next(): Promise<IteratorResult<PeerTask>>;
  close(): void;
}

/** The first sends that are under way to each peer, which later ones wait for to learn the peer's conversation. */
const firstSends = new WeakMap<Run, Map<string, Promise<unknown>>>();

/** Gives a task to a peer and follows it to its end, carrying its questions up and their answers down. */
export class Delegation {
  /** Whether a local peer has read untrusted content. */
  untrusted = false;
  readonly #step: Step;
  readonly #agent: Agent | RemoteAgent;
  readonly #options: DelegateOptions;
  readonly #name: string;
  /** The questions that are being asked here, by slot. */
  readonly #asking = new Map<string, Asking>();
  readonly #limit: TimeLimit | undefined;
  #answered: PromiseWithResolvers<undefined> | undefined;
  #updates: Updates | undefined;
  #note = "";
  #retryMs = FIRST_RETRY_MS;

  constructor(step: Step, agent: Agent | RemoteAgent, options: DelegateOptions = {}) {
    this.#step = step;
    this.#agent = agent;
    this.#options = { ...options, metadata: copyJson(options.metadata, "The metadata") };
    const total = agent.kind === "remote" ? agent.timeouts.total : undefined;
    this.#limit = total === undefined ? undefined : new TimeLimit(total);
    this.#name = agent.name ?? (agent as RemoteAgent).address;
  }

  get #link(): Link | undefined {
    return this.#step.run.ledger.links.get(this.#step.key);
  }

  get #sent(): Sent {
    return (this.#step.entry?.saved ?? {}) as Sent;
  }

  async run(parts: Part[]): Promise<Output> {
    try {
      this.#limit?.pause(!this.#link);
      const work = this.#link?.taskId ? this.#follow(undefined) : this.#begin(parts).then((task) => this.#follow(task));
      const task = (await (this.#limit?.race(work) ?? work)) ?? (await this.#giveUp());
      if (task.state === "completed") return outputOf(task);
      this.#step.record({ type: "unlinked", step: this.#step.key });
      const reason = textOf(task.parts);
      const how = task.state === "failed" ? "failed" : `${task.state} the task`;
      throw new Error(`Agent "${this.#name}" ${how}${reason ? `: ${reason}` : ""}`);
    } catch (error) {
      if (this.#step.run.stopped) return never();
      throw error;
    } finally {
      this.#step.wakeAt = undefined;
      this.#updates?.close();
    }
  }

  /** The peer's time is up. If the cancel does not get through, it is tried again when this task ends. */
  async #giveUp(): Promise<never> {
    const step = this.#step;
    const link = this.#link;
    const message = `Agent "${this.#name}" did not finish within its total timeout of ${this.#limit?.ms} ms`;
    this.#updates?.close();
    if (step.writing) throw new UnknownOutcomeError(message);
    const unlink = () => step.record({ type: "unlinked", step: step.key });
    if (link) await step.run.program.cancel(step.run, step.key, link).then(unlink, noop);
    throw new Error(message);
  }

  /** Sends the first message until the peer acknowledges it. */
  async #begin(parts: Part[]): Promise<PeerTask> {
    const { run } = this.#step;
    const deadline = Date.now() + (this.#agent.kind === "remote" ? this.#agent.timeouts.connect : 0);
    // Once the peer may have the message, giving up would hide an outcome, so there is no deadline.
    for (let mayHaveIt = this.#link !== undefined; ; await this.#backOff()) {
      try {
        const peer = await this.#connect();
        const sends = firstSends.get(run) ?? new Map<string, Promise<unknown>>();
        firstSends.set(run, sends);
        const before = this.#contextId === undefined && !this.#options.fresh ? sends.get(this.#name) : undefined;
        const send = (before ?? Promise.resolve()).then(() => this.#sendFirst(peer, parts));
        sends.set(this.#name, send.then(Boolean, Boolean));
        return await send;
      } catch (error) {
        // A refusal by something in front of the peer says nothing of an earlier send that got through.
        const inTheWay = mayHaveIt && this.#agent.kind === "remote" && error instanceof HawserError;
        if (!(error instanceof PeerError || inTheWay)) throw error;
        mayHaveIt ||= error instanceof PeerError && error.trouble !== "unreachable" && this.#link !== undefined;
        this.#limit?.pause(!mayHaveIt);
        if (mayHaveIt) this.#outage(error);
        else if (Date.now() >= deadline) {
          this.#step.record({ type: "unlinked", step: this.#step.key });
          throw error;
        }
      }
    }
  }

  async #sendFirst(peer: Peer, parts: Part[]): Promise<PeerTask> {
    const step = this.#step;
    const address = this.#agent.kind === "remote" ? this.#agent.address : undefined;
    const messageId = peer.deduplicates ? step.idempotencyKey : digest(`${step.idempotencyKey}${step.retries}`);
    const link: Link = this.#link ?? {
      peer: this.#name,
      address,
      messageId,
      ...(this.#options.fresh ? { fresh: true } : { contextId: this.#contextId }),
    };
    if (peer.deduplicates && !this.#link) step.record({ type: "linked", step: step.key, link });
    await this.#enter(peer);
    const linked = this.#send(peer, { id: messageId, contextId: link.contextId, parts }).then((task) => {
      // Recorded even if the task has just been cancelled, so that the cancel can follow the message.
      const { id: taskId, contextId } = task;
      step.run.journal.append({ type: "linked", step: step.key, link: { ...link, taskId, contextId } });
      step.writing = false;
      return task;
    });
    step.run.sending.add(linked);
    return linked.finally(() => step.run.sending.delete(linked));
  }

  /** The peer's id for this conversation, from this turn or the latest that spoke to it. */
  get #contextId(): string | undefined {
    const { ledger, earlierTurns } = this.#step.run;
    const name = this.#name;
    return ledger.contextAt(name) ?? earlierTurns.findLast((turn) => turn.contextAt(name))?.contextAt(name);
  }

  async #follow(first: PeerTask | undefined): Promise<PeerTask> {
    let next: Promise<IteratorResult<PeerTask>> | undefined;
    for (let task = first, relayed: PeerTask | undefined; ;) {
      if (task && task !== relayed) {
        relayed = task;
        this.#relay(task);
        if (isFinal(task.state)) return task;
      }
      try {
        const ready = task ? this.#ready(task) : [];
        if (ready.length > 0) {
          next = undefined;
          task = await this.#sendAnswers(ready);
          continue;
        }
        if (!this.#updates) {
          // Whatever is wrong with reaching the peer, it still has the task.
          const peer = await this.#connect().catch((cause) =>
            Promise.reject(new PeerError("lost", messageOf(cause), { cause })),
          );
          this.#open((signal) => peer.watch(this.#link?.taskId as string, signal));
        }
        next ??= handled((this.#updates as Updates).next());
        this.#answered = Promise.withResolvers<undefined>();
        const update = await Promise.race([next, this.#answered.promise]);
        if (!update) continue;
        next = undefined;
        task = update.value;
        if (!update.done) continue;
      } catch (error) {
        if (!(error instanceof PeerError)) throw error;
        if (error.trouble === "gone") await this.#forgotten(error);
        this.#outage(error);
      }
      next = task = undefined;
      this.#updates?.close();
      this.#updates = undefined;
      await this.#backOff();
    }
  }

  /** The answers to send next. */
  #ready({ together }: PeerTask): [slot: string, Asking][] {
    const answered = [...this.#asking].filter(([, { answer }]) => answer !== undefined);
    if (!together) return answered.slice(0, 1);
    return answered.length === this.#asking.size ? answered : [];
  }

  /** Makes this task's questions, progress and text follow the peer's. */
  #relay(task: PeerTask): void {
    const step = this.#step;
    const streamed = this.#options.stream ? replyIn(task.artifacts) : undefined;
    this.untrusted ||= task.untrusted === true;
    if (task.usage) step.output.setUsage(task.usage);
    if (this.#options.stream && !task.appended) step.output.rewrite(textOf(streamed?.parts ?? []));
    else if (streamed && streamed.id === task.appended?.id) step.output.write(task.appended.text);
    if (task.appended?.text) return;
    const note = task.state === "working" ? textOf(task.parts) : "";
    if (note && note !== this.#note) this.#progress(note);

    const slots = new Map(task.questions.map((q) => [`peer:${this.#sent[digest(q.id)] ?? 0}:${q.id}`, q]));
    step.withdraw(step.openQuestions.filter(({ slot }) => !slots.has(slot)));
    for (const slot of this.#asking.keys()) if (!slots.has(slot)) this.#asking.delete(slot);
    for (const [slot, question] of slots) {
      if (this.#asking.has(slot)) continue;
      const asking: Asking = { question };
      const { id: _, ...rest } = question;
      if (this.#agent.kind === "remote" && this.#agent.name) rest.from = this.#agent.name;
      this.#asking.set(slot, asking);
      void step.ask(slot, rest).then((answer) => {
        asking.answer = answer;
        this.#retryMs = FIRST_RETRY_MS;
        this.#answered?.resolve(undefined);
      });
    }
    this.#limit?.pause(slots.size > 0);
    step.wakeAt = slots.size > 0 || task.state === "parked" ? this.#lookAgain : undefined;
    if (step.wakeAt) step.run.restWhenIdle();
  }

  /** A paused peer may be answered elsewhere, so a task that rests wakes from time to time to look. */
  readonly #lookAgain = (): number => nextLook(this.#step.run.ledger.task.updatedAt);

  async #sendAnswers(ready: [slot: string, Asking][]): Promise<PeerTask> {
    const step = this.#step;
    const { taskId = "", contextId } = this.#link ?? {};
    const peer = await this.#connect();
    await this.#enter(peer);
    const id = digest(`${step.idempotencyKey}${ready.map(([slot]) => slot)}${peer.deduplicates ? "" : step.retries}`);
    const answers = Object.fromEntries(ready.map(([, { question, answer }]) => [question.id, answer as Json]));
    const task = await this.#send(peer, { id, taskId, contextId, answers });
    const counts = Object.keys(answers)
      .map(digest)
      .map((key) => [key, (this.#sent[key] ?? 0) + 1]);
    step.save({ ...this.#sent, ...Object.fromEntries(counts) });
    return task;
  }

  /** To a peer that does not deduplicate, a send is a write. */
  async #enter(peer: Peer): Promise<void> {
    if (!this.#step.writing) await this.#step.enter(peer.deduplicates ? "idempotent" : "write");
  }

  /** Gives the acknowledgement. A cancel does not abort the wait for it. */
  async #send(peer: Peer, message: PeerMessage): Promise<PeerTask> {
    try {
      if (this.#limit?.over) return never();
      this.#limit?.pause(false);
      const { metadata } = this.#options;
      const updates = this.#open(
        (signal) => peer.send({ ...message, metadata, trail: this.#step.trail }, signal),
        true,
      );
      const { done, value } = await updates.next();
      if (done) throw new PeerError("lost", `Agent "${this.#name}" closed the connection without a reply`);
      this.#retryMs = FIRST_RETRY_MS;
      return value;
    } catch (error) {
      const lost = error instanceof PeerError && error.trouble === "lost";
      throw lost && !peer.deduplicates ? new UnknownOutcomeError(error.message, { cause: error }) : error;
    }
  }

  #open(start: (signal: AbortSignal) => AsyncIterable<PeerTask>, needsFirst = false): Updates {
    this.#updates?.close();
    const { run } = this.#step;
    const abort = new AbortController();
    const iterator = start(abort.signal)[Symbol.asyncIterator]();
    let protectedFirst = needsFirst;
    const close = () => {
      run.stop.removeEventListener("abort", onStop);
      abort.abort(CLOSED);
    };
    const onStop = () => {
      if (protectedFirst && run.ended) setTimeout(close, 10_000).unref();
      else close();
    };
    run.stop.addEventListener("abort", onStop);
    const next = async () => {
      const result = await iterator.next();
      protectedFirst = false;
      if (run.stopped) close();
      return result;
    };
    this.#updates = { next, close };
    return this.#updates;
  }

  async #connect(): Promise<Peer> {
    const { run } = this.#step;
    const peer = await run.program.connect(this.#agent, this.#step);
    return run.stopped || this.#limit?.over ? never() : peer;
  }

  /** The peer has lost a task that it had taken. What it did before then is for a person to find out. */
  async #forgotten(error: PeerError): Promise<never> {
    await this.#step.enter("write");
    this.#step.record({ type: "unlinked", step: this.#step.key });
    throw new UnknownOutcomeError(error.message, { cause: error });
  }

  #outage(error: Error): void {
    const { run } = this.#step;
    if (this.#limit?.over) return;
    const note = `Waiting for agent "${this.#agent.name ?? "remote"}", which cannot be reached`;
    if (note !== this.#note && !run.stopped) {
      run.host.log("warning", `Task ${run.id} is waiting for a peer: ${error.message}`);
      this.#progress(note);
    }
    // A task that left memory would lose count of the time.
    if (this.#limit && this.#asking.size === 0) return;
    this.#step.wakeAt = this.#lookAgain;
    run.restWhenIdle();
  }

  #progress(message: string): void {
    const step = this.#step;
    this.#note = message;
    if (step.run.ledger.task.status.note === message) return;
    step.record({ type: "progress", at: Date.now(), step: step.key, message });
  }

  async #backOff(): Promise<void> {
    const ms = this.#retryMs;
    this.#retryMs = Math.min(ms * 2, LAST_RETRY_MS);
    await delay(ms, undefined, { signal: this.#step.run.signal });
  }
}

/** A peer may put its reply in its last status message, in artifacts, or in both. It counts once. */
function outputOf({ parts, artifacts }: PeerTask): Output {
  const hasText = partsOf(artifacts).some((part) => part.type === "text");
  return { parts: parts.filter((part) => !(hasText && part.type === "text")), artifacts };
}
