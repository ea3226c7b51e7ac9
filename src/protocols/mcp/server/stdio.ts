import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { noop } from "../../../core/promises.ts";
import type { Engine } from "../../../engine/engine.ts";
import { errorJson, INVALID_REQUEST, idOf, RpcError, toRpcError, toRpcMessage } from "../../json-rpc.ts";
import { parseLine, readLines } from "../lines.ts";
import type { Served } from "./catalogue.ts";
import { type Channel, type Client, stop } from "./channel.ts";
import { Dispatcher } from "./dispatcher.ts";

export interface Pipes {
  input: Readable;
  write(text: string): void;
  maxBody: number;
}

/** Serves one client over a pair of pipes. Resolves when the client closes its end, with a promise for the calls left. */
export async function mcpOverStdio(engine: Engine, served: Served, pipes: Pipes): Promise<{ calls: Promise<unknown> }> {
  const dispatcher = new Dispatcher(engine, served);
  const channels = new Map<unknown, Channel>();
  const calls = new Set<Promise<void>>();
  let session: Client | undefined;

  function send(json: string): undefined {
    pipes.write(`${json}\n`);
  }

  async function handle(value: unknown): Promise<void> {
    const id = idOf(value);
    try {
      const message = toRpcMessage(value);
      if (message.method === undefined) return dispatcher.receive(message);
      if (message.method === "notifications/cancelled") stop(channels.get(message.params?.requestId), "cancelled");
      if (id === undefined) return;
      const channel: Channel = { user: undefined, session, send, stopped: undefined, onStop: undefined };
      channels.set(id, channel);
      const responding = dispatcher.respond(message, channel);
      session = channel.session;
      const json = await responding.finally(() => channels.delete(id));
      if (json !== undefined) send(json);
    } catch (error) {
      const failure = toRpcError(error, engine.log);
      // An error response would say that the call failed, when its task may yet go on at the next start.
      if (failure.status !== 503 || !engine.closing) send(errorJson(id, failure));
    }
  }

  const tooLarge = new RpcError(INVALID_REQUEST, `The message is larger than the limit of ${pipes.maxBody} characters`);
  readLines(
    pipes.input,
    pipes.maxBody,
    (line) => {
      const call = handle(parseLine(line)).then(() => void calls.delete(call));
      calls.add(call);
    },
    () => send(errorJson(undefined, tooLarge)),
  );
  await finished(pipes.input, { writable: false }).catch(noop);
  return { calls: Promise.all(calls) };
}
