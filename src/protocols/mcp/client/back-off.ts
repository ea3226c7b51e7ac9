import { setTimeout as delay } from "node:timers/promises";
import { noop } from "../../../core/promises.ts";

/** How long to wait after so many failures in a row. */
export function backOff(failures: number): number {
  return Math.min(100 * 2 ** failures, 30_000);
}

/** Waits for `ms`, or until the signal aborts. It does not keep the process alive. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return delay(Math.min(ms, 2 ** 31 - 1), undefined, { signal, ref: false }).catch(noop);
}
