import type { Message as WireMessage } from "@ag-ui/core";
import { HawserError } from "../../core/errors.ts";
import { checkStorable, digest } from "../../core/ids.ts";
import { isObject } from "../../core/json.ts";
import { ensure } from "../../core/options.ts";
import type { Part } from "../../core/parts.ts";
import type { Answers } from "../../core/question.ts";
import { isSettled, type Task, type User } from "../../core/task.ts";
import type { Engine } from "../../engine/engine.ts";
import { type Conversation, conversationHolder } from "../../engine/holders.ts";
import type { Watch } from "../../engine/watch.ts";
import { actionIn, type Input, partsIn, toMessage } from "./input.ts";
import { type Reply, repliesIn } from "./questions.ts";

/** The key of the conversation's state that the page shares. */
const SHARED = "shared";
const MOST_PAUSED = 100;
const MOST_EARLIER = 1000;

/** A thread is a conversation. Of all that a run's input repeats, only what is new reaches it. */
export class Thread {
  /** The shared state, as far as the page knows it. */
  #known: string;
  readonly #engine: Engine;
  readonly #input: Input;
  readonly #access: { name: string; user: User | undefined };
  readonly #conversation: Conversation;

  constructor(engine: Engine, name: string, user: User | undefined, input: Input) {
    checkStorable(input.threadId);
    this.#engine = engine;
    this.#input = input;
    this.#access = { name, user };
    this.#conversation = { app: engine.app, name, user: user?.id ?? "", contextId: input.threadId };
    this.#known = JSON.stringify(input.state ?? {});
  }

  /** Gives the tasks that the run is about: those that it answers, and then the one that it starts or rejoins. */
  async *begin(): AsyncIterable<Watch> {
    const { messages } = this.#input;
    let answered = false;
    const replies = await repliesIn(this.#input, () => this.paused());
    for (const [id, own] of Map.groupBy(replies, ({ taskId }) => taskId)) {
      const watch = await this.#answer(id, own);
      answered ||= watch !== undefined;
      if (watch) yield watch;
    }
    const action = actionIn(this.#input);
    const end = messages.findLastIndex(({ role }) => role === "user") + 1;
    const fresh: Part[] = [];
    let [start, known]: [number, string?] = [end];
    for (let message = messages[start - 1]; message?.role === "user"; message = messages[--start - 1]) {
      known = await this.#taskOf(message.id);
      if (known) break;
      fresh.unshift(...partsIn(message.content));
    }
    // A page may leave an action among its properties while it goes on, or answers what the action led to.
    const speaks = fresh.length > 0 && (!action || end === messages.length);
    if (speaks) yield this.#submit((messages[end - 1] as WireMessage).id, fresh, messages.slice(0, start));
    const acted = action && (await this.#taskOf(action.id));
    if (action && !acted && !answered) return yield this.#submit(action.id, [action.part], []);
    if (speaks || answered) return;
    known = acted ?? known;
    const answers = replies.length > 0 || messages.at(-1)?.role === "tool";
    ensure(known, `The run has no message from the user${answers ? ", and what it answers was not found" : ""}`);
    yield this.#engine.watch(known, isSettled);
  }

  /** The shared state, if it has changed since the page last heard of it. */
  async changedState(): Promise<{ value: unknown } | undefined> {
    const json = await this.#storedState();
    if (json === this.#known) return undefined;
    this.#known = json;
    return { value: JSON.parse(json) };
  }

  /** Oldest first. */
  async paused(): Promise<Task[]> {
    const { name, user, contextId } = this.#conversation;
    const states = ["input-required", "auth-required"] as const;
    return (await this.#engine.list({ name, user, contextId, states, limit: MOST_PAUSED })).tasks.reverse();
  }

  /** Oldest first. */
  async turnsBefore({ id, createdAt }: Task): Promise<Task[]> {
    const { name, user, contextId } = this.#conversation;
    const { tasks } = await this.#engine.list({ name, user, contextId, limit: MOST_EARLIER });
    return tasks
      .filter((task) => task.id !== id && task.createdAt <= createdAt)
      .sort((one, other) => one.createdAt - other.createdAt);
  }

  #taskOf(messageId: string): Promise<string | undefined> {
    return this.#engine.findByKey({ ...this.#access, key: this.#keyOf(messageId) });
  }

  async #storedState(): Promise<string> {
    return (await this.#engine.store.state(conversationHolder(this.#conversation), SHARED))[0]?.[1] ?? "{}";
  }

  /** A page that has just loaded has an empty state, which takes nothing away. It is taken once in a run. */
  async #takeState(): Promise<void> {
    const { state, runId } = this.#input;
    if (state === undefined || (isObject(state) && Object.keys(state).length === 0)) return;
    const holder = conversationHolder(this.#conversation);
    const once = digest(JSON.stringify([holder, runId]));
    await this.#engine.store.change(holder, { type: "set", key: SHARED, json: this.#known }, once);
  }

  /** A question that is no longer open has been answered, by this page or elsewhere, so its task is only followed. */
  async #answer(id: string, replies: Reply[]): Promise<Watch | undefined> {
    const task = await this.#engine.get(id, this.#access).catch((error) => {
      if (!(error instanceof HawserError && error.code === "not-found")) throw error;
    });
    if (task?.contextId !== this.#input.threadId) return undefined;
    const answers: Answers = {};
    for (const { questionId, valueFor } of replies) {
      const question = task.questions.find((open) => open.id === questionId);
      const value = question && valueFor(question);
      if (value !== undefined) answers[questionId] = value;
    }
    if (Object.keys(answers).length === 0) return this.#engine.watch(id, isSettled);
    await this.#takeState();
    return this.#engine.answer(id, { id: digest(JSON.stringify(answers)), answers });
  }

  async #submit(id: string, parts: Part[], earlier: WireMessage[]): Promise<Watch> {
    const { contextId } = this.#conversation;
    const unseen =
      earlier.length > 0 && (await this.#engine.store.list({ ...this.#conversation, limit: 1 })).length === 0;
    const message = toMessage(this.#input, id, parts, unseen ? earlier : []);
    await this.#takeState();
    return this.#engine.submit({ kind: "agent", ...this.#access, contextId, message, key: this.#keyOf(id) });
  }

  /** Keys of different protocols share one space, and a message's id is its own only within its thread. */
  #keyOf(messageId: string): string {
    return `ag-ui:${digest(JSON.stringify([this.#input.threadId, messageId]))}`;
  }
}
