import { setTimeout as delay } from "node:timers/promises";
import type { Json } from "../core/json.ts";
import { type Output, partsOf } from "../core/parts.ts";
import type { OutcomeAnswer } from "../core/question.ts";
import type { Outcome } from "../core/records.ts";
import { Ledger } from "../engine/ledger.ts";
import type { Step } from "../engine/step.ts";
import type { Store } from "../store/store.ts";

// What became of the writes that a simulated crash interrupted.

const LANDING_MS = 10_000;

interface Evidence {
  /** The writes that the crashed process had entered. */
  writes: Step[];
  /** The unbroken run's outcomes. */
  outcomes: Map<string, Outcome>;
}

/** A write that was entered goes on in the world, unless it is stopped at a step of its own. */
export async function landed(writes: Step[]): Promise<void> {
  const deadline = Date.now() + LANDING_MS;
  const underWay = (step: Step) => step.writing && !step.waiting && !step.entry?.children.length;
  while (writes.some(underWay) && Date.now() < deadline) await delay(1);
}

/** Names a step in a way that holds across runs, which task ids do not. */
function stepName({ task: { created } }: Ledger, step: string): string {
  return JSON.stringify([created.name, created.message.parts, step]);
}

export async function outcomesIn(store: Store, tasks: string[]): Promise<Map<string, Outcome>> {
  const outcomes = new Map<string, Outcome>();
  for (const id of new Set(tasks)) {
    const ledger = Ledger.of(await store.records(id));
    for (const [step, { outcome }] of ledger.steps) if (outcome) outcomes.set(stepName(ledger, step), outcome);
  }
  return outcomes;
}

/** What a person who looked would answer. Gives nothing for a doubt that the crash did not cause. */
export async function truthAbout(
  store: Store,
  id: string,
  question: string,
  evidence: Evidence,
): Promise<OutcomeAnswer | undefined> {
  const ledger = Ledger.of(await store.records(id));
  const { step: key = "", slot = "" } = ledger.question(question) ?? {};
  if (slot.startsWith("peer:")) {
    const child = ledger.links.get(key)?.taskId ?? "";
    return (await store.summary(child)) && truthAbout(store, child, slot.split(":")[2] as string, evidence);
  }
  const attempts = ledger.steps.get(key)?.attempts;
  const write = evidence.writes.findLast((step) => step.run.id === id && step.key === key);
  if (!write) return attempts === 1 ? { action: "retry" } : undefined;
  if (write.entry?.attempts !== attempts) return undefined;
  // A call to a server or a peer is dropped with its process, but the request had gone out.
  const outcome = write.outcome ?? (write.ownWork ? undefined : evidence.outcomes.get(stepName(ledger, key)));
  if (!outcome || outcome.error?.name === "AbortError") return { action: "retry" };
  if (outcome.error) return { action: "failed", value: outcome.error.message };
  if (!/\/(call|delegate):[^/]*$/.test(key)) return { action: "done", value: outcome.value };
  const { parts, artifacts } = outcome.value as unknown as Output;
  const all = [...parts, ...partsOf(artifacts)];
  return { action: "done", value: all.length > 0 ? (all as unknown as Json) : undefined };
}
