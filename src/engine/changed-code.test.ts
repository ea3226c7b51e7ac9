import { type Context, tool } from "hawser";
import { expect, test, vi } from "vitest";
import { tempStore } from "../../test/support/files.ts";
import { code, started } from "../../test/support/runtimes.ts";

type Run = (ctx: Context) => unknown;

/** Pauses a task under one version of the code, and starts another on its store. */
async function upgrade(before: Run, after: Run) {
  const store = tempStore();
  const first = await started(code(before), { store });
  const { id } = await first.run("go");
  await first.close();
  const runtime = await started(code(after), { store });
  return { store, runtime, task: await runtime.task(id) };
}

const effect = vi.fn(() => "ok");
const pay = tool({ name: "pay", run: effect });
const original: Run = async (ctx) => {
  await ctx.call(pay, { cents: 5 });
  return ctx.ask("Name?");
};

test.each<[string, Run, RegExp]>([
  ["other arguments", (ctx) => ctx.call(pay, { cents: 6 }), /has step "call:pay" with {"cents":5}, but .* {"cents":6}/],
  ["another step", (ctx) => ctx.step("refund", effect), /has step "call:pay".* asks for step "refund"/],
  ["an early return", () => "nothing to do", /has step "call:pay".* the code returns/],
  ["an early throw", () => Promise.reject(new Error("typo")), /has step "call:pay".* the code throws "typo"/],
])("code with %s parks the task and names both sides, until it is put back", async (_, changed, reason) => {
  effect.mockClear();
  const { store, runtime, task } = await upgrade(original, changed);
  await vi.waitFor(async () => expect((await task.get()).state).toBe("parked"), 10_000);
  expect((await task.result()).error).toMatch(reason);
  await task.answer("Ada");
  await runtime.close();

  const restored = await (await started(code(original), { store })).task(task.id);
  await vi.waitFor(async () => expect(await restored.result()).toMatchObject({ state: "completed", text: "Ada" }));
  expect(effect).toHaveBeenCalledTimes(1);
});

test("a parked task can be cancelled", async () => {
  const { task } = await upgrade(original, () => "changed");
  await vi.waitFor(async () => expect((await task.get()).state).toBe("parked"));
  expect(await task.cancel()).toMatchObject({ state: "canceled", error: undefined });
});

test("steps that are added beyond the end of the journal need no patch", async () => {
  const { task } = await upgrade(
    original,
    async (ctx) => `${await original(ctx)} ${await ctx.step("new", () => "new")}`,
  );
  await task.answer("Ada");
  expect((await task.result()).text).toBe("Ada new");
});

test("patched() keeps old tasks on the old path, and gives new ones the new", async () => {
  const { runtime, task } = await upgrade(original, async (ctx) => {
    const checked = ctx.patched("check") ? await ctx.step("check", () => "checked") : "unchecked";
    return `${await original(ctx)} ${checked} ${ctx.patched("check")}`;
  });
  const fresh = await runtime.send("go");
  await fresh.result();
  await Promise.all([task.answer("old"), fresh.answer("new")]);
  expect((await task.result()).text).toBe("old unchecked false");
  expect((await fresh.result()).text).toBe("new checked true");
});

test("a change deep in one step keeps a new step beside it from running", async () => {
  const sent = vi.fn();
  const nested = (name: string) => (ctx: Context) =>
    ctx.step("outer", () => ctx.call(pay, { name }).then(() => ctx.ask("Name?")), { effect: "idempotent" });
  const { task } = await upgrade(nested("old"), (ctx) => Promise.all([ctx.step("send", sent), nested("new")(ctx)]));
  await vi.waitFor(async () => expect((await task.get()).state).toBe("parked"));
  expect(sent).not.toHaveBeenCalled();
});
