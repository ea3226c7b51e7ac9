import { setTimeout as delay } from "node:timers/promises";
import { never } from "../core/promises.ts";
import type { HistoryMark } from "../core/records.ts";
import { isFinal, isSettled } from "../core/task.ts";
import type { Run } from "./run.ts";

const POLL_MS = 50;

/** Waits until no earlier turn is running, here or in another process, and says what the history then is. */
export async function awaitTurn(run: Run): Promise<HistoryMark> {
  await run.committed();
  for (;;) {
    await run.turn();
    if (run.stopped) return never();
    const { over, rest } = await run.host.histories.before(run.header, run.id);
    if (!rest.some(({ state, active }) => active && !isSettled(state))) {
      const cuts = rest.filter(({ state }) => !isFinal(state)).map(({ id, length }) => [id, length]);
      return { turns: over + rest.length, cuts: cuts.length > 0 ? Object.fromEntries(cuts) : undefined };
    }
    run.giveWay();
    await delay(POLL_MS);
    if (run.stopped) return never();
  }
}
