import { agent, tool } from "hawser";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { tempStore } from "../../test/support/files.ts";
import { code, gate, started } from "../../test/support/runtimes.ts";

const guarded = tool({ name: "guarded", approve: true, run: () => "ran" });

test.each([
  ["Yes.", "completed"],
  [" y ", "completed"],
  ["NO!", "failed"],
])("%j answers an approval", async (text, state) => {
  const task = await (await started(code((ctx) => ctx.call(guarded)))).send("go");
  await task.result();
  await task.answer(text);
  expect((await task.result()).state).toBe(state);
});

test.each(["maybe", "yes, but only half", "not yes", "", "1"])("%j does not answer an approval", async (text) => {
  const task = await (await started(code((ctx) => ctx.call(guarded)))).send("go");
  await task.result();
  await expect(task.answer(text)).rejects.toThrow("say yes/no");
  expect((await task.get()).state).toBe("input-required");
});

test.each([
  [z.number(), "42", 42],
  [z.enum(["Red", "Blue"]), "blue", "Blue"],
  [z.object({ ok: z.boolean() }), "yes", { ok: true }],
  [z.object({ a: z.string(), b: z.number() }), '{"a":"x","b":1}', { a: "x", b: 1 }],
  [z.string().transform((text) => ({ length: text.length })), "007", { length: 3 }],
])("typed text becomes the value that the schema asks for: %#", async (schema, text, value) => {
  const task = await (await started(code(async (ctx) => ({ got: await ctx.ask({ message: "?", schema }) })))).send(
    "go",
  );
  await task.result();
  await task.answer(text);
  expect((await task.result()).data).toEqual({ got: value });
});

test("an answer that fails a check which JSON Schema cannot state is asked for again", async () => {
  const schema = z.number().refine((n) => n % 2 === 0, "must be even");
  const task = await (await started(code((ctx) => ctx.ask({ message: "How many?", schema })))).send("go");
  await task.result();
  await task.answer(3);
  expect((await task.result()).questions[0]?.message).toMatch(/must be even.*How many\?/);
  await task.answer(4);
  expect((await task.result()).data).toBe(4);
});

test("questions that are asked together arrive together, and are answered by id", async () => {
  const task = await (await started(code((ctx) => Promise.all([ctx.ask("First?"), ctx.ask("Second?")])))).send("go");
  expect((await task.result()).questions.map(({ id }) => id)).toEqual(["q1", "q2"]);
  await expect(task.answer("which?")).rejects.toThrow("Several questions are open (q1, q2)");
  await task.answer("q2", "b");
  await task.answer({ q1: "a" });
  expect((await task.result()).data).toEqual(["a", "b"]);
});

test("an answer is used once, and never for a question that is asked after it arrives", async () => {
  const run = vi.fn();
  const pay = tool({ name: "pay", approve: true, run });
  const task = await (await started(code(async (ctx) => [await ctx.call(pay), await ctx.call(pay)]))).send("go");
  await task.result();
  const answers = await Promise.allSettled([task.answer("yes"), task.answer("yes"), task.answer("q1", true)]);
  expect(answers.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
  expect((await task.result()).questions).toMatchObject([{ id: "q2" }]);
  expect(run).toHaveBeenCalledTimes(1);
});

test("a task that has not asked yet takes no answer", async () => {
  const ready = gate();
  const task = await (await started(code((ctx) => ctx.step("wait", () => ready).then(() => ctx.call(guarded))))).send(
    "go",
  );
  await expect(task.answer("yes")).rejects.toThrow("no question open");
  ready.open();
  expect((await task.result()).state).toBe("input-required");
});

test("a declined question throws in the code that asked", async () => {
  const task = await (await started(code((ctx) => ctx.ask("Name?").catch((error) => error.name)))).send("go");
  await task.result();
  await task.answer(null);
  expect((await task.result()).text).toBe("RefusedError");
});

test("a write that asks in its middle stays in memory, and a restart then leaves its outcome unknown", async () => {
  const store = tempStore();
  const before = vi.fn();
  const transfer = tool({ name: "transfer", run: (_, ctx) => Promise.resolve(before()).then(() => ctx.ask("Code?")) });
  const a = code(async (ctx) => (await ctx.call(transfer)).text);
  const first = await started(a, { store, idle: 1 });
  const kept = await first.send("go");
  await kept.result();
  const { id } = await first.run("go");
  await kept.answer("123");
  expect((await kept.result()).text).toBe("123");
  expect(before).toHaveBeenCalledTimes(2);
  await first.close();

  const task = await (await started(a, { store })).task(id);
  await vi.waitFor(async () => expect((await task.get()).questions).toMatchObject([{ kind: "outcome" }]));
  await task.answer("retry");
  await vi.waitFor(async () => expect((await task.get()).questions).toMatchObject([{ message: "Code?" }]));
});

test("iterating a task goes on through questions that are answered in the loop", async () => {
  const runtime = await started(
    code(async (ctx) => {
      ctx.write("Hello ");
      ctx.write(await ctx.ask("Name?"));
      ctx.write(await ctx.ask("Mark?"));
    }),
  );
  const task = await runtime.send("go");
  const answers = ["Ada", "!"];
  let [text, state] = ["", ""];
  for await (const event of task) {
    if (event.type === "text") text = event.replace ? event.text : text + event.text;
    if (event.type !== "status") continue;
    state = event.state;
    if (event.questions.length > 0) await task.answer(answers.shift());
  }
  expect([text, state]).toEqual(["Hello Ada!", "completed"]);
});

test.each([
  [z.string().regex(/^[\w-.]+$/), "a-b.c", "a-b.c"],
  [z.string().nullable(), "90210", "90210"],
  [z.union([z.literal("1"), z.literal("2")]), "1", "1"],
  [z.email(), " ann@example.com ", "ann@example.com"],
])("text that the schema takes is not refused: %#", async (schema, text, value) => {
  const task = await (await started(code((ctx) => ctx.ask({ message: "?", schema })))).send("go");
  await task.result();
  await task.answer(text);
  expect((await task.result()).text).toBe(value);
});

test("an answer is for the question that the handle showed, even if another has taken its place", async () => {
  const runtime = await started(
    code(async (ctx) => [await ctx.ask("Name?"), await ctx.ask("City?"), await ctx.ask("Pet?")]),
  );
  const task = await runtime.send("go");
  await task.result();
  await task.answer("Ada");
  const asked = [];
  for await (const event of task)
    if (event.type === "status") asked.push(...event.questions.map(({ message }) => message));
  expect(asked).toEqual(["City?"]);

  const elsewhere = await runtime.task(task.id);
  await elsewhere.answer("London");
  await elsewhere.result();
  await expect(task.answer("Paris")).rejects.toThrow('Question "q2" is not open');
});

test.each([10_000, 1])(
  "a question that is not answered in time is declined, on any hop, with idle %i",
  async (idle) => {
    const child = agent({ name: "child", run: (ctx) => ctx.call(guarded) });
    const runtime = await started(
      code(async (ctx) => {
        const own = await ctx.ask({ message: "Well?", answerWithin: 20 }).catch((error) => error.name);
        return [own, await ctx.delegate(child, "go", { answerWithin: 20 }).catch((error) => error.message)];
      }),
      { idle },
    );
    const task = await runtime.send("go");
    await vi.waitFor(async () => expect((await task.get()).state).toBe("completed"), 10_000);
    expect((await task.result()).data).toEqual(["RefusedError", expect.stringContaining("guarded was refused")]);
  },
);

test("history holds each question once, however many were open together", async () => {
  const task = await (await started(code((ctx) => Promise.all(["A?", "B?", "C?"].map((text) => ctx.ask(text)))))).send(
    "go",
  );
  for (const { id } of (await task.result()).questions) await task.answer(id, "x");
  const asked = (await task.get()).history.filter(({ role }) => role === "agent");
  expect(asked.map(({ parts: [part] }) => part?.type === "text" && part.text)).toEqual(["A?", "B?", "C?"]);
});
