import { randomUUID } from "node:crypto";
import { deferred } from "../../../core/promises.ts";
import type { Question } from "../../../core/question.ts";
import { isFinal, isSettled, type Task } from "../../../core/task.ts";
import type { Engine } from "../../../engine/engine.ts";
import type { Watch } from "../../../engine/watch.ts";
import type { RpcId, RpcMessage } from "../../json-rpc.ts";
import { toToolResult } from "../content.ts";
import { toElicitation } from "../forms.ts";
import { META, STATELESS } from "../revisions.ts";
import { answerForms, type Untaken } from "./answer-forms.ts";
import type { Channel, Client } from "./channel.ts";

/** How many answers in a row may fail to fit before an older client is no longer asked. It may have no person. */
const MAX_MISFITS = 3;

export type CallResult = Record<string, unknown> & { _meta?: Record<string, unknown> };

export interface Caller {
  channel: Channel;
  client: Client;
  progressToken: unknown;
  /** The `inputResponses` of a call that is being retried. */
  replies: unknown;
}

export function errorResult(text: string): CallResult {
  return { content: [{ type: "text", text }], isError: true };
}

/** Follows the tasks behind calls to their results, and carries their questions to clients. */
export class CallFollower {
  readonly #engine: Engine;
  /** Elicitations that await their responses. The ids cannot be guessed, so only who was asked can answer. */
  readonly #asked = new Map<RpcId, (result: unknown) => void>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  receive({ id = "", result }: RpcMessage): void {
    this.#asked.get(id)?.(result);
  }

  /** Gives nothing if the caller stopped first. */
  async follow(first: Watch, caller: Caller): Promise<CallResult | undefined> {
    const { channel, client, replies } = caller;
    const { id } = first.task;
    const sent = { progress: -1 };
    let watch = first;
    let untaken: Untaken | undefined;
    if (replies !== undefined) {
      first.close();
      untaken = await answerForms(this.#engine, first.task, replies);
      watch = await this.#engine.watch(id, isSettled);
    }
    for (let misfits = 0; ; watch = await this.#engine.watch(id, isSettled)) {
      this.#closeOnStop(watch, channel);
      const task = await relayProgress(watch, caller, sent);
      if (!task || channel.stopped) return undefined;
      const [question] = task.questions;
      if (!question || task.state === "parked") return resultOf(task, client);
      if (!client.canAsk || untaken?.dismissed || misfits === MAX_MISFITS) return waitingResult(task);
      const formFor = (open: Question) => toElicitation(open, client.revision, untaken?.problems[open.id]);
      if (client.revision === STATELESS) {
        const inputRequests = Object.fromEntries(task.questions.map((open) => [open.id, formFor(open)]));
        return { resultType: "input_required", inputRequests, requestState: id };
      }
      untaken = await this.#elicit(task, question, formFor(question), channel);
      misfits = untaken?.problems[question.id] ? misfits + 1 : 0;
    }
  }

  #closeOnStop(watch: Watch, channel: Channel): void {
    channel.onStop = () => {
      watch.close();
      if (channel.stopped === "cancelled") this.#engine.abandon(watch.task.id);
    };
    if (channel.stopped) channel.onStop();
  }

  /** Resolves when this client replies, someone else answers, or the caller stops. */
  async #elicit(task: Task, question: Question, form: object, channel: Channel): Promise<Untaken | undefined> {
    const id = randomUUID();
    const reply = deferred<unknown>();
    const watch = await this.#engine.watch(task.id, isFinal);
    this.#closeOnStop(watch, channel);
    this.#asked.set(id, reply.resolve);
    try {
      const closed = closedElsewhere(watch, question);
      void channel.send(JSON.stringify({ jsonrpc: "2.0", id, ...form }));
      const first = await Promise.race([closed, reply.promise.then((result) => ({ result }))]);
      // A response with no result is an error: the client could not show the form.
      if (first && first.result === undefined) return { problems: {}, dismissed: true };
      if (first) return await answerForms(this.#engine, task, { [question.id]: first.result });
      void channel.send(
        JSON.stringify({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } }),
      );
      return undefined;
    } finally {
      this.#asked.delete(id);
      watch.close();
    }
  }
}

async function closedElsewhere(watch: Watch, { id }: Question): Promise<undefined> {
  const lacks = (questions: Question[]) => !questions.some((open) => open.id === id);
  if (lacks(watch.task.questions)) return;
  for await (const event of watch) if (event.type === "status" && lacks(event.questions)) return;
}

async function relayProgress(watch: Watch, caller: Caller, sent: { progress: number }): Promise<Task | undefined> {
  const { channel, progressToken } = caller;
  for await (const event of watch) {
    if (event.type !== "progress" || progressToken === undefined || channel.stopped) continue;
    // Progress must grow with each notification.
    const counted = event.done !== undefined && event.done > sent.progress;
    sent.progress = counted
      ? (event.done as number)
      : Math.max(sent.progress, 0) + (event.done === undefined ? 1 : 1e-6);
    const params = { progressToken, progress: sent.progress, total: event.total, message: event.message };
    await channel.send(JSON.stringify({ jsonrpc: "2.0", method: "notifications/progress", params }));
  }
  return watch.last;
}

function resultOf(task: Task, { revision }: Client): CallResult {
  const result: CallResult =
    task.state === "completed"
      ? toToolResult(task.artifacts, revision)
      : errorResult(task.state === "failed" ? (task.error ?? "") : `Task ${task.id} is ${task.state}`);
  if (task.kind === "agent") result._meta = { [META.context]: task.contextId };
  return result;
}

function waitingResult({ id, questions }: Task): CallResult {
  const asked = questions.map(({ message }) => message).join("\n");
  const how = `A person can answer on the server with: hawser tasks answer ${id} <answer>`;
  return errorResult(
    `This call is not done. It is waiting for a person:\n${asked}\n${how}\nDo not call again for this.`,
  );
}
