import type { User } from "../../../core/task.ts";
import { TransientMap } from "../../../core/transient-map.ts";
import type { Served } from "../../../engine/definitions.ts";
import type { Engine } from "../../../engine/engine.ts";
import { errorJson, idOf, toRpcError, toRpcMessage } from "../../json-rpc.ts";
import { respondToBatch } from "./batches.ts";
import { type Channel, stop } from "./channel.ts";
import type { Client } from "./client.ts";
import { Dispatcher } from "./dispatcher.ts";

/** One client's two-way stream of messages, over pipes or in memory. */
export class ServerConnection {
  readonly #dispatcher: Dispatcher;
  readonly #user: User | undefined;
  readonly #send: (json: string) => undefined;
  readonly #channels = new TransientMap<unknown, Channel>();
  readonly #subscriptions = new Set<Channel>();
  readonly #settings = new Map<string, string | undefined>();
  #session: Client | undefined;
  #stopListening: (() => void) | undefined;

  constructor(engine: Engine, served: Served, { user, send }: { user?: User; send(json: string): void }) {
    this.#dispatcher = new Dispatcher(engine, served);
    this.#user = user;
    this.#send = (json) => void send(json);
  }

  /** Takes a parsed message, which it may keep. Resolves when that has been dealt with, and never rejects. */
  async receive(value: unknown): Promise<void> {
    const json = await (Array.isArray(value)
      ? respondToBatch(value, this.#session, this.#respond).catch((error) => this.#failure(value, error))
      : this.#respond(value));
    if (json !== undefined) this.#send(json);
  }

  /** The client will send no more. What it has asked for is still answered. */
  endInput(): void {
    this.#stopListening?.();
    for (const channel of this.#subscriptions) stop(channel, "disconnected");
  }

  /** The client has gone. Its calls are not cancelled. */
  close(): void {
    this.endInput();
    for (const channel of this.#channels.values()) stop(channel, "disconnected");
  }

  readonly #respond = async (value: unknown): Promise<string | undefined> => {
    const dispatcher = this.#dispatcher;
    const channel: Channel = {
      user: this.#user,
      session: this.#session,
      settings: this.#settings,
      headers: undefined,
      send: this.#send,
      stopped: undefined,
      onStop: undefined,
    };
    const id = idOf(value);
    try {
      const message = toRpcMessage(value);
      const { method, params } = message;
      if (method === undefined) await dispatcher.asker.receive(message, this.#user);
      if (method === "notifications/cancelled") stop(this.#channels.get(params?.requestId), "cancelled");
      if (method === "notifications/initialized")
        this.#stopListening ??= dispatcher.listeners.forSession(this.#settings, this.#send);
      if (method === undefined || id === undefined) return undefined;
      this.#channels.set(id, channel);
      if (method === "subscriptions/listen") this.#subscriptions.add(channel);
      const responding = dispatcher.respond(message, channel);
      // The next message may already be waiting, and belongs to the session that this one began.
      this.#session = channel.session;
      return await responding;
    } catch (error) {
      return this.#failure(value, error);
    } finally {
      if (this.#channels.get(id) === channel) this.#channels.delete(id);
      this.#subscriptions.delete(channel);
    }
  };

  #failure(value: unknown, error: unknown): string | undefined {
    const { engine } = this.#dispatcher;
    const failure = toRpcError(error, engine.log);
    // An error response would say that the call failed, when its task may yet go on at the next start.
    return failure.status === 503 && engine.closing ? undefined : errorJson(idOf(value), failure);
  }
}
