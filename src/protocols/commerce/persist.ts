import type { Context } from "../../core/context.ts";
import { messageOf } from "../../core/errors.ts";
import type { Stored } from "../../core/json.ts";

export const LONGEST_MS = 300_000;

export function backOff(tries: number): number {
  return Math.min(200 * 2 ** tries, LONGEST_MS);
}

/** Runs what is safe to repeat until it does not throw, for as long as `tries` allows. The waits are durable. */
export async function persist<T>(
  ctx: Context,
  name: string,
  work: (ctx: Context) => Promise<T>,
  tries = Infinity,
): Promise<Stored<T>> {
  for (let count = 0; ; count++) {
    try {
      return (await ctx.step(name, work, { effect: "idempotent" })) as Stored<T>;
    } catch (error) {
      if (count + 1 >= tries) throw error;
      ctx.log(`"${name}" will be tried again: ${messageOf(error)}`, { level: "warning" });
      await ctx.sleep(backOff(count));
    }
  }
}
