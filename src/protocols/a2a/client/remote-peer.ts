import type * as A2A from "@a2a-js/sdk";
import { type Client, ClientFactory, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { A2AError, TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { causesOf, HawserError } from "../../../core/errors.ts";
import { copyJson } from "../../../core/json.ts";
import { ensure } from "../../../core/options.ts";
import type { Part } from "../../../core/parts.ts";
import type { Link } from "../../../core/records.ts";
import { isFinal } from "../../../core/task.ts";
import { type Peer, PeerError, type PeerMessage, type PeerTask } from "../../../engine/definitions.ts";
import { networkReason } from "../../../http/outgoing.ts";
import { BY_MESSAGE_KEY, EXTENSION_URI } from "../extension.ts";
import { toWireMessage } from "../wire.ts";
import type { CardSource } from "./a2a.ts";
import { readCard } from "./read-card.ts";
import { peerFetch } from "./requests.ts";
import { applyUpdate, PLAIN_QUESTION } from "./updates.ts";

const CANCEL_MS = 10_000;

interface Target {
  source: CardSource;
  label: string;
  headers: Record<string, string>;
  /** Called when the agent cannot be reached. */
  forget(): void;
}

export async function connect(target: Target): Promise<Peer> {
  const { source, label, headers } = target;
  const fetchImpl = peerFetch(label, headers);
  const card = await readCard(source, label, fetchImpl);
  if (source instanceof URL && Object.keys(headers).length > 0) {
    const other = card.supportedInterfaces.find(({ url }) => new URL(url).origin !== source.origin);
    ensure(
      !other,
      `The card of agent "${label}" points to ${other?.url}, and its headers are only for ${source.origin}`,
    );
  }
  const transports = [new JsonRpcTransportFactory({ fetchImpl, legacyCompat: { enabled: true } })];
  return new RemotePeer(target, card, await new ClientFactory({ transports }).createFromAgentCard(card));
}

class RemotePeer implements Peer {
  readonly name: string;
  readonly description: string;
  readonly deduplicates: boolean;
  readonly #target: Target;
  readonly #client: Client;
  readonly #streams: boolean;
  readonly #serviceParameters: Record<string, string>;

  constructor(target: Target, card: A2A.AgentCard, client: Client) {
    this.name = card.name.replace(/[^\w-]+/g, "_").slice(0, 64);
    this.description = card.description;
    this.deduplicates = card.capabilities?.extensions.some(({ uri }) => uri === EXTENSION_URI) ?? false;
    this.#target = target;
    this.#client = client;
    this.#streams = card.capabilities?.streaming ?? false;
    this.#serviceParameters = this.deduplicates ? { "A2A-Extensions": EXTENSION_URI } : {};
  }

  async *send(message: PeerMessage, signal: AbortSignal): AsyncIterable<PeerTask> {
    const answering = "taskId" in message ? message : undefined;
    const request: A2A.SendMessageRequest = {
      tenant: "",
      message: toWireMessage(
        { id: message.id, role: "user", parts: partsOf(message) },
        answering?.taskId,
        message.contextId,
      ),
      configuration: {
        // A peer may show a question until it has done with the answer, so polling could take it for a new one.
        returnImmediately: !this.#streams && !answering,
        historyLength: 0,
        acceptedOutputModes: [],
        taskPushNotificationConfig: undefined,
      },
      metadata: undefined,
    };
    let task: PeerTask | undefined;
    let partial = false;
    try {
      for await (const { payload } of this.#responses(request, signal)) {
        if (!payload) continue;
        const first = task === undefined;
        task = applyUpdate(task, payload);
        // Many servers begin with the task as they had stored it, still showing the question just answered.
        const stale = first && payload.$case === "task" && task.questions[0]?.id === answering?.question.id;
        if (answering && stale && !this.deduplicates) task = { ...task, state: "working", questions: [], parts: [] };
        // A stream that does not begin with the task lacks the artifacts from before the pause. The next watch has them.
        partial ||= answering !== undefined && first && payload.$case !== "task" && payload.$case !== "message";
        if (partial && isFinal(task.state)) {
          yield { ...task, state: "working", parts: [], appended: { text: "" } };
          return;
        }
        yield checked(task);
      }
    } catch (error) {
      // After the acknowledgement, a broken stream is a matter for the next watch.
      if (task) return;
      const movedOn = causesOf(error).some((cause) => cause instanceof UnsupportedOperationError);
      if (!answering || !movedOn) throw this.#explain(error, answering !== undefined);
      yield* this.watch(answering.taskId, signal);
    }
  }

  async *watch(id: string, signal: AbortSignal): AsyncIterable<PeerTask> {
    const options = this.#options(signal);
    try {
      let task: PeerTask | undefined;
      for await (const { payload } of this.#streams ? this.#client.resubscribeTask({ tenant: "", id }, options) : []) {
        if (!payload || (!task && payload.$case !== "task")) break;
        task = applyUpdate(task, payload);
        yield checked(task);
      }
    } catch {
      // A finished task cannot be subscribed to, and an event may be too large to stream. Asking tells which it was.
    }
    const value = await this.#client.getTask({ tenant: "", id, historyLength: 0 }, options).catch((error) => {
      // Failing to look, as during a deploy, says nothing of the task, which may yet have its effects.
      const cause = this.#explain(error, true);
      throw cause instanceof PeerError ? cause : new PeerError("lost", cause.message, { cause });
    });
    yield checked(applyUpdate(undefined, { $case: "task", value }));
  }

  async cancel({ taskId, messageId }: Link): Promise<void> {
    const request = { tenant: "", id: taskId || messageId, metadata: taskId ? undefined : { [BY_MESSAGE_KEY]: true } };
    try {
      await this.#client.cancelTask(request, this.#options(AbortSignal.timeout(CANCEL_MS)));
    } catch (error) {
      const nothingToDo = [TaskNotFoundError, TaskNotCancelableError, UnsupportedOperationError];
      if (!nothingToDo.some((type) => error instanceof type)) throw this.#explain(error, false);
    }
  }

  /**
   * A repeated message is answered with its whole task, which may be too large for the SDK to read as one event.
   * Another stream would fail in the same way, so where a repeat is safe it is made without one.
   */
  async *#responses(request: A2A.SendMessageRequest, signal: AbortSignal): AsyncIterable<A2A.StreamResponse> {
    let began = false;
    try {
      for await (const response of this.#client.sendMessageStream(request, this.#options(signal))) {
        began = true;
        yield response;
      }
    } catch (error) {
      const explained = [PeerError, HawserError, A2AError].some((type) => error instanceof type);
      if (began || explained || !this.deduplicates || signal.aborted) throw error;
      const configuration = request.configuration && { ...request.configuration, returnImmediately: true };
      const value = await this.#client.sendMessage({ ...request, configuration }, this.#options(signal)).catch(() => {
        // Whatever became of the repeat, the first message may have arrived.
        throw error;
      });
      yield { payload: "messageId" in value ? { $case: "message", value } : { $case: "task", value } };
    }
  }

  #options(signal: AbortSignal): { signal: AbortSignal; serviceParameters: Record<string, string> } {
    return { signal, serviceParameters: this.#serviceParameters };
  }

  /** The agent's own refusal is final. Anything else leaves it open whether the request was carried out. */
  #explain(error: unknown, aboutTask: boolean): Error {
    const agent = `Agent "${this.#target.label}"`;
    if (error instanceof PeerError) this.#target.forget();
    if (error instanceof PeerError || error instanceof HawserError) return error;
    const refusal = causesOf(error).find((cause) => cause instanceof A2AError);
    if (aboutTask && refusal instanceof TaskNotFoundError)
      return new PeerError("gone", `${agent} no longer has the task`);
    if (refusal) return new Error(`${agent} refused the request: ${refusal.message}`, { cause: error });
    return new PeerError("lost", `${agent} gave no usable reply: ${networkReason(error)}`, { cause: error });
  }
}

/** What ends up in the journal must fit in it. */
function checked(task: PeerTask): PeerTask {
  return task.state === "working" || task.appended !== undefined ? task : copyJson(task, "The agent's reply");
}

function partsOf(message: PeerMessage): Part[] {
  if ("parts" in message) return message.parts;
  const { question, answers } = message;
  if (!question.id.startsWith(PLAIN_QUESTION)) return [{ type: "data", data: { answers } }];
  return [{ type: "text", text: String(answers[question.id] ?? "The user declined to answer.") }];
}
