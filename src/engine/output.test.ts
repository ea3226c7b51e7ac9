import type { TaskEvent, TaskHandle } from "hawser";
import { expect, test } from "vitest";
import { tempStore } from "../../test/support/files.ts";
import { code, gate, started } from "../../test/support/runtimes.ts";

async function eventsOf(task: TaskHandle): Promise<TaskEvent[]> {
  const events = [];
  for await (const event of task) events.push(event);
  return events;
}

test("output arrives in the order in which it was made, between working and completed", async () => {
  const runtime = await started(
    code((ctx) => {
      ctx.progress("Starting");
      ctx.write("Hello");
      ctx.artifact({ name: "n.txt", mediaType: "text/plain", content: "hi" });
      ctx.write(" there");
      ctx.log("noted");
      return "Hello there";
    }),
  );
  const task = await runtime.send("go");
  expect(await eventsOf(task)).toMatchObject([
    { state: "submitted" },
    { state: "working" },
    { type: "progress", message: "Starting" },
    { type: "text", text: "Hello" },
    { artifact: { name: "n.txt", parts: [{ type: "file", name: "n.txt", mediaType: "text/plain", base64: "aGk=" }] } },
    { type: "text", text: " there", replace: false },
    { type: "log", message: "noted" },
    { state: "completed" },
  ]);
  expect((await task.result()).text).toBe("Hello there");
});

test("text reaches a caller while its step is still running", async () => {
  const heard = gate();
  const task = await (
    await started(code((ctx) => ctx.step("s", () => Promise.resolve(ctx.write("early")).then(() => heard))))
  ).send("go");
  for await (const event of task) if (event.type === "text") heard.open();
  expect((await task.result()).text).toBe("early");
});

test("replay does not send output again", async () => {
  const store = tempStore();
  const a = code(async (ctx) => {
    for (const word of ["before ", "after"]) {
      ctx.write(word);
      ctx.progress(word);
      ctx.artifact({ data: { word } });
      if (word === "before ") await ctx.ask("Go on?");
    }
  });
  const first = await started(a, { store });
  const { id } = await first.run("go");
  await first.close();
  const task = await (await started(a, { store })).task(id);
  await eventsOf(task);
  await task.answer("yes");
  expect((await eventsOf(task)).filter(({ type }) => type !== "status")).toMatchObject([
    { type: "text", text: "after", replace: false },
    { type: "progress", message: "after" },
    { type: "artifact", artifact: { parts: [{ data: { word: "after" } }] } },
  ]);
  expect(await task.result()).toMatchObject({ text: "before after", artifacts: { length: 3 } });
});

test.each(["Other words", "First", "First try, longer"])(
  "a step that runs again replaces what it had streamed with %j",
  async (again) => {
    const store = tempStore();
    const wrote = gate();
    let tries = 0;
    const a = code(async (ctx) => {
      ctx.write("Intro. ");
      const stream = () => {
        ctx.write(++tries === 1 ? "First try" : again);
        wrote.open();
        return tries === 1 ? new Promise(() => {}) : undefined;
      };
      await ctx.step("stream", stream, { effect: "read" });
    });
    const first = await started(a, { store });
    const { id } = await first.send("go");
    await wrote;
    await first.close();
    expect((await (await (await started(a, { store })).task(id)).result()).text).toBe(`Intro. ${again}`);
  },
);

test("a reader that falls behind loses no text, and is sent it in few events", async () => {
  const runtime = await started(
    code((ctx) => {
      for (let count = 0; count < 50_000; count++) ctx.write("ab");
    }),
  );
  const texts = (await eventsOf(await runtime.send("go"))).filter((event) => event.type === "text");
  expect(texts.map(({ text }) => text).join("")).toBe("ab".repeat(50_000));
  expect(texts.length).toBeLessThan(1000);
});

test("an error that is logged in place of a message is kept as its words", async () => {
  const runtime = await started(code((ctx) => ctx.log(new Error("No luck") as never)));
  expect(await eventsOf(await runtime.send("go"))).toContainEqual(expect.objectContaining({ message: "No luck" }));
});
