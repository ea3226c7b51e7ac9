import { checkStorable, newId } from "../core/ids.ts";
import type { Memories, State } from "../core/memory.ts";
import { checkOptions, ensure } from "../core/options.ts";
import { type Input, toParts } from "../core/parts.ts";
import type { Task, TaskState, User } from "../core/task.ts";
import type { Agent } from "../engine/definitions.ts";
import type { Engine } from "../engine/engine.ts";
import { type Conversation, conversationHolder, type Reach, reachDirectly, userHolder } from "../engine/holders.ts";
import { memoriesAt } from "../engine/memories.ts";
import { stateAt } from "../engine/state.ts";
import { activeTraceparent } from "../engine/telemetry.ts";
import type { Watch } from "../engine/watch.ts";
import type { Holder } from "../store/store.ts";
import { type App, toApp } from "./app.ts";
import { openEngine, START_KEYS, type StartOptions } from "./open-engine.ts";
import { resultOf, TaskHandle, type TaskResult } from "./task-handle.ts";

/** Names a conversation, or with only `user`, all of that user's. */
export interface Whose {
  /** The name of one of the app's agents. The default is the first. */
  agent?: string;
  /** Turns with the same id, agent and user are one conversation. */
  contextId?: string;
  user?: string | User;
}

export interface SendOptions extends Whose {
  /** Sending again under the same id gives the first task, also after a restart. */
  messageId?: string;
}

export interface RunOptions extends SendOptions {
  /** Cancels the task. */
  signal?: AbortSignal;
}

const WHOSE_KEYS = ["agent", "contextId", "user"];

/** An app running in this process. */
export class Runtime {
  readonly #engine: Engine;
  readonly #app: App;
  readonly #grace: number | undefined;

  constructor(engine: Engine, app: App, grace?: number) {
    this.#engine = engine;
    this.#app = app;
    this.#grace = grace;
  }

  /** Starts a task, and waits until it ends or pauses. A failure is a result too. */
  async run(input: Input, options: RunOptions = {}): Promise<TaskResult> {
    const { signal } = options;
    signal?.throwIfAborted();
    const watch = await this.#submit(input, options);
    const cancel = () => this.#engine.abandon(watch.task.id);
    signal?.addEventListener("abort", cancel);
    if (signal?.aborted) cancel();
    try {
      return resultOf((await watch.settled()) as Task);
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Starts a task, and resolves once it is on disk. */
  async send(input: Input, options: SendOptions = {}): Promise<TaskHandle> {
    const watch = await this.#submit(input, options);
    return new TaskHandle(this.#engine, watch.task, watch);
  }

  /** A task of this app, whichever process started it. */
  async task(id: string): Promise<TaskHandle> {
    return new TaskHandle(this.#engine, await this.#engine.get(id));
  }

  /** The app's tasks, most recently changed first. */
  async tasks(filter: Whose & { state?: TaskState; limit?: number } = {}): Promise<Task[]> {
    checkOptions("runtime.tasks()", filter, [...WHOSE_KEYS, "state", "limit"]);
    const { agent: name, contextId, state, limit = 100 } = filter;
    const user = userOf(filter)?.id;
    return (await this.#engine.list({ name, contextId, user, states: state && [state], limit })).tasks;
  }

  /** What `ctx.state` is in that conversation, which need not have begun. */
  state(whose: Whose & { contextId: string }): State {
    ensure(whose?.contextId !== undefined, 'A conversation\'s state needs its "contextId"');
    return stateAt(this.#reach(whose, conversationHolder));
  }

  /** What `ctx.userState` is for that user, or in that conversation of a caller who is not signed in. */
  userState(whose: Whose): State {
    return stateAt(this.#reach(whose, userHolder));
  }

  /** The same for `ctx.memory`. */
  memory(whose: Whose): Memories {
    return memoriesAt(this.#reach(whose, userHolder));
  }

  /** Cancels the user's tasks, and removes them with the user's state, memories and tokens. Gives the number of tasks. */
  erase(user: string): Promise<number> {
    checkId(user ?? "");
    return this.#engine.erase(user);
  }

  /** Cancels nothing: unfinished tasks go on at the next start. */
  close(): Promise<void> {
    return this.#engine.close(this.#grace);
  }

  #reach(whose: Whose, holderOf: (conversation: Conversation) => Holder): Reach {
    checkOptions("A user or a conversation", whose, WHOSE_KEYS);
    const { contextId = "" } = whose;
    const user = userOf(whose)?.id ?? "";
    checkId(whose.contextId);
    ensure(user || contextId, 'Say whose it is, with "user" or "contextId"');
    const name = contextId && this.#agentOf(whose);
    return reachDirectly(() => this.#engine.store, holderOf({ app: this.#app.name, name, user, contextId }));
  }

  #agentOf(whose: Whose): string {
    const { agents, name: appName } = this.#app;
    const { agent: name = agents[0]?.name } = whose;
    ensure(name !== undefined, `App "${appName}" has no agent to send to`);
    ensure(
      agents.some((agent) => agent.name === name),
      `App "${appName}" has no agent "${name}"`,
    );
    return name;
  }

  #submit(input: Input, options: SendOptions): Promise<Watch> {
    checkOptions("A request", options, [...WHOSE_KEYS, "messageId", "signal"]);
    const { contextId, messageId: key } = options;
    const name = this.#agentOf(options);
    const user = userOf(options);
    checkId(contextId);
    checkId(key);
    const parts = toParts(input, "The request");
    ensure(parts.length > 0, "The request is empty");
    const traceparent = activeTraceparent();
    return this.#engine.submit({
      trail: traceparent ? { traceparent } : undefined,
      kind: "agent",
      name,
      user,
      contextId,
      key,
      message: { id: key ?? newId(), role: "user", parts },
    });
  }
}

function userOf({ user }: Whose): User | undefined {
  if (user === undefined) return undefined;
  const whole = typeof user === "string" ? { id: user, scopes: [] } : user;
  ensure(whole?.id, "A user needs an id");
  checkId(whole.id);
  return whole;
}

function checkId(id: unknown): void {
  if (id === undefined) return;
  ensure(typeof id === "string" && id !== "", "An id must be a string that is not empty");
  checkStorable(id);
}

/** Runs an app in this process, and takes up its unfinished tasks. */
export async function start(target: App | Agent, options: StartOptions = {}): Promise<Runtime> {
  checkOptions("start()", options, START_KEYS);
  const app = toApp(target);
  return new Runtime(await openEngine(app, options), app, options.grace);
}
