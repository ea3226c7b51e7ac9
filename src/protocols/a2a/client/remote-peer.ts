import { HawserError } from "../../../core/errors.ts";
import { withHistory } from "../../../core/history.ts";
import { atMost } from "../../../core/promises.ts";
import type { Link } from "../../../core/records.ts";
import { isFinal } from "../../../core/task.ts";
import type { Trail } from "../../../core/trail.ts";
import { forCaller } from "../../../engine/definitions.ts";
import { type Peer, PeerError, type PeerMessage, type PeerTask } from "../../../engine/peer.ts";
import { BY_MESSAGE_KEY } from "../extension.ts";
import type { Sent } from "../wire/dialect.ts";
import { A2aError, type Reason } from "../wire/errors.ts";
import type { Request } from "../wire/operations.ts";
import { toWireMessage } from "../wire/parts.ts";
import type { WireEvent } from "../wire/schemas.ts";
import type { Connection, Use } from "./connection.ts";
import { listenAt } from "./notifications.ts";
import type { Updates } from "./options.ts";
import { answerParts } from "./questions.ts";
import { Tracker } from "./tracker.ts";

const CANCEL_MS = 10_000;
const SNAPSHOT_MS = 2000;
/** How long to wait for a notification before asking anyway: at first, and once one has come. */
const UNPROVEN_MS = 2000;
const BACKSTOP_MS = 30_000;
const NOTHING_TO_CANCEL: Reason[] = [
  "TASK_NOT_FOUND",
  "TASK_NOT_CANCELABLE",
  "UNSUPPORTED_OPERATION",
  "METHOD_NOT_FOUND",
];

/** A remote agent, as one caller uses it. */
export class RemotePeer implements Peer {
  readonly name: string;
  readonly description: string;
  readonly deduplicates: boolean;
  readonly #connection: Connection;
  readonly #use: Use;
  readonly #updates: Updates;

  constructor(connection: Connection, use: Use, updates: Updates) {
    const { card } = connection;
    this.name = card.name.replace(/[^\w-]+/g, "_").slice(0, 64);
    this.description = card.description ?? "";
    this.deduplicates = connection.deduplicates;
    this.#connection = connection;
    this.#use = use;
    this.#updates = updates;
  }

  get facts(): Peer["facts"] {
    return this.#connection.facts;
  }

  async *send(message: PeerMessage, signal: AbortSignal): AsyncIterable<PeerTask> {
    const answering = "answers" in message ? message : undefined;
    const operation = this.#updates === "stream" ? "SendStreamingMessage" : "SendMessage";
    const tracker = new Tracker(this.#connection.settings);
    let task: PeerTask | undefined;
    let partial = false;
    try {
      for await (const event of this.#send(operation, await this.#requestFor(message), signal, message.trail)) {
        const first = task === undefined;
        task = tracker.apply(event);
        if (answering && first && !this.deduplicates) {
          // Many streams begin with the task as it was stored, still showing the question just answered.
          const stale = event.task && task.questions.some(({ id }) => id in answering.answers);
          if (stale && operation === "SendStreamingMessage") task = tracker.resume();
          // One that does not lacks the artifacts from before the pause.
          partial = !event.task && !event.message;
        }
        if (partial && isFinal(task.state)) {
          yield { ...task, state: "working", parts: [], appended: { text: "" } };
          const whole = await this.get(task.id, signal);
          // A peer may tell of the end before it has stored it. The next watch then has it.
          if (isFinal(whole.state)) yield whole;
          return;
        }
        yield task;
      }
    } catch (error) {
      // After the acknowledgement, a broken stream is a matter for the next watch.
      if (task && error instanceof PeerError) return;
      if (task && error instanceof A2aError) yield await this.#afterError(task, error, signal);
      else if (answering && refusedFor(error, "UNSUPPORTED_OPERATION")) yield* this.watch(answering.taskId, signal);
      else throw this.#explain(error, answering !== undefined);
    }
  }

  async *watch(id: string, signal: AbortSignal): AsyncIterable<PeerTask> {
    if (this.#updates === "push") yield* this.#notified(id, signal);
    else if (this.#updates === "stream" && this.#connection.snapshots) yield* this.#subscribed(id, signal);
    yield await this.get(id, signal);
  }

  async cancel({ taskId, messageId }: Link): Promise<void> {
    const request = { id: taskId || messageId, metadata: taskId ? undefined : { [BY_MESSAGE_KEY]: true } };
    try {
      await this.#call("CancelTask", request, AbortSignal.timeout(CANCEL_MS));
    } catch (error) {
      if (!refusedFor(error, ...NOTHING_TO_CANCEL)) throw this.#explain(error, false);
    }
  }

  async #requestFor(message: PeerMessage): Promise<Request<"SendMessage">> {
    const { metadata: usual, history } = this.#connection.settings;
    const answering = "answers" in message;
    const stateless = history && !answering;
    const parts = answering
      ? answerParts(message.answers, this.deduplicates)
      : withHistory(message.parts, (stateless && this.#use.caller.history) || []);
    const { id, contextId } = message;
    const sent = toWireMessage({ id, role: "user", parts }, answering ? message.taskId : undefined, contextId);
    const metadata = { ...(await forCaller(usual, this.#use.caller)), ...message.metadata };
    return {
      message: { ...sent, contextId: (!stateless && contextId) || undefined } as Request<"SendMessage">["message"],
      // A peer may show a question until it has done with the answer, so polling could take it for a new one.
      configuration: {
        returnImmediately: this.#updates !== "stream" && (!answering || this.deduplicates),
        historyLength: 0,
      },
      metadata: Object.keys(metadata).length > 0 ? metadata : undefined,
    };
  }

  /** An agent that ends its stream with an error has failed, whether or not it has stored that. */
  async #afterError(seen: PeerTask, error: A2aError, signal: AbortSignal): Promise<PeerTask> {
    const task = await this.get(seen.id, signal).catch(() => seen);
    const unexplained = task.state === "failed" && task.parts.length === 0;
    if (unexplained) return { ...task, parts: [{ type: "text", text: error.message }] };
    if (isFinal(task.state)) return task;
    throw new Error(`${this.#connection.settings.label} failed: ${error.message}`, { cause: error });
  }

  /** Without a snapshot, what was missed is not known, so the task has to be polled. */
  async *#subscribed(id: string, signal: AbortSignal): AsyncIterable<PeerTask> {
    const connection = this.#connection;
    const tracker = new Tracker(connection.settings);
    const abort = new AbortController();
    const giveUp = () => {
      connection.snapshots = this.deduplicates;
      abort.abort();
    };
    let waiting: NodeJS.Timeout | undefined = setTimeout(giveUp, SNAPSHOT_MS);
    signal.addEventListener("abort", () => abort.abort());
    try {
      for await (const event of this.#send("SubscribeToTask", { id }, abort.signal)) {
        if (waiting && !event.task) return giveUp();
        clearTimeout(waiting);
        waiting = undefined;
        yield tracker.apply(event);
      }
    } catch (error) {
      // A finished task cannot be subscribed to. Asking tells whether that was it.
      if (!isFromTheWay(error)) throw error;
    } finally {
      clearTimeout(waiting);
    }
  }

  async *#notified(taskId: string, signal: AbortSignal): AsyncIterable<PeerTask> {
    const connection = this.#connection;
    let changed = Promise.withResolvers<void>();
    const wake = () => changed.resolve();
    const { url, stop } = listenAt(this.#use.outside.notifyUrl as string, () => {
      connection.notifies = true;
      wake();
    });
    signal.addEventListener("abort", stop);
    signal.addEventListener("abort", wake);
    try {
      await this.#call("CreateTaskPushNotificationConfig", { taskId, id: "hawser", url }, signal);
    } catch (error) {
      stop();
      if (isFromTheWay(error)) return;
      throw error;
    }
    while (!signal.aborted) {
      changed = Promise.withResolvers<void>();
      yield await this.get(taskId, signal);
      await atMost(connection.notifies ? BACKSTOP_MS : UNPROVEN_MS, changed.promise);
    }
  }

  async get(id: string, signal: AbortSignal): Promise<PeerTask> {
    const event = await this.#call("GetTask", { id, historyLength: 0 }, signal).catch((error) => {
      if (!isFromTheWay(error)) throw error;
      // Failing to look, as during a deploy, says nothing of the task, which may yet have its effects.
      const cause = this.#explain(error, true);
      throw cause instanceof PeerError ? cause : new PeerError("lost", cause.message, { cause });
    });
    if (!event) throw new PeerError("lost", `${this.#connection.settings.label} gave no reply`);
    return new Tracker(this.#connection.settings).apply(event);
  }

  #send<Op extends Sent>(
    operation: Op,
    request: Request<Op>,
    signal: AbortSignal,
    trail?: Trail,
  ): AsyncIterable<WireEvent> {
    return this.#connection.send(operation, request, { ...this.#use, trail }, signal);
  }

  async #call<Op extends Sent>(
    operation: Op,
    request: Request<Op>,
    signal: AbortSignal,
  ): Promise<WireEvent | undefined> {
    let response: WireEvent | undefined;
    for await (response of this.#send(operation, request, signal));
    return response;
  }

  /** The agent's own refusal is final. */
  #explain(error: unknown, aboutTask: boolean): Error {
    const { label } = this.#connection.settings;
    if (aboutTask && refusedFor(error, "TASK_NOT_FOUND"))
      return new PeerError("gone", `${label} no longer has the task`);
    return error instanceof A2aError
      ? new Error(`${label} refused the request: ${error.message}`, { cause: error })
      : (error as Error);
  }
}

function refusedFor(error: unknown, ...reasons: Reason[]): boolean {
  return error instanceof A2aError && reasons.includes(error.reason);
}

/** Unlike a reply that is invalid or too large, or an interceptor's veto, these may pass. */
function isFromTheWay(error: unknown): boolean {
  return error instanceof A2aError || error instanceof PeerError || error instanceof HawserError;
}
