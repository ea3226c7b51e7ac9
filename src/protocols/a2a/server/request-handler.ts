import * as A2A from "@a2a-js/sdk";
import {
  A2AError,
  RequestMalformedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from "@a2a-js/sdk/errors";
import { type A2ARequestHandler, ServerCallContext } from "@a2a-js/sdk/server";
import { HawserError } from "../../../core/errors.ts";
import type { JsonObject } from "../../../core/json.ts";
import type { Message } from "../../../core/parts.ts";
import { isFinal, type User } from "../../../core/task.ts";
import type { Access, Engine } from "../../../engine/engine.ts";
import type { Watch } from "../../../engine/watch.ts";
import { BY_MESSAGE_KEY } from "../extension.ts";
import { fromWireParts } from "../wire.ts";
import { toWireStream, toWireTask } from "./events.ts";

/** One request, as a binding hands it to the handler. */
export class Call extends ServerCallContext {
  caller: User | undefined;
  /** An error that is not the protocol's own. The SDK would show its text, so the binding reports it in its place. */
  fault: unknown;
  #watch: Watch | undefined;
  #gone = false;

  /** Ties a watch to the request. The task itself does not depend on it. */
  hold(watch: Watch): Watch {
    this.#watch = watch;
    if (this.#gone) watch.close();
    return watch;
  }

  disconnect(): void {
    this.#gone = true;
    this.#watch?.close();
  }
}

/** The protocol's operations for one agent, on the engine. */
export class RequestHandler implements A2ARequestHandler {
  readonly #engine: Engine;
  readonly #name: string;
  readonly #card: object;

  constructor(engine: Engine, name: string, card: object) {
    this.#engine = engine;
    this.#name = name;
    this.#card = card;
  }

  async getAgentCard(): Promise<A2A.AgentCard> {
    return A2A.AgentCard.fromJSON(this.#card);
  }

  async sendMessage(request: A2A.SendMessageRequest, call: Call): Promise<A2A.Task> {
    try {
      const watch = call.hold(await this.#send(request, call));
      const { returnImmediately, historyLength } = request.configuration ?? {};
      if (returnImmediately) watch.close();
      return toWireTask((returnImmediately ? undefined : await watch.settled()) ?? watch.task, historyLength);
    } catch (error) {
      throw translate(error, call);
    }
  }

  async *sendMessageStream(request: A2A.SendMessageRequest, call: Call): AsyncGenerator<A2A.StreamResponse, void> {
    try {
      yield* toWireStream(call.hold(await this.#send(request, call)), request.configuration?.historyLength);
    } catch (error) {
      throw translate(error, call);
    }
  }

  async *resubscribe({ id }: A2A.SubscribeToTaskRequest, call: Call): AsyncGenerator<A2A.StreamResponse, void> {
    try {
      const watch = call.hold(await this.#engine.watch(id, isFinal, this.#access(call)));
      if (isFinal(watch.task.state)) throw new HawserError("finished", `Task ${id} is already ${watch.task.state}`);
      yield* toWireStream(watch);
    } catch (error) {
      throw translate(error, call);
    }
  }

  async getTask({ id, historyLength }: A2A.GetTaskRequest, call: Call): Promise<A2A.Task> {
    try {
      return toWireTask(await this.#engine.get(id, this.#access(call)), historyLength);
    } catch (error) {
      throw translate(error, call);
    }
  }

  async cancelTask({ id, metadata }: A2A.CancelTaskRequest, call: Call): Promise<A2A.Task> {
    try {
      const access = this.#access(call);
      const found = metadata?.[BY_MESSAGE_KEY] ? await this.#engine.findByKey({ ...access, key: keyOf(id) }) : id;
      return toWireTask(await this.#engine.cancel(found ?? id, access));
    } catch (error) {
      const over = error instanceof HawserError && error.code === "finished";
      throw over ? new TaskNotCancelableError(error.message) : translate(error, call);
    }
  }

  // The interface demands these. `prepareParams` refuses them before their params are decoded.
  listTasks = unsupported;
  getAuthenticatedExtendedAgentCard = unsupported;
  createTaskPushNotificationConfig = unsupported;
  getTaskPushNotificationConfig = unsupported;
  listTaskPushNotificationConfigs = unsupported;
  deleteTaskPushNotificationConfig = unsupported;

  #access({ caller }: Call): Required<Access> {
    return { user: caller, name: this.#name };
  }

  /** A message with a task's id answers that task. Any other starts one. */
  async #send({ message: sent }: A2A.SendMessageRequest, call: Call): Promise<Watch> {
    const { messageId: id, taskId, contextId, parts: wireParts, metadata } = sent as A2A.Message;
    const parts = fromWireParts(wireParts);
    const access = this.#access(call);
    if (!taskId) {
      const message: Message = { id, role: "user", parts, metadata: metadata as JsonObject | undefined };
      const { user, name } = access;
      return this.#engine.submit({
        kind: "agent",
        name,
        user,
        message,
        contextId: contextId || undefined,
        key: keyOf(id),
      });
    }
    if (contextId && contextId !== (await this.#engine.get(taskId, access)).contextId) {
      throw new RequestMalformedError(`Task ${taskId} is not in context "${contextId}"`);
    }
    return this.#engine.answer(taskId, { id, parts, askAgain: true }, access);
  }
}

/** Keys of different protocols share one space. */
function keyOf(messageId: string): string {
  return `a2a:${messageId}`;
}

function unsupported(): Promise<never> {
  return Promise.reject(new UnsupportedOperationError());
}

function translate(error: unknown, call: Call): A2AError {
  if (error instanceof A2AError) return error;
  if (error instanceof HawserError && error.code !== "unavailable") {
    if (error.code === "not-found") return new TaskNotFoundError(error.message);
    return error.code === "invalid"
      ? new RequestMalformedError(error.message)
      : new UnsupportedOperationError(error.message);
  }
  call.fault = error;
  return new A2AError("Internal error");
}
