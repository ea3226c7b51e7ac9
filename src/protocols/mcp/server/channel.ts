import type { User } from "../../../core/task.ts";

/** What a client has said of itself. */
export interface Client {
  revision: string;
  /** Whether it can put a form before a person. */
  canAsk: boolean;
}

/** One request's way back to its client, as a transport provides it. */
export interface Channel {
  user: User | undefined;
  /** From an earlier `initialize`. The dispatcher sets it on that request, for the transport to keep. */
  session: Client | undefined;
  /** Sends a notification or a request ahead of the response. */
  send(json: string): Promise<void> | undefined;
  /** `"cancelled"` ends the call's task. `"disconnected"` only means that nobody is listening. */
  stopped: "cancelled" | "disconnected" | undefined;
  /** Set by the call, to hear when `stopped` is. */
  onStop: (() => void) | undefined;
}

export function stop(channel: Channel | undefined, why: NonNullable<Channel["stopped"]>): void {
  if (!channel || channel.stopped === "cancelled") return;
  channel.stopped = why;
  channel.onStop?.();
}
