import { messageOf } from "../core/errors.ts";
import { atMost } from "../core/promises.ts";
import { nextLook } from "./alarms.ts";
import type { Run } from "./run.ts";

const ACKNOWLEDGE_MS = 10_000;
const GIVE_UP_MS = 24 * 3600_000;

/** Cancels what an ended task left running at its peers. The task stays due until they have all been told. */
export async function cancelPeers(run: Run): Promise<void> {
  const { ledger, journal, host, program } = run;
  await atMost(ACKNOWLEDGE_MS, Promise.allSettled(run.sending));
  await run.committed();
  const endedAt = ledger.task.updatedAt;
  const cancels = [...ledger.links].map(async ([step, link]) => {
    try {
      await program.cancel(run, step, link);
    } catch (error) {
      const givingUp = Date.now() - endedAt > GIVE_UP_MS;
      const next = givingUp ? "and no more tries will be made" : "and will be tried again";
      host.log("warning", `Cancelling task ${run.id} at "${link.peer}" failed, ${next}: ${messageOf(error)}`);
      if (!givingUp) return;
    }
    journal.append({ type: "unlinked", step });
  });
  await Promise.all(cancels);
  run.leave(ledger.links.size > 0 ? nextLook(endedAt) : undefined);
}
