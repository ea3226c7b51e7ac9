import { agent, RefusedError, tool, UnknownOutcomeError } from "hawser";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { tempStore } from "../../test/support/files.ts";
import { code, gate, started } from "../../test/support/runtimes.ts";

const forever = () => new Promise<never>(() => {});

test("a returned string is a text artifact, and an object is a data artifact", async () => {
  const runtime = await started(code((ctx) => (ctx.text === "text" ? "hello" : { n: 1 })));
  expect(await runtime.run("text")).toMatchObject({ state: "completed", text: "hello", data: undefined });
  expect((await runtime.run("data")).artifacts).toEqual([{ id: "result", parts: [{ type: "data", data: { n: 1 } }] }]);
});

test("data that only resembles parts stays data", async () => {
  const listing = [{ type: "file", name: "a.txt", url: "https://example.com/a.txt", size: 3 }];
  expect((await (await started(code(() => listing))).run("go")).data).toEqual(listing);
});

test("a thrown error fails the task with its message", async () => {
  const runtime = await started(code(() => Promise.reject(new Error("no seats"))));
  expect(await runtime.run("go")).toMatchObject({ state: "failed", error: "no seats" });
});

test("after a restart finished steps, times and random numbers come from the journal", async () => {
  const store = tempStore();
  const work = vi.fn(() => ({ at: new Date(0) }));
  const seen: unknown[] = [];
  const a = code(async (ctx) => {
    const failure = await ctx
      .step("fail", () => Promise.reject(Object.assign(new Error("no"), { code: 7 })))
      .catch((e) => e);
    seen.push([await ctx.step("work", work), ctx.now(), ctx.random(), failure.message, failure.code]);
    return ctx.ask("Name?");
  });
  const first = await started(a, { store });
  const { id } = await first.run("go");
  await first.close();

  const task = await (await started(a, { store })).task(id);
  await task.answer("Ada");
  expect(await task.result()).toMatchObject({ state: "completed", text: "Ada" });
  expect(work).toHaveBeenCalledTimes(1);
  expect(seen[0]).toEqual([{ at: "1970-01-01T00:00:00.000Z" }, expect.any(Number), expect.any(Number), "no", 7]);
  expect(seen.at(-1)).toEqual(seen[0]);
  expect(seen.length).toBeGreaterThan(1);
});

test("a step that is taken with the outer context still belongs to the step around it", async () => {
  const a = code(async (ctx) => {
    const inner = await ctx.step("outer", () => ctx.step("item", () => "inner"), { effect: "idempotent" });
    await ctx.ask("Go on?");
    return `${inner} ${await ctx.step("item", () => "later")}`;
  });
  const store = tempStore();
  const first = await started(a, { store });
  const { id } = await first.run("go");
  await first.close();
  const task = await (await started(a, { store })).task(id);
  await task.answer("yes");
  expect((await task.result()).text).toBe("inner later");
});

test.each(["read", "idempotent"] as const)("an interrupted %s step runs again with the same key", async (effect) => {
  const store = tempStore();
  const keys: string[] = [];
  const entered = gate();
  const a = code(async (ctx) => {
    const other = await ctx.step("other", () => ctx.idempotencyKey);
    const body = () => (keys.push(ctx.idempotencyKey) > 1 ? other : Promise.resolve(entered.open()).then(forever));
    return ctx.step("s", body, { effect });
  });
  const first = await started(a, { store });
  const { id } = await first.send("go");
  await entered;
  await first.close();
  const result = await (await (await started(a, { store })).task(id)).result();
  expect(result.state).toBe("completed");
  expect(keys).toEqual([keys[0], keys[0]]);
  expect(result.text).not.toBe(keys[0]);
});

test.each([
  [{ action: "retry" }, { state: "completed", text: "second try" }, 2],
  [{ action: "done", value: "by hand" }, { state: "completed", text: "by hand" }, 1],
  ["failed", { state: "failed", error: expect.stringContaining("counted it as failed") }, 1],
])("an interrupted write asks a person, who answers %j", async (answer, expected, entries) => {
  const store = tempStore();
  const entered = gate();
  const charge = vi
    .fn<() => unknown>(() => "second try")
    .mockImplementationOnce(() => Promise.resolve(entered.open()).then(forever));
  const a = code((ctx) => ctx.step("charge", charge));
  const first = await started(a, { store });
  const { id } = await first.send("go");
  await entered;
  await first.close();

  const task = await (await started(a, { store })).task(id);
  expect((await task.result()).questions).toMatchObject([
    { kind: "outcome", message: expect.stringContaining("charge") },
  ]);
  expect(charge).toHaveBeenCalledTimes(1);
  await task.answer(answer);
  expect(await task.result()).toMatchObject(expected);
  expect(charge).toHaveBeenCalledTimes(entries);
});

test("a write that reports an unknown outcome asks each time, and keeps its finished steps", async () => {
  const prepare = vi.fn();
  let tries = 0;
  const runtime = await started(
    code((ctx) =>
      ctx.step("pay", async () => {
        await ctx.step("prepare", prepare);
        if (++tries < 3) throw new UnknownOutcomeError("timed out");
        return "paid";
      }),
    ),
  );
  const task = await runtime.send("go");
  for (const id of ["q1", "q2"]) {
    expect((await task.result()).questions).toMatchObject([{ id, kind: "outcome" }]);
    await task.answer("retry");
  }
  expect((await task.result()).text).toBe("paid");
  expect(prepare).toHaveBeenCalledTimes(1);
});

test("closing lets a write finish, and starts no other", async () => {
  const store = tempStore();
  const [entered, finish] = [gate(), gate()];
  const second = vi.fn(() => "two");
  const a = code(async (ctx) => {
    await ctx.step("one", () => Promise.resolve(entered.open()).then(() => finish));
    return ctx.step("two", second);
  });
  const first = await started(a, { store, grace: 20_000 });
  const { id } = await first.send("go");
  await entered;
  const closing = first.close();
  finish.open();
  await closing;
  expect(second).not.toHaveBeenCalled();
  expect(await (await (await started(a, { store })).task(id)).result()).toMatchObject({
    state: "completed",
    text: "two",
  });
});

test("a step that fails before it is awaited does not end the process", async () => {
  const runtime = await started(
    code(async (ctx) => {
      const slow = ctx.sleep(20);
      const broken = ctx.step("broken", () => Promise.reject(new Error("early")));
      const call = ctx.call("missing");
      await slow;
      return (await Promise.allSettled([broken, call])).map(({ status }) => status);
    }),
  );
  expect((await runtime.run("go")).data).toEqual(["rejected", "rejected"]);
});

test.each([
  [new Map([[1, 2]]), "Map"],
  [{ big: 1n }, "bigint"],
  [Buffer.from("x"), "bytes"],
])("a result that JSON would mangle is an error that says why: %#", async (value, why) => {
  const { state, error } = await (await started(code((ctx) => ctx.step("load", () => value)))).run("go");
  expect(state).toBe("failed");
  expect(error).toMatch(new RegExp(`Step "load" ran, but .*${why}`));
});

test("a tool's arguments are checked, by a Standard Schema or by JSON Schema", async () => {
  const zod = tool({ name: "zod", input: z.object({ n: z.number().default(2) }), run: ({ n }) => ({ twice: n * 2 }) });
  const plain = tool({
    name: "plain",
    input: { type: "object", properties: { n: { type: "number" } }, required: ["n"] },
    run: ({ n }) => `${n}`,
  });
  const a = agent({
    name: "a",
    tools: [zod, plain],
    run: (ctx) => {
      const calls = [
        ctx.call(zod, {}),
        ctx.call("plain", { n: 3 }),
        ctx.call("zod", { n: "x" }),
        ctx.call("plain"),
        ctx.call("nope"),
      ];
      return Promise.all(calls.map((call) => call.then(({ text }) => text, String)));
    },
  });
  expect((await (await started(a)).run("go")).data).toEqual([
    '{"twice":4}',
    "3",
    expect.stringMatching(/Invalid arguments for zod: n: .*number/),
    expect.stringMatching(/Invalid arguments for plain: .*'n'/),
    'Error: There is no tool "nope". There are: zod, plain',
  ]);
});

test("an approval shows the arguments that the tool will get, and a refusal runs nothing", async () => {
  const run = vi.fn(() => "sent");
  const input = z.object({ cents: z.number(), currency: z.string().default("EUR") });
  const refund = tool({ name: "refund", input, approve: ({ cents }) => cents > 100, run });
  const runtime = await started(
    code((ctx) =>
      ctx.call(refund, { cents: Number(ctx.text), dryRun: true } as never).then(
        ({ text }) => text,
        (error) => `refused: ${error instanceof RefusedError}`,
      ),
    ),
  );
  const task = await runtime.send("900");
  const { questions } = await task.result();
  expect(questions).toMatchObject([{ kind: "approval", message: 'Allow refund with {"cents":900,"currency":"EUR"}?' }]);
  await task.answer(false);
  expect((await task.result()).text).toBe("refused: true");
  expect(run).not.toHaveBeenCalled();
  expect((await runtime.run("50")).text).toBe("sent");
});

test.each([
  [() => tool({ name: "t", aprove: true, run: () => 1 } as never), /no option "aprove"/],
  [() => tool({ name: "t", input: { to: z.string() }, run: () => 1 }), /Wrap its fields/],
  [() => tool({ name: "two words", run: () => 1 }), /needs a name/],
  [() => agent({ name: "a" } as never), /needs a "model" or a "run"/],
  [() => agent({ name: "a", model: "gpt-5" }), /must be "provider\/name"/],
  [() => agent({ name: "a", tools: [undefined as never], run: () => 1 }), /"tools" must be a list/],
])("a mistake in a definition is named at once: %#", (define, message) => {
  expect(define).toThrow(message);
});

test("a write that is run again may take other steps, and reuses those whose input is the same", async () => {
  let orders = 0;
  const mail = vi.fn();
  const runtime = await started(
    code((ctx) =>
      ctx.step("order", async () => {
        const order = ++orders;
        await ctx.step("mail", () => void mail(order), { input: order });
        await ctx.step("mail", () => void mail("welcome"), { input: "welcome" });
        if (order === 1) throw new UnknownOutcomeError("timed out");
        return `order ${order}`;
      }),
    ),
  );
  const task = await runtime.send("go");
  await task.result();
  await task.answer("retry");
  expect((await task.result()).text).toBe("order 2");
  expect(mail.mock.calls.flat()).toEqual([1, "welcome", 2]);
});
