import { once } from "node:events";
import { agent, type Context, tool } from "hawser";
import { expect, test, vi } from "vitest";
import { tempStore } from "../../test/support/files.ts";
import { gate, started } from "../../test/support/runtimes.ts";

function pair(
  child: (ctx: Context) => unknown,
  parent = async (ctx: Context): Promise<unknown> => (await ctx.delegate("child", ctx.text)).text,
) {
  return agent({ name: "parent", agents: [agent({ name: "child", run: child })], run: parent });
}

test("a delegate's text, data and files come back, and it runs for the same user", async () => {
  const a = pair(
    (ctx) => {
      ctx.artifact({ name: "n.txt", content: "hi" });
      ctx.write(`${ctx.text} for ${ctx.user?.id}`);
      return { seats: 2 };
    },
    (ctx) => ctx.delegate("child", "book"),
  );
  expect((await (await started(a)).run("go", { user: "ann" })).data).toMatchObject({
    text: "book for ann",
    data: { seats: 2 },
    artifacts: [{ name: "n.txt" }, {}, {}],
  });
});

test("a delegate's failure is thrown with its own reason", async () => {
  const { error } = await (await started(pair(() => Promise.reject(new Error("no seats"))))).run("go");
  expect(error).toBe('Agent "child" failed: no seats');
});

test("within one conversation a delegate sees one conversation, even when it is asked twice at once", async () => {
  const runtime = await started(
    pair(
      (ctx) => `${ctx.history.length / 2}`,
      async (ctx) =>
        (await Promise.all([ctx.delegate("child", "a"), ctx.delegate("child", "b")])).map(({ text }) => text),
    ),
  );
  const { contextId, data } = await runtime.run("one");
  expect(data).toEqual(["0", "1"]);
  expect((await runtime.run("two", { contextId })).data).toEqual(["2", "3"]);
  expect((await runtime.run("other")).data).toEqual(["0", "1"]);
});

test.each([10_000, 1])("an approval climbs two hops and its answer comes down, with idle %i", async (idle) => {
  const run = vi.fn(() => "paid");
  const pay = tool({ name: "pay", approve: true, run });
  const middle = pair(async (ctx) => (await ctx.call(pay, { cents: 9 })).text);
  const runtime = await started(agent({ name: "top", run: async (ctx) => (await ctx.delegate(middle, "go")).text }), {
    idle,
  });
  const task = await runtime.send("go");
  expect((await task.result()).questions).toMatchObject([{ kind: "approval", tool: "pay", args: { cents: 9 } }]);
  await runtime.run("another, to let time pass");
  await task.answer(true);
  expect((await task.result()).text).toBe("paid");
  expect(run).toHaveBeenCalledTimes(1);
});

test("a delegate that is answered directly lets its parent go on", async () => {
  const runtime = await started(
    pair((ctx) => ctx.ask("Name?")),
    { idle: 1 },
  );
  const task = await runtime.send("go");
  await task.result();
  const child = (await runtime.tasks()).find(({ name }) => name === "child");
  await (await runtime.task(child?.id as string)).answer("Ada");
  await vi.waitFor(async () => expect(await task.result()).toMatchObject({ state: "completed", text: "Ada" }), 10_000);
});

test("a delegate that no agent lists goes on after a restart", async () => {
  const store = tempStore();
  const entered = gate();
  let tries = 0;
  const work = () => (++tries > 1 ? "done" : new Promise(() => entered.open()));
  const child = agent({ name: "child", run: (ctx) => ctx.step("work", work, { effect: "read" }) });
  const a = agent({ name: "parent", run: async (ctx) => (await ctx.delegate(child, "go")).text });
  const first = await started(a, { store });
  const { id } = await first.send("go");
  await entered;
  await first.close();
  expect((await (await (await started(a, { store })).task(id)).result()).text).toBe("done");
});

test.each(["is cancelled", "returns first"])("a delegate is cancelled when its parent %s", async (how) => {
  const [entered, aborted] = [gate(), gate()];
  const runtime = await started(
    pair(
      (ctx) =>
        ctx.step("wait", () => Promise.all([once(ctx.signal, "abort").then(() => aborted.open()), entered.open()])),
      (ctx) =>
        Promise.race([
          ctx.delegate("child", "go"),
          ...(how === "returns first" ? [ctx.step("quick", () => entered)] : []),
        ]),
    ),
  );
  const task = await runtime.send("go");
  await entered;
  if (how === "is cancelled") await task.cancel();
  await aborted;
  await vi.waitFor(async () =>
    expect(await runtime.tasks({ state: "canceled" })).toContainEqual(expect.objectContaining({ name: "child" })),
  );
});

test("with stream, a delegate's text is the caller's as it arrives", async () => {
  const heard = gate();
  const a = pair(
    async (ctx) => {
      ctx.write("one ");
      await ctx.step("wait", () => heard);
      ctx.write("two");
    },
    async (ctx) => (await ctx.delegate("child", "go", { stream: true })).text,
  );
  const task = await (await started(a)).send("go");
  for await (const event of task) if (event.type === "text") heard.open();
  expect((await task.result()).text).toBe("one two");
});

test("an agent that is made for one task is never run for another", async () => {
  const run = async (ctx: Context) => `${(await ctx.call("mail")).text} ${await ctx.ask("And?")}`;
  const helperFor = (user?: string) =>
    agent({ name: "helper", tools: [tool({ name: "mail", run: () => `${user}'s mail` })], run });
  const a = agent({ name: "parent", run: async (ctx) => (await ctx.delegate(helperFor(ctx.user?.id), "go")).text });
  const runtime = await started(a, { idle: 1 });
  const texts = ["ann", "bob"].map(async (user) => {
    const task = await runtime.send("go", { user });
    await task.result();
    await task.answer("!");
    return (await task.result()).text;
  });
  expect(await Promise.all(texts)).toEqual(["ann's mail !", "bob's mail !"]);
});

test("fresh delegations run side by side, and leave no trace in the conversation", async () => {
  let arrived = 0;
  const both = gate();
  const a = pair(
    (ctx) =>
      ctx.step("meet", () =>
        Promise.resolve(++arrived >= 2 && both.open())
          .then(() => both)
          .then(() => `${ctx.history.length}`),
      ),
    async (ctx) => {
      const fresh = await Promise.all([1, 2].map(() => ctx.delegate("child", "go", { fresh: true })));
      return [...fresh, await ctx.delegate("child", "go")].map(({ text }) => text);
    },
  );
  expect((await (await started(a)).run("go")).data).toEqual(["0", "0", "0"]);
});
