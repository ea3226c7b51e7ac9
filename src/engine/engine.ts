import { setMaxListeners } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { HawserError, KeyReusedError, messageOf, StoreError } from "../core/errors.ts";
import { checkStorable, digest, isStorable, newId } from "../core/ids.ts";
import { copyJson, type Json } from "../core/json.ts";
import type { Logger } from "../core/log.ts";
import type { Message } from "../core/parts.ts";
import { atMost, noop } from "../core/promises.ts";
import type { CreatedRecord } from "../core/records.ts";
import type { Offer } from "../core/sampling.ts";
import { isFinal, isSettled, TASK_STATES, type Task, type TaskState, type User } from "../core/task.ts";
import type { TaskFold } from "../core/task-fold.ts";
import type { Trail } from "../core/trail.ts";
import { TransientMap } from "../core/transient-map.ts";
import type { Command, Filter, Header, Page, Store } from "../store/store.ts";
import { answerCommand, cancelCommand, isDue, type Reply } from "./commands.ts";
import { Committer } from "./committer.ts";
import { Histories } from "./history.ts";
import { Mail } from "./mail.ts";
import { Outbox } from "./outbox.ts";
import { Probation } from "./probation.ts";
import { Program, type ProgramInit } from "./program.ts";
import { notFound, Residents } from "./residents.ts";
import type { Run, RunHost } from "./run.ts";
import { TurnQueues } from "./turn-queues.ts";
import type { Watch } from "./watch.ts";

const POLL_MS = 100;
/** How long another process may take to carry out a command. */
const COMMAND_MS = 10_000;

export interface EngineOptions {
  app: string;
  store: Store;
  /** Without one the engine runs nothing, but can still read, answer and cancel tasks. */
  program?: ProgramInit;
  log: Logger;
  idle?: number;
  /** How many tasks may be in memory before a new one is refused, and how deep a chain of requests may be. */
  maxTasks?: number;
  maxDepth?: number;
  onWrite?: RunHost["onWrite"];
}

export interface Submission {
  kind: "agent" | "tool";
  name: string;
  message: Message;
  contextId?: string;
  user?: User;
  /** A second submission with the same key gives the first one's task. */
  key?: string;
  seed?: string;
  offers?: Offer[];
  parent?: string;
  trail?: Trail;
  untrusted?: true;
  /** Stores nothing unless the task takes a step or asks a question. */
  volatile?: boolean;
}

/** Who is asking, and through which agent or tool. To them, any other task does not exist. */
export interface Access {
  user: User | undefined;
  name?: string;
}

/** Runs one app's tasks on one store. Every protocol is a translation onto these methods. */
export class Engine {
  readonly app: string;
  readonly log: Logger;
  readonly program: Program | undefined;
  readonly outbox: Outbox;
  readonly mail: Mail;
  readonly #store: Store;
  readonly #limits: { maxTasks: number; maxDepth: number };
  readonly #residents: Residents;
  /** New tasks with a key, until they are stored. */
  readonly #creating = new TransientMap<string, Promise<unknown>>();
  readonly #stopping = new AbortController();
  #poller: NodeJS.Timeout | undefined;
  #polling: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor({ app, store, program, log, idle = 10_000, maxTasks = 100_000, maxDepth = 16, onWrite }: EngineOptions) {
    this.#limits = { maxTasks, maxDepth };
    this.app = app;
    this.log = log;
    this.#store = store;
    setMaxListeners(0, this.stopping);
    const host = {
      app,
      store,
      log,
      idle,
      committer: new Committer(store, log),
      turns: new TurnQueues(),
      probation: new Probation(),
      histories: new Histories(store),
      onWrite,
    };
    this.#residents = new Residents(host, (run) => {
      const { created, state } = run.ledger.task;
      this.#holdProcess();
      // The parent may be resting, and would otherwise find out only at its next look.
      if (created.parent && (isFinal(state) || state === "parked")) this.wake(created.parent);
    });
    this.outbox = new Outbox(host, this.stopping);
    this.mail = new Mail(this);
    this.program = program && new Program(this, program, log);
  }

  get store(): Store {
    this.#assertOpen();
    return this.#store;
  }

  get closing(): boolean {
    return this.#closing !== undefined;
  }

  /** Aborts when it starts to close. */
  get stopping(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Takes up unfinished tasks, and from then on keeps watching the store. Parked ones get one try at each start. */
  async resume(): Promise<void> {
    await Promise.all([this.wakeParked(), this.#poll()]);
    this.#poller = setInterval(() => {
      this.#polling ??= this.#poll().finally(() => {
        this.#polling = undefined;
      });
    }, POLL_MS).unref();
  }

  /** Resolves once the task is on disk. The watch runs to its first pause or its end. */
  async submit(submission: Submission): Promise<Watch> {
    const { name, user, key, contextId } = submission;
    for (const id of [user?.id, key, contextId]) if (id !== undefined) checkStorable(id);
    this.program?.screen(submission);
    if (key === undefined) return await this.#create(submission);
    const lock = `${name}\0${user?.id ?? ""}\0${key}`;
    for (let other = this.#creating.get(lock); other; other = this.#creating.get(lock)) await other.catch(noop);
    const once = this.#createOnce(submission as Submission & { key: string });
    this.#creating.set(lock, once);
    try {
      return await once;
    } finally {
      this.#creating.delete(lock);
    }
  }

  async findByKey({ name, user, key }: { name: string; user?: User; key: string }): Promise<string | undefined> {
    this.#assertOpen();
    if (!isStorable(key) || !isStorable(user?.id ?? "")) return undefined;
    return this.#store.findByKey({ app: this.app, name, user: user?.id ?? "", key });
  }

  async get(id: string, access?: Access): Promise<Task> {
    return (await this.#fold(id, access)).task;
  }

  /** Most recently changed first. `next` is where the following page starts, if there is one. */
  async list({ limit, ...filter }: Omit<Filter, "app"> & Page): Promise<{ tasks: Task[]; next: Page["after"] }> {
    this.#checkFilter(filter);
    const summaries = await this.#store.list({ ...filter, app: this.app, limit: limit + 1 });
    const tasks = await Promise.all(summaries.slice(0, limit).map(({ id }) => this.get(id)));
    return { tasks, next: summaries.length > limit ? summaries[limit - 1] : undefined };
  }

  count(filter: Omit<Filter, "app">): Promise<number> {
    this.#checkFilter(filter);
    return this.#store.count({ ...filter, app: this.app });
  }

  async watch(id: string, until: (state: TaskState) => boolean, access?: Access): Promise<Watch> {
    await this.#fold(id, access);
    return this.#watch(id, until);
  }

  /** Resolves once the answer is on disk. The watch runs from there to the next pause or the end. */
  async answer(id: string, reply: Reply, access?: Access): Promise<Watch> {
    const task = await this.#fold(id, access);
    await this.#command(task, answerCommand(task, reply));
    return this.#watch(id, isSettled);
  }

  async cancel(id: string, access?: Access): Promise<Task> {
    return (await this.#command(await this.#fold(id, access), cancelCommand(id))).task;
  }

  /** The task's run, if this process has it in memory. */
  resident(id: string): Run | undefined {
    return this.#residents.runs.get(id);
  }

  /** Whether the task is on disk, which a volatile one is not until it has taken a step. */
  isStored(id: string): boolean {
    return (this.resident(id)?.journal.feed.length ?? 1) > 0;
  }

  /** A small value that the app's processes share, for what a protocol must remember outside any task. */
  async recall(key: string): Promise<Json | undefined> {
    this.#assertOpen();
    const json = await this.#store.getValue(this.app, digest(key));
    return json === undefined ? undefined : (JSON.parse(json) as Json);
  }

  /** `undefined` forgets it. */
  remember(key: string, value: Json | undefined, user?: string): Promise<void> {
    this.#assertOpen();
    return this.#store.setValue(this.app, digest(key), JSON.stringify(value), user);
  }

  /** Cancels a task whose caller has gone. It may not be stored, and may be over. */
  abandon(id: string): void {
    const run = this.#residents.runs.get(id);
    if (this.#closing || run?.ended) return;
    if (run?.journal.volatile) run.end({ type: "ended", at: Date.now(), state: "canceled" });
    else this.cancel(id).catch(noop);
  }

  /** For when the code has changed. */
  async wakeParked(): Promise<void> {
    const parked = await this.#store.list({ app: this.app, states: ["parked"], limit: Number.MAX_SAFE_INTEGER });
    await Promise.all(parked.map(({ id }) => this.#wake(id)));
  }

  /** Runs a task that is resting or parked. */
  wake(id: string): void {
    void this.#wake(id);
  }

  /** Cancels the user's tasks, and then removes all that is theirs. Gives the number of tasks. */
  async erase(user: string): Promise<number> {
    const states = TASK_STATES.filter((state) => !isFinal(state));
    const open = await this.store.list({ app: this.app, user, states, limit: Number.MAX_SAFE_INTEGER });
    await Promise.allSettled(open.map(({ id }) => this.cancel(id)));
    // Their peers are told while the tasks and the user's tokens are still there.
    const telling = async () =>
      (await Promise.all(open.map(({ id }) => this.store.summary(id)))).some((task) => task?.active);
    for (const deadline = Date.now() + COMMAND_MS; Date.now() < deadline && (await telling());) await delay(POLL_MS);
    return this.store.erase(user, this.app);
  }

  /** Waits until no task that someone here is watching is at work, but no longer than `ms`. */
  async drain(ms: number): Promise<void> {
    const awaited = ({ journal: { feed } }: Run) => feed.watches.size > 0 && !isSettled(feed.fold.state);
    for (const deadline = Date.now() + ms; Date.now() < deadline && this.#residents.runs.values().some(awaited);) {
      await delay(10);
    }
  }

  /** Gives writes that are under way `grace` milliseconds to finish, and leaves all other work for the next start. */
  close(grace = 3000): Promise<void> {
    this.#closing ??= this.#close(grace);
    return this.#closing;
  }

  async #createOnce(submission: Submission & { key: string }): Promise<Watch> {
    let id = await this.findByKey(submission);
    try {
      if (id === undefined) return await this.#create(submission);
    } catch (error) {
      // Another process may have been sent the same request.
      id = await this.findByKey(submission);
      if (id === undefined) throw error;
    }
    const { created } = await this.#fold(id);
    const same = isDeepStrictEqual(created.message.parts, copyJson(submission.message.parts));
    if (!same || (submission.contextId ?? created.contextId) !== created.contextId) {
      throw new KeyReusedError();
    }
    return this.#watch(id, isSettled);
  }

  async #create({
    kind,
    name,
    message,
    contextId,
    user,
    key,
    seed,
    offers,
    parent,
    trail,
    untrusted,
    volatile,
  }: Submission): Promise<Watch> {
    this.#assertOpen();
    const { maxTasks, maxDepth } = this.#limits;
    if ((trail?.depth ?? 0) > maxDepth) {
      throw new HawserError(
        "invalid",
        `The request has come through more than ${maxDepth} agents, which may be calling each other in a circle`,
      );
    }
    // Work that was taken on must be able to finish.
    if (!parent && this.#residents.runs.size >= maxTasks)
      throw new HawserError("busy", `The server has its limit of ${maxTasks} running tasks. Try again later.`);
    const id = newId();
    const at = Date.now();
    const header: Header = {
      app: this.app,
      name,
      user: user?.id ?? "",
      contextId: contextId ?? (kind === "tool" ? id : newId()),
      key,
      parent,
    };
    const created: CreatedRecord = {
      type: "created",
      at,
      id,
      contextId: header.contextId,
      kind,
      name,
      user: user && { id: user.id, scopes: [...user.scopes] },
      message: copyJson(message, "The request"),
      seed,
      offers,
      parent,
      trail,
      untrusted,
    };
    const run = this.#residents.create(created, { header, joins: contextId !== undefined, volatile });
    const watch = run.journal.feed.watch(isSettled);
    // A new conversation has no history to wait for, so a short task needs only one commit.
    if (contextId === undefined) run.journal.append({ type: "began", at, turns: 0 });
    const stored = run.journal.committed();
    run.start(this.program);
    if (stored) await stored;
    return watch;
  }

  async #fold(id: string, access?: Access): Promise<TaskFold> {
    this.#assertOpen();
    const task = isStorable(id) ? await this.#residents.fold(id) : undefined;
    if (!task) throw notFound(id);
    const { user, name } = task.created;
    if (access && (access.user?.id !== user?.id || (access.name ?? name) !== name)) throw notFound(id);
    return task;
  }

  async #watch(id: string, until: (state: TaskState) => boolean): Promise<Watch> {
    const failure = this.resident(id)?.journal.failure;
    if (failure) throw failure;
    const watch = await this.#residents.withFeed(id, (feed) => feed.watch(until));
    this.#holdProcess();
    return watch;
  }

  /** Only a task's owner appends to it. If that is another process, it is asked to, until it does or it dies. */
  async #command(seen: TaskFold, command: Command): Promise<TaskFold> {
    const deadline = Date.now() + COMMAND_MS;
    let task = seen;
    for (; isDue(task, command); task = await this.#fold(command.id)) {
      const run = await this.#residents.acquire(command.id);
      if (run?.journal.closed) continue;
      if (run) return this.#apply(run, command).then(() => run.journal.feed.fold);
      if (Date.now() > deadline) {
        throw new HawserError("unavailable", `The process that runs task ${command.id} has not responded yet`);
      }
      await this.#store.post(command);
      await delay(POLL_MS / 2);
    }
    return task;
  }

  async #apply(run: Run, command: Command): Promise<void> {
    const { record } = command;
    try {
      if (!isDue(run.ledger.task, command)) return await run.journal.committed();
      if (record.type === "ended") run.end(record);
      else run.answer(record);
    } finally {
      run.start(this.#closing ? undefined : this.program);
    }
    await run.journal.committed();
  }

  async #wake(id: string): Promise<void> {
    if (this.#closing) return;
    // A failed claim has been logged, and is tried again at the next poll.
    const run = await this.#residents.acquire(id).catch(noop);
    if (run) run.start(this.#closing ? undefined : this.program);
  }

  async #poll(): Promise<void> {
    const { runs, dropped } = this.#residents;
    try {
      for (const command of await this.#store.takeCommands()) {
        const run = runs.get(command.id);
        // The sender learns from the journal whether its command was carried out.
        if (run && !run.journal.closed) this.#apply(run, command).catch(noop);
      }
      await Promise.all([...dropped, ...(await this.#store.due(this.app))].map((id) => this.#wake(id)));
      await this.#residents.refresh();
      await this.outbox.poll();
    } catch (error) {
      if (!(error instanceof StoreError)) this.log("error", `The store cannot be read: ${messageOf(error)}`);
    }
    this.#holdProcess();
  }

  /** The process stays alive for the poll only while someone here waits on a task that rests or runs elsewhere. */
  #holdProcess(): void {
    const { feeds, runs } = this.#residents;
    if (feeds.size > runs.size) this.#poller?.ref();
    else this.#poller?.unref();
  }

  #checkFilter({ name, user, contextId }: Filter): void {
    this.#assertOpen();
    checkStorable(`${name} ${user} ${contextId}`);
  }

  #assertOpen(): void {
    if (this.#closing) throw shuttingDown();
  }

  async #close(grace: number): Promise<void> {
    const { runs, feeds } = this.#residents;
    clearInterval(this.#poller);
    this.#stopping.abort();
    for (const run of runs.values()) run.draining = true;
    await this.#polling;
    const notified = this.outbox.close(grace);
    await this.#residents.settleClaims();
    const deadline = Date.now() + grace;
    while (Date.now() < deadline && runs.values().some((run) => run.fragile)) await delay(10);
    // A finished write reaches the code that awaits it, which may well end its task.
    await atMost(grace, Promise.allSettled(runs.values().map((run) => run.journal.committed())));
    await delay(0);
    const leaving = runs.values().map((run) => {
      run.journal.patient = false;
      run.leave(Date.now());
      return run.journal.committed();
    });
    await Promise.allSettled(leaving);
    for (const feed of feeds.values()) feed.fail(shuttingDown());
    await notified;
    await Promise.all([this.program?.close(), this.#store.close()]);
  }
}

function shuttingDown(): HawserError {
  return new HawserError("unavailable", "The runtime is shutting down. Unfinished tasks go on at its next start.");
}
