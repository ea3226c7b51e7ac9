import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Context } from "hawser";
import { afterEach, expect, test, vi } from "vitest";
import { tempStore } from "../../test/support/files.ts";
import { code, gate, started } from "../../test/support/runtimes.ts";

import { openStore } from "../store/open-store.ts";
import { Engine } from "./engine.ts";

const HOUR = 3600_000;

/** Moves the clock on, as if the process had been down for that long. */
function later(ms: number): void {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
}
afterEach(() => vi.useRealTimers());

test("a sleep counts from when it began, across a restart", async () => {
  const store = tempStore();
  const a = code((ctx) => ctx.sleep(40 * 24 * HOUR).then(() => "woke"));
  const first = await started(a, { store });
  const task = await first.send("go");
  expect((await task.get()).state).toBe("working");
  await first.close();
  later(40 * 24 * HOUR);
  expect((await (await (await started(a, { store })).task(task.id)).result()).text).toBe("woke");
});

test.each([
  [0, "answered"],
  [2 * HOUR, "timed out"],
])("a race between a question and a timeout goes by the clock: an answer after %i ms is %s", async (ms, expected) => {
  const store = tempStore();
  const a = code((ctx) => Promise.race([ctx.sleep(HOUR).then(() => "timed out"), ctx.ask("Well?")]));
  const first = await started(a, { store });
  const { id } = await first.run("go");
  await first.close();

  // An engine with no code, as the command has, takes the answer while the app is down.
  later(ms);
  const outsider = new Engine({ app: "a", store: await openStore(store), log: () => {} });
  (await outsider.answer(id, { answers: { q1: "answered" } })).close();
  await outsider.close();
  later(3 * HOUR);
  expect(await (await (await started(a, { store })).task(id)).result()).toMatchObject({
    text: expected,
    questions: [],
  });
});

test("a task that only waits leaves memory, and comes back when it is answered", async () => {
  setFlagsFromString("--expose-gc");
  const gc = runInNewContext("gc") as () => void;
  let held: WeakRef<object> | undefined;
  const work = vi.fn();
  const runtime = await started(
    code(async (ctx) => {
      const local = { big: "x" };
      held ??= new WeakRef(local);
      await ctx.step("work", () => work());
      return `${await ctx.ask("Name?")}${local.big}`;
    }),
    { idle: 5 },
  );
  const task = await runtime.task((await runtime.run("go")).id);
  await vi.waitFor(() => {
    gc();
    // A failed assertion keeps the value that it saw alive.
    expect(typeof held?.deref()).toBe("undefined");
  }, 10_000);
  await task.answer("Ada");
  expect((await task.result()).text).toBe("Adax");
  expect(work).toHaveBeenCalledTimes(1);
});

test("a sleeping task leaves memory and wakes by itself", async () => {
  let runs = 0;
  const runtime = await started(
    code(async (ctx) => {
      runs++;
      await ctx.sleep(400);
      return "woke";
    }),
    { idle: 5 },
  );
  expect((await runtime.run("go")).text).toBe("woke");
  expect(runs).toBe(2);
});

test("a task with a step under way stays in memory, even while it also waits", async () => {
  let runs = 0;
  const slow = gate<string>();
  const runtime = await started(
    code((ctx) => {
      if (ctx.text === "clock") return ctx.sleep(100);
      runs++;
      return Promise.all([ctx.ask("Name?"), ctx.step("slow", () => slow, { effect: "read" })]);
    }),
    { idle: 1 },
  );
  const task = await runtime.send("go");
  await runtime.run("clock");
  await task.answer("Ada");
  slow.open("done");
  expect((await task.result()).data).toEqual(["Ada", "done"]);
  expect(runs).toBe(1);
});

test("a cancel aborts the step under way, starts no other, and outlasts a restart", async () => {
  const store = tempStore();
  const [entered, aborted] = [gate(), gate()];
  const after = vi.fn();
  const a = code(async (ctx) => {
    const wait = async () => {
      entered.open();
      await once(ctx.signal, "abort");
      aborted.open();
    };
    await ctx.step("wait", wait).catch(() => {});
    await ctx.step("after", after);
  });
  const first = await started(a, { store });
  const task = await first.send("go");
  await entered;
  expect((await task.cancel()).state).toBe("canceled");
  await aborted;
  expect((await task.cancel()).state).toBe("canceled");
  await first.close();
  expect((await (await (await started(a, { store })).task(task.id)).result()).state).toBe("canceled");
  expect(after).not.toHaveBeenCalled();
});

test("a finished task cannot be cancelled or answered", async () => {
  const task = await (await started(code(() => "done"))).send("go");
  await expect(task.cancel()).rejects.toThrow("already completed");
  await expect(task.answer("yes")).rejects.toThrow("already completed");
});

test("the signal of run() cancels its task", async () => {
  const abort = new AbortController();
  const runtime = await started(code((ctx) => ctx.step("abort", () => abort.abort()).then(() => ctx.sleep(HOUR))));
  expect((await runtime.run("go", { signal: abort.signal })).state).toBe("canceled");
});

test("a step that races its own work against a sleep stays in memory", async () => {
  let entries = 0;
  const work = async (ctx: Context) => {
    entries++;
    return Promise.race([delay(100, "worked"), ctx.sleep(HOUR)]);
  };
  const runtime = await started(
    code((ctx) => ctx.step("work", work, { effect: "read" })),
    { idle: 1 },
  );
  expect([(await runtime.run("go")).text, entries]).toEqual(["worked", 1]);
});

test("a task does not leave memory between a step's end and its code hearing of that", async () => {
  let runs = 0;
  const done = gate();
  const a = code(async (ctx) => {
    runs++;
    void ctx.ask("Never answered");
    for (let count = 0; count < 40; count++) await ctx.step("s", () => delay(2), { effect: "read" });
    done.open();
  });
  await (await started(a, { idle: 1, store: tempStore() })).send("go");
  await done;
  expect(runs).toBe(1);
});

test("closing waits for a write that is in a short sleep", async () => {
  const store = tempStore();
  const entered = gate();
  const a = code((ctx) =>
    ctx.step("write", () =>
      Promise.resolve(entered.open())
        .then(() => ctx.sleep(50))
        .then(() => "done"),
    ),
  );
  const first = await started(a, { store, grace: 20_000 });
  const { id } = await first.send("go");
  await entered;
  await first.close();
  expect((await (await (await started(a, { store })).task(id)).result()).text).toBe("done");
});

test("a cancel that took effect says so, though whoever waited for the task closes the runtime at once", async () => {
  const runtime = await started(code((ctx) => ctx.sleep(60_000)));
  const task = await runtime.send("go");
  const closed = task.result().then(() => runtime.close());
  expect(await task.cancel()).toMatchObject({ state: "canceled" });
  await closed;
});
