import type { User } from "../../../core/task.ts";
import type { Served } from "../../../engine/definitions.ts";
import type { Engine } from "../../../engine/engine.ts";
import { errorJson, idOf, toRpcError, toRpcMessage } from "../../json-rpc.ts";
import { type Channel, type Client, stop } from "./channel.ts";
import { Dispatcher } from "./dispatcher.ts";

/** One client's two-way stream of messages, over pipes or in memory. */
export class ServerConnection {
  readonly #dispatcher: Dispatcher;
  readonly #user: User | undefined;
  readonly #send: (json: string) => undefined;
  readonly #channels = new Map<unknown, Channel>();
  #session: Client | undefined;

  constructor(engine: Engine, served: Served, { user, send }: { user?: User; send(json: string): void }) {
    this.#dispatcher = new Dispatcher(engine, served);
    this.#user = user;
    this.#send = (json) => void send(json);
  }

  /** Takes a parsed message, which it may keep. Resolves when that has been dealt with, and never rejects. */
  async receive(value: unknown): Promise<void> {
    const id = idOf(value);
    const { engine } = this.#dispatcher;
    try {
      const message = toRpcMessage(value);
      if (message.method === undefined) return this.#dispatcher.receive(message);
      if (message.method === "notifications/cancelled")
        stop(this.#channels.get(message.params?.requestId), "cancelled");
      if (id === undefined) return;
      const channel: Channel = {
        user: this.#user,
        session: this.#session,
        send: this.#send,
        stopped: undefined,
        onStop: undefined,
      };
      this.#channels.set(id, channel);
      const responding = this.#dispatcher.respond(message, channel);
      this.#session = channel.session;
      const json = await responding.finally(() => this.#channels.delete(id));
      if (json !== undefined) this.#send(json);
    } catch (error) {
      const failure = toRpcError(error, engine.log);
      // An error response would say that the call failed, when its task may yet go on at the next start.
      if (failure.status !== 503 || !engine.closing) this.#send(errorJson(id, failure));
    }
  }

  /** The client has gone. Its calls are not cancelled. */
  close(): void {
    for (const channel of this.#channels.values()) stop(channel, "disconnected");
  }
}
