import {
  type AgentContext,
  type ContentBlock,
  RequestError,
  type RequestPermissionResponse,
  type SessionUpdate,
  type StopReason,
} from "@agentclientprotocol/sdk";
import { answersIn } from "../../core/answers.ts";
import { HawserError } from "../../core/errors.ts";
import { eventsBetween } from "../../core/events.ts";
import { newId } from "../../core/ids.ts";
import type { Json } from "../../core/json.ts";
import type { Part } from "../../core/parts.ts";
import { noop } from "../../core/promises.ts";
import { type Question, questionText } from "../../core/question.ts";
import { isFinal, isSettled, REPLY_ID, type Task } from "../../core/task.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Watch } from "../../engine/watch.ts";
import { fromBlock, said, toBlock, updatesOf } from "./content.ts";

const PERMISSIONS = [
  { optionId: "allow", name: "Allow", kind: "allow_once" },
  { optionId: "refuse", name: "Refuse", kind: "reject_once" },
] as const;

type Turn = { task?: string; cancelled: PromiseWithResolvers<undefined>; isCancelled?: true };

export interface SessionInit {
  engine: Engine;
  agent: string;
  sessionId: string;
  client: AgentContext;
  /** Puts a question as a form. Gives nothing if the editor has none, or the person closes it. */
  form(question: Question): Promise<Json | undefined>;
}

/** An editor's session is a conversation. */
export class EditorSession {
  readonly #init: SessionInit;
  /** The prompt under way. */
  #turn: Turn | undefined;
  /** What the editor has been told of the task that it last heard of. */
  #told: Task | undefined;

  constructor(init: SessionInit) {
    this.#init = init;
  }

  /** Says whether the session is in the store. The editor is taken to have all of it so far. */
  async rejoin(): Promise<boolean> {
    [this.#told] = await this.#tasks(1);
    return this.#told !== undefined;
  }

  async replay(): Promise<void> {
    for (const task of await this.#tasks()) {
      for (const part of task.history[0]?.parts ?? [])
        await this.#tell({ sessionUpdate: "user_message_chunk", content: toBlock(part) });
      for (const artifact of task.artifacts) await this.#tell(...updatesOf(task.id, artifact));
      await this.#tell(...task.questions.map((question) => said(`\n\n${questionText(question)}`)));
      this.#told = task;
    }
  }

  async prompt(blocks: ContentBlock[]): Promise<StopReason> {
    const turn: Turn = { cancelled: Promise.withResolvers() };
    this.#turn = turn;
    const shown = this.#told;
    try {
      await this.#catchUp(turn);
      if (turn.isCancelled) return "cancelled";
      const watch = await this.#deliver(blocks.map(fromBlock), shown);
      return await this.#take(turn, watch);
    } finally {
      if (this.#turn === turn) this.#turn = undefined;
    }
  }

  /** A turn may have gone on unseen, after a restart or an answer from elsewhere. It comes before the next. */
  async #catchUp(turn: Turn): Promise<void> {
    const [{ engine }, told] = [this.#init, this.#told];
    if (!told || isFinal(told.state)) return;
    if (isSettled(told.state) && (await engine.get(told.id)).revision === told.revision) return;
    await this.#take(turn, await engine.watch(told.id, isSettled)).catch((error) => {
      if (!(error instanceof RequestError)) throw error;
      return this.#tell(said(`\n\n${error.message}\n\n`));
    });
    turn.task = undefined;
  }

  async #take(turn: Turn, first: Watch): Promise<StopReason> {
    let watch = first;
    turn.task = watch.task.id;
    if (turn.isCancelled) this.cancel();
    for (;;) {
      const task = await this.#follow(watch);
      const { id, state, questions, error } = task;
      if (turn.isCancelled || state === "canceled") return "cancelled";
      if (state === "completed") return "end_turn";
      const [question] = questions;
      if (!question || state === "parked") {
        if (state !== "rejected") throw new RequestError(-32603, error ?? `The task is ${state}`);
        await this.#tell(said(error ?? ""));
        return "refusal";
      }
      const value = await Promise.race([this.#ask(id, question), turn.cancelled.promise]);
      if (turn.isCancelled) return "cancelled";
      const answered = value === undefined ? undefined : await this.#answer(id, { answers: { [question.id]: value } });
      if (!answered) {
        // The next prompt is then the answer.
        await this.#tell(said(`\n\n${[task.note, questionText(question)].filter(Boolean).join("\n")}`));
        return "end_turn";
      }
      watch = answered;
    }
  }

  cancel(): void {
    const turn = this.#turn;
    if (!turn) return;
    turn.isCancelled = true;
    const cancelling = turn.task ? this.#init.engine.cancel(turn.task) : undefined;
    void cancelling?.catch(noop).then(() => turn.cancelled.resolve(undefined));
  }

  async #tasks(limit = Number.MAX_SAFE_INTEGER - 1): Promise<Task[]> {
    const { engine, agent: name, sessionId: contextId } = this.#init;
    const { tasks } = await engine.list({ name, contextId, user: "", limit });
    return tasks.sort((one, other) => one.createdAt - other.createdAt);
  }

  /** Words answer the question that the person was last shown. If that is an approval and they do not, they start a new turn. */
  async #deliver(parts: Part[], shown: Task | undefined): Promise<Watch> {
    const { engine, agent: name, sessionId: contextId } = this.#init;
    const last = shown?.questions[0] && (await engine.get(shown.id));
    const question = last?.questions.find(({ id }) => id === shown?.questions[0]?.id);
    // The person was shown only the first, so where several are open the answer must name it.
    const isOneOfMany = question && last?.questions.length !== 1 && parts.every(({ type }) => type === "text");
    const named: Part[] = isOneOfMany ? [{ type: "data", data: { answers: answersIn(parts, [question]) } }] : parts;
    const reply = { parts: named, askAgain: question?.kind !== "approval" };
    const answered = last && question && (await this.#answer(last.id, reply));
    return answered || engine.submit({ kind: "agent", name, contextId, message: { id: newId(), role: "user", parts } });
  }

  /** Gives nothing if the answer does not fit. A question that was answered elsewhere is simply over. */
  async #answer(id: string, reply: Parameters<Engine["answer"]>[1]): Promise<Watch | undefined> {
    const { engine } = this.#init;
    try {
      return await engine.answer(id, reply);
    } catch (error) {
      if (!(error instanceof HawserError) || error.code === "unavailable") throw error;
      return error.code === "invalid" ? undefined : engine.watch(id, isSettled);
    }
  }

  /** An editor may allow every permission by itself, so nothing but an approval is put as one. */
  async #ask(taskId: string, question: Question): Promise<Json | undefined> {
    const { client, sessionId, form } = this.#init;
    const { id, kind, message: title, args: rawInput } = question;
    if (kind !== "approval") return form(question);
    const toolCall = { toolCallId: `${taskId}:${id}`, title, rawInput, status: "pending" as const };
    await this.#tell({ sessionUpdate: "tool_call", ...toolCall });
    const { outcome } = await client.request<RequestPermissionResponse>("session/request_permission", {
      sessionId,
      toolCall,
      options: [...PERMISSIONS],
    });
    const allowed = outcome.outcome === "selected" ? outcome.optionId === "allow" : undefined;
    await this.#tell({
      sessionUpdate: "tool_call_update",
      toolCallId: toolCall.toolCallId,
      status: allowed ? "completed" : "failed",
    });
    return allowed;
  }

  async #follow(watch: Watch): Promise<Task> {
    const { id } = watch.task;
    const before = this.#told?.id === id ? this.#told : undefined;
    let spoken = before?.artifacts.some((artifact) => artifact.id === REPLY_ID);
    for (const events of [eventsBetween(before, watch.task), watch]) {
      for await (const event of events) {
        // Text cannot be taken back, so what replaces it is a new paragraph.
        if (event.type === "text") await this.#tell(said((event.replace && spoken ? "\n\n" : "") + event.text));
        if (event.type === "artifact") await this.#tell(...updatesOf(id, event.artifact));
        spoken ||= event.type === "text";
      }
    }
    this.#told = watch.last;
    return watch.last as Task;
  }

  async #tell(...updates: SessionUpdate[]): Promise<void> {
    const { client, sessionId } = this.#init;
    for (const update of updates) await client.notify("session/update", { sessionId, update });
  }
}
