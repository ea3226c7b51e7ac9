import { deepStrictEqual } from "node:assert";
import { messageOf } from "../core/errors.ts";
import type { Input } from "../core/parts.ts";
import { noop } from "../core/promises.ts";
import type { Question } from "../core/question.ts";
import type { Outcome } from "../core/records.ts";
import type { Agent } from "../engine/definitions.ts";
import type { Step } from "../engine/step.ts";
import { type App, toApp } from "../runtime/app.ts";
import { engineOn } from "../runtime/open-engine.ts";
import { Runtime, type SendOptions } from "../runtime/start.ts";
import type { TaskResult } from "../runtime/task-handle.ts";
import { openStore } from "../store/open-store.ts";
import type { Store } from "../store/store.ts";
import { CrashingStore, type CrashPoint, type Written } from "./crashing-store.ts";
import { landed, outcomesIn, truthAbout } from "./truth.ts";

export interface CrashOptions extends Pick<SendOptions, "agent" | "user"> {
  /** Answers the agent's own questions. Without it, approvals are given and any other question is an error. */
  answer?(question: Question): unknown;
  /** Runs before each run, to put the outside world back. */
  reset?(): unknown;
  /** What a run did to the outside world, such as the rows that it added. It must be the same for each. */
  observe?(): unknown;
}

export interface CrashReport {
  /** The result of the unbroken run. */
  result: TaskResult;
  records: number;
  crashes: number;
}

interface Trial {
  result: TaskResult;
  observed: unknown;
  written: Written[];
  /** The outcome of each step. */
  outcomes: Map<string, Outcome>;
  countedAsDone: boolean;
}

/**
 * Runs the agent once unbroken, and then once for each of its journal's records with a crash after that record.
 * Throws unless every run has the same result. Where a crash leaves a write's outcome unknown, it answers truthfully.
 */
export async function crashAtEachRecord(
  target: App | Agent,
  input: Input,
  options: CrashOptions = {},
): Promise<CrashReport> {
  const app = toApp(target);
  const unbroken = await trial(app, input, options);
  // A crash just after an intent has two forms: before the write is entered, and after.
  const points = unbroken.written.flatMap(({ record }, index) =>
    (record.type === "entered" ? [true, false] : [true]).map((acknowledged) => ({ keep: index + 1, acknowledged })),
  );
  for (const point of points) {
    try {
      const crashed = await trial(app, input, options, { point, unbroken });
      deepStrictEqual(essence(crashed, crashed.countedAsDone), essence(unbroken, crashed.countedAsDone));
    } catch (cause) {
      const record = JSON.stringify(unbroken.written[point.keep - 1]?.record).slice(0, 200);
      throw new Error(`A crash after record ${point.keep} (${record}) changed the outcome: ${messageOf(cause)}`, {
        cause,
      });
    }
  }
  return { result: unbroken.result, records: unbroken.written.length, crashes: points.length };
}

/** A person can give a write its value, but not the artifacts that it would have made. */
function essence({ result: { state, error, text, data, artifacts }, observed }: Trial, lenient: boolean): object {
  return {
    state,
    error,
    text,
    data,
    observed,
    artifacts: lenient ? undefined : artifacts.map(({ id: _, ...rest }) => rest),
  };
}

async function trial(
  app: App,
  input: Input,
  options: CrashOptions,
  crash?: { point: CrashPoint; unbroken: Trial },
): Promise<Trial> {
  await options.reset?.();
  const real = await openStore(":memory:");
  const first = new CrashingStore(real, crash?.point);
  const writes: Step[] = [];
  let countedAsDone = false;

  async function answer(id: string, question: Question): Promise<unknown> {
    if (question.kind === "outcome" && crash) {
      const truth = await truthAbout(real, id, question.id, { writes, outcomes: crash.unbroken.outcomes });
      countedAsDone ||= truth?.action === "done";
      if (truth) return truth;
    }
    if (options.answer) return options.answer(question);
    if (question.kind === "approval") return true;
    throw new Error(`The agent asks "${question.message}". Give the "answer" option.`);
  }

  async function drive(store: Store, crashed?: Promise<void>): Promise<TaskResult | undefined> {
    const runtime = new Runtime(
      await engineOn(store, app, { log: noop, onWrite: crashed && ((step) => writes.push(step)) }),
      app,
      0,
    );
    async function finish(): Promise<TaskResult> {
      const task = await runtime.send(input, { agent: options.agent, user: options.user, messageId: "request" });
      for (;;) {
        const result = await task.result();
        const [question] = result.questions;
        if (!question || result.state === "parked") return result;
        const value = await answer(task.id, question);
        await task.answer(question.id, value).catch(async (error) => {
          // The question may have been withdrawn meanwhile.
          if ((await task.get()).questions.some(({ id }) => id === question.id)) throw error;
        });
      }
    }
    try {
      return (await Promise.race([finish(), ...(crashed ? [crashed] : [])])) ?? undefined;
    } finally {
      if (crashed) await landed(writes);
      await runtime.close();
    }
  }

  try {
    let result = await drive(first.store, first.crashed.promise);
    if (!result) {
      await first.bury();
      result = (await drive(new CrashingStore(real).store)) as TaskResult;
    }
    const outcomes = crash
      ? new Map()
      : await outcomesIn(
          real,
          first.written.map(({ task }) => task),
        );
    return {
      result,
      observed: structuredClone(await options.observe?.()),
      written: first.written,
      outcomes,
      countedAsDone,
    };
  } finally {
    await real.close();
  }
}
