import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../core/errors.ts";
import type { Stop } from "../core/stop.ts";
import { ModelError, TooLongError } from "./failures.ts";

const FIRST_WAIT_MS = 1000;
const LAST_WAIT_MS = 30_000;
/** A provider that asks for a longer wait than this has run out of a quota, which its owner should hear of. */
const MAX_RETRY_AFTER_MS = 600_000;

interface Persistence {
  /** How often each model is tried again after a failure that may pass. */
  retries: number;
  signal: Pick<Stop, "signal" | "throwIfAborted">;
  /** Hears of each failure that is followed by another try. */
  onFailure(error: unknown): void;
}

/** Gives the first answer. Each failure moves on to the model that is free soonest, which at first is the next one. */
export async function firstAnswer<M, T>(
  models: readonly M[],
  call: (model: M) => Promise<T>,
  { retries, signal, onFailure }: Persistence,
): Promise<T> {
  const queue = models.map((model, index) => ({ model, index, failures: 0, notBefore: 0 }));
  const errors: unknown[] = [];
  for (let next = queue.shift(); next; next = queue.shift()) {
    if (next.notBefore > Date.now()) await delay(next.notBefore - Date.now(), undefined, { signal: signal.signal });
    try {
      return await call(next.model);
    } catch (error) {
      signal.throwIfAborted();
      errors[next.index] = error;
      if (error instanceof ModelError && error.passing && next.failures < retries) {
        const backOff = Math.min(FIRST_WAIT_MS * 2 ** next.failures++, LAST_WAIT_MS) * (0.5 + Math.random() / 2);
        const wait = error.retryAfter ?? backOff;
        if (wait <= MAX_RETRY_AFTER_MS) queue.push({ ...next, notBefore: Date.now() + wait });
        else error.message += ` (it asks for a wait of ${Math.round(wait / 1000)} seconds)`;
        queue.sort((a, b) => a.notBefore - b.notBefore);
      }
      if (queue.length > 0) onFailure(error);
    }
  }
  if (errors.length === 1) throw errors[0];
  throw new AggregateError(errors, `No model answered. ${errors.map(messageOf).join(". ")}`);
}

/** Whether a shorter prompt might have had an answer. */
export function wasTooLong(error: unknown): boolean {
  if (error instanceof AggregateError) return error.errors.some(wasTooLong);
  return error instanceof TooLongError || (error instanceof ModelError && error.tooLong);
}
