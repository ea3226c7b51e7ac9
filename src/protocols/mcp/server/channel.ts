import type { IncomingHttpHeaders } from "node:http";
import type { User } from "../../../core/task.ts";
import type { Client } from "./client.ts";

/** One request's way back to its client, as a transport provides it. */
export interface Channel {
  user: User | undefined;
  /** From an earlier `initialize`. The dispatcher sets it on that request, for the transport to keep. */
  session: Client | undefined;
  /** What an older client has set in its session. */
  settings: Settings;
  /** Over HTTP. */
  headers: IncomingHttpHeaders | undefined;
  /** Sends a notification or a request ahead of the response. */
  send(json: string): Promise<void> | undefined;
  /** `"cancelled"` ends the call's task. `"disconnected"` only means that nobody is listening. */
  stopped: "cancelled" | "disconnected" | undefined;
  /** Set by the call, to hear when `stopped` is. */
  onStop: (() => void) | undefined;
}

export interface Settings {
  get(name: string): Promise<unknown> | unknown;
  /** `undefined` removes it. */
  set(name: string, value: string | undefined): unknown;
}

export function stop(channel: Channel | undefined, why: NonNullable<Channel["stopped"]>): void {
  if (!channel || channel.stopped === "cancelled") return;
  channel.stopped = why;
  channel.onStop?.();
}

export function notification(method: string, params?: object): string {
  return JSON.stringify({ jsonrpc: "2.0", method, params });
}
