import { causesOf, messageOf, UnknownOutcomeError } from "../../../core/errors.ts";
import { digest } from "../../../core/ids.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import type { Output } from "../../../core/parts.ts";
import { atMost, never } from "../../../core/promises.ts";
import { nextLook } from "../../../engine/alarms.ts";
import { SignInError } from "../../../engine/outside.ts";
import { withSignIn } from "../../../engine/sign-in.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND } from "../../json-rpc.ts";
import { backOff } from "./back-off.ts";
import type { Connection } from "./connection.ts";
import { isFinalRefusal, refusalIn } from "./errors.ts";
import type { Floor } from "./floor.ts";
import type { Replies, Saved } from "./replies.ts";
import { outputFor } from "./results.ts";
import type { Answerer } from "./rpc.ts";
import { report } from "./send.ts";

const DEFAULT_POLL_MS = 1000;
const MIN_POLL_MS = 20;
const MAX_POLL_MS = 600_000;
const SLOTS = "mcp:task:";

/**
 * `failure` is the server's, in words that follow its name. `error` is ours, and leaves its task running. `gone` is how
 * it said that it has no such task.
 */
type Ending = { result: JsonObject } | { failure: string } | { error: unknown } | { gone: unknown };

/** Whether the error says that the server has no such task. Not all give that the code that the specification does. */
export function isGone(error: unknown): boolean {
  const { code = 0, message = "" } = refusalIn(error) ?? {};
  const inWords = /\btask\b.*\b(not found|expired)|\b(unknown|no such) task\b/i.test(message);
  return inWords || [INVALID_PARAMS, METHOD_NOT_FOUND].includes(code);
}

/** Follows the task that a server made of a call, in either revision's form, carrying its questions and answers. */
export class TaskFollower {
  readonly #replies: Replies;
  readonly #taskId: string;
  readonly #call: NonNullable<Saved["task"]>;
  /** The server's open requests by slot, with their replies once there are any. */
  readonly #asking = new Map<string, { key: string; reply?: JsonObject }>();
  #woken = Promise.withResolvers<void>();
  #ending: Ending | undefined;
  #pollMs = DEFAULT_POLL_MS;
  #failures = 0;
  #floor: Floor | undefined;

  constructor(replies: Replies, taskId: string) {
    this.#replies = replies;
    this.#taskId = taskId;
    this.#call = replies.saved.task as NonNullable<Saved["task"]>;
  }

  /** Gives nothing if the server has lost the task of a call that is safe to make again. */
  async run(): Promise<Output | undefined> {
    const { step, pool } = this.#replies;
    const { run } = step;
    const wake = () => this.#wake();
    run.signal.addEventListener("abort", wake);
    step.wakeAt = () => Math.max(nextLook(run.ledger.task.updatedAt), Date.now() + this.#pollMs);
    run.restWhenIdle();
    try {
      // A sign-in is asked for here, as after one further up the call would be made again.
      await withSignIn(step, () => this.#follow());
    } finally {
      // A step that only leaves memory still has its task.
      if (!run.stopped || run.ended) this.#floor?.tasks.delete(this.#taskId);
      step.wakeAt = undefined;
      run.signal.removeEventListener("abort", wake);
    }
    const ending = this.#ending;
    if (!ending || run.stopped) return never();
    if ("gone" in ending) return this.#forgotten(ending.gone);
    // The link stays, so that the task is cancelled with ours.
    if ("error" in ending) throw ending.error;
    step.record({ type: "unlinked", step: step.key });
    if ("failure" in ending) throw new Error(`MCP server "${pool.settings.name}" ${ending.failure}`);
    return outputFor(pool.settings, { name: this.#call.tool, outputSchema: this.#call.outputSchema }, ending.result);
  }

  async #follow(): Promise<void> {
    const { step, pool } = this.#replies;
    while (!this.#ending && !step.run.stopped) {
      try {
        await pool.read(step.context, (connection) => this.#watch(connection));
      } catch (error) {
        if (step.run.stopped) return;
        if (causesOf(error).some((cause) => cause instanceof SignInError)) throw error;
        if (isGone(error)) this.#end({ gone: error });
        else await this.#outage(error);
      }
    }
  }

  async #watch(connection: Connection): Promise<void> {
    const { run } = this.#replies.step;
    const taskId = this.#taskId;
    const leaving = new AbortController();
    const answer: Answerer = (request, signal) =>
      this.#replies.live(request, connection.revision, [signal, leaving.signal, run.signal]);
    const progressed = (params: JsonObject) => report({ replies: this.#replies, subject: this.#call.tool }, params);
    connection.watchTask(taskId, { changed: () => this.#wake(), progressed, answer }, leaving.signal);
    this.#floor = connection.floor;
    this.#floor?.tasks.set(taskId, run.ledger.task.created.user?.id);
    let fetching = false;
    try {
      while (!this.#ending && !run.stopped) {
        this.#woken = Promise.withResolvers<void>();
        await this.#sendReplies(connection);
        const task = await connection.ask("tasks/get", { taskId });
        this.#heard(task);
        if (connection.stateless) this.#relay(task);
        else if (task.status === "cancelled") this.#ending = endingOf(task);
        else if (task.status !== "working" && !fetching) {
          // In 2025-11-25 this one request brings the task's questions, and then its result.
          fetching = true;
          void connection.rpc.request("tasks/result", { taskId }, { signal: leaving.signal, onRequest: answer }).then(
            (result) => this.#end({ result }),
            (error) => {
              fetching = false;
              if (!isFinalRefusal(error) || task.status === "input_required") return;
              // A call that ended in an error has a task that failed, so after one that completed the result is lost.
              this.#end(task.status === "completed" ? { gone: error } : { failure: `failed: ${error.message}` });
            },
          );
        }
        if (!this.#ending) await atMost(this.#pollMs, this.#woken.promise);
      }
    } finally {
      leaving.abort();
    }
  }

  #heard({ status, statusMessage: message, pollIntervalMs, pollInterval }: JsonObject): void {
    const asked = pollIntervalMs ?? pollInterval;
    if (typeof asked === "number") this.#pollMs = Math.min(Math.max(asked, MIN_POLL_MS), MAX_POLL_MS);
    this.#failures = 0;
    if (status === "working" && typeof message === "string") this.#progress(message);
  }

  /** Makes this step's questions follow those of the task. */
  #relay(task: JsonObject): void {
    const replies = this.#replies;
    this.#ending ??= endingOf(task);
    const requests = Object.entries(task.status === "input_required" ? (task.inputRequests ?? {}) : {});
    const open = new Map(requests.map((entry) => [`${SLOTS}${digest(this.#taskId + entry[0])}:`, entry]));
    replies.withdrawExcept(SLOTS, open.keys());
    for (const slot of this.#asking.keys()) if (!open.has(slot)) this.#asking.delete(slot);
    for (const [slot, [key, request]] of open) {
      if (this.#asking.has(slot) || replies.saved.replied?.includes(slot)) continue;
      const asking: { key: string; reply?: JsonObject } = { key };
      this.#asking.set(slot, asking);
      replies.to(request, slot).then(
        (reply) => {
          asking.reply = reply;
          this.#wake();
        },
        (error) => this.#end({ error }),
      );
    }
  }

  /** A server ignores a reply that it has had, so one whose acknowledgement was lost is simply sent again. */
  async #sendReplies(connection: Connection): Promise<void> {
    const ready = [...this.#asking].filter(([, { reply }]) => reply);
    if (ready.length === 0) return;
    const inputResponses = Object.fromEntries(ready.map(([, { key, reply }]) => [key, reply as JsonObject]));
    try {
      await connection.ask("tasks/update", { taskId: this.#taskId, inputResponses });
    } catch (error) {
      if (!isGone(error)) throw error;
      // The same code may mean that the reply is not taken. If it is the task that is gone, this says so.
      const { status } = await connection.ask("tasks/get", { taskId: this.#taskId });
      if (status === "input_required") this.#end({ error: new Error(connection.describe(error)) });
    }
    for (const [slot] of ready) {
      this.#asking.delete(slot);
      this.#replies.markReplied(slot);
    }
  }

  /** What a write did before the server lost its task is for a person to find out. */
  async #forgotten(cause: unknown): Promise<undefined> {
    const { step, pool } = this.#replies;
    this.#replies.withdrawExcept(SLOTS, []);
    this.#replies.note({ requests: undefined, state: undefined });
    if (this.#call.write) await step.enter("write");
    step.record({ type: "unlinked", step: step.key });
    if (!this.#call.write) return undefined;
    throw new UnknownOutcomeError(`MCP server "${pool.settings.name}" no longer has the call's task`, { cause });
  }

  async #outage(error: unknown): Promise<void> {
    const { step, pool } = this.#replies;
    if (this.#failures === 0) pool.host.log("warning", `Task ${step.run.id} is waiting: ${messageOf(error)}`);
    this.#progress(`Waiting for MCP server "${pool.settings.name}", which cannot be reached`);
    this.#woken = Promise.withResolvers<void>();
    await atMost(backOff(Math.min(this.#failures++, 5)), this.#woken.promise);
  }

  #progress(message: string): void {
    const replies = this.#replies;
    if (replies.step.run.ledger.task.status.note !== message)
      report({ replies, subject: this.#call.tool }, { message });
  }

  #end(ending: Ending): void {
    this.#ending ??= ending;
    this.#wake();
  }

  #wake(): void {
    this.#woken.resolve();
  }
}

function endingOf({ status, statusMessage, result, error }: JsonObject): Ending | undefined {
  const reason = (isObject(error) ? error.message : undefined) ?? statusMessage;
  const because = reason ? `: ${reason}` : "";
  if (status === "completed") return isObject(result) ? { result } : { failure: "completed the call with no result" };
  if (status === "failed") return { failure: `failed${because}` };
  return status === "cancelled" ? { failure: `cancelled the call${because}` } : undefined;
}
