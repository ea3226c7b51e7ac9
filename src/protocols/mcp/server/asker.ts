import { randomUUID } from "node:crypto";
import { deferred } from "../../../core/promises.ts";
import type { Question } from "../../../core/question.ts";
import type { Task, User } from "../../../core/task.ts";
import type { Engine } from "../../../engine/engine.ts";
import type { Watch } from "../../../engine/watch.ts";
import type { RpcMessage } from "../../json-rpc.ts";
import { type Channel, notification } from "./channel.ts";
import { give, type InputRequest, takeReplies, type Untaken } from "./input-requests.ts";

/** Puts questions to older clients, as requests of our own. */
export class Asker {
  readonly #engine: Engine;
  /** The requests that await their responses. The ids cannot be guessed, so only who was asked can answer. */
  readonly #awaited = new Map<string, (response: RpcMessage) => void>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** A request's id names its question, so the response may come to another process than the one that asked. */
  async receive(response: RpcMessage, user: User | undefined): Promise<void> {
    const id = String(response.id);
    const resolve = this.#awaited.get(id);
    if (resolve) return resolve(response);
    const [taskId = "", questionId] = id.split("/", 2);
    const task = await this.#engine.get(taskId, { user }).catch(() => undefined);
    const question = task?.questions.find((open) => open.id === questionId);
    if (task && question) await this.#take(task, question, response);
  }

  /** Resolves when this client replies, someone else answers, or the watch is closed. */
  async ask(watch: Watch, question: Question, request: InputRequest, channel: Channel): Promise<Untaken | undefined> {
    const id = `${watch.task.id}/${question.id}/${randomUUID()}`;
    const response = deferred<RpcMessage>();
    this.#awaited.set(id, response.resolve);
    try {
      const closed = closedElsewhere(watch, question);
      void channel.send(JSON.stringify({ jsonrpc: "2.0", id, ...request }));
      const first = await Promise.race([closed, response.promise]);
      if (first) return await this.#take(watch.task, question, first);
      void channel.send(notification("notifications/cancelled", { requestId: id }));
      return undefined;
    } finally {
      this.#awaited.delete(id);
      watch.close();
    }
  }

  async #take({ id }: Task, question: Question, { result }: RpcMessage): Promise<Untaken | undefined> {
    if (result !== undefined)
      return takeReplies(this.#engine, { id, questions: [question] }, { [question.id]: result });
    // An error is how a client refuses its model. For a form it means that no person saw it, and one still may.
    if (question.kind !== "sample" && question.kind !== "roots") return { problems: new Map(), dismissed: true };
    await give(this.#engine, id, question, null);
    return undefined;
  }
}

async function closedElsewhere(watch: Watch, { id }: Question): Promise<undefined> {
  const lacks = (questions: Question[]) => !questions.some((open) => open.id === id);
  if (lacks(watch.task.questions)) return;
  for await (const event of watch) if (event.type === "status" && lacks(event.questions)) return;
}
