import { agent } from "hawser";
import { scriptedModel } from "hawser/testing";
import { expect, test } from "vitest";
import { foldText } from "../../../../test/support/a2a-caller.ts";
import { tempStore } from "../../../../test/support/files.ts";
import { all, proxy, rpc, saying, send, streamOf } from "../../../../test/support/http.ts";
import { code, gate, served } from "../../../../test/support/runtimes.ts";

test("a stream is rejoined on another replica, with no gap or repeat (field case 10)", async () => {
  const more = gate();
  const counter = code(async (ctx) => {
    await ctx.step("first", ({ write }) => write("1"));
    await more;
    for (const text of ["2", "3"]) await ctx.step("next", ({ write }) => write(text));
  });
  const store = tempStore();
  const [a, b] = [await served(counter, { store }), await served(counter, { store })];
  const seen = [];
  for await (const event of streamOf(`${a.url}/a2a`, "SendStreamingMessage", saying("go"))) {
    seen.push(event);
    if (foldText(seen)) break;
  }
  const stream = streamOf(`${b.url}/a2a`, "SubscribeToTask", { id: seen[0].task.id });
  const { value: first } = await stream.next();
  more.open();
  const rest = await all(stream);
  expect(first.task.id).toBe(seen[0].task.id);
  expect(foldText([first, ...rest])).toBe("123");
  expect(rest.at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
});

test("a subscriber that does not read holds up neither the task nor the others, and then misses nothing", async () => {
  const line = (index: number) => `${index}`.padEnd(4000);
  const { url } = await served(
    code(async (ctx) => {
      await ctx.ask("Ready?");
      for (let index = 0; index < 3000; index++)
        await ctx.step("write", ({ write }) => write(line(index)), { effect: "read" });
    }),
  );
  const { id } = (await rpc(`${url}/a2a`, "SendMessage", saying("go"))).result.task;
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SubscribeToTask", params: { id } });
  const slow = await fetch(`${url}/a2a`, { method: "POST", headers: { "content-type": "application/json" }, body });
  const quick = [1, 2, 3].map(() => streamOf(`${url}/a2a`, "SubscribeToTask", { id }));
  await Promise.all(quick.map((stream) => stream.next()));
  await rpc(`${url}/a2a`, "SendMessage", saying("yes", { taskId: id }, { returnImmediately: true }));

  const whole = Array.from({ length: 3000 }, (_, index) => line(index)).join("");
  for (const events of await Promise.all(quick.map(all))) expect(foldText(events) === whole).toBe(true);
  const late = (await slow.text()).match(/(?<=^data: ).*/gm)?.map((json) => JSON.parse(json).result) ?? [];
  expect(foldText(late) === whole).toBe(true);
  expect(late.length).toBeLessThan(3000);
});

test("a model agent's stream folds to the text of its task (field case 19)", async () => {
  const model = scriptedModel([{ text: "Let me see", calls: [{ name: "missing" }] }, "pong"]);
  const { url } = await served(agent({ name: "a", model }));
  const events = await all(streamOf(`${url}/a2a`, "SendStreamingMessage", saying("ping")));
  const { result: task } = await rpc(`${url}/a2a`, "GetTask", { id: events[0].task.id });
  expect([foldText(events), foldText([{ task }])]).toEqual(["pong", "pong"]);
});

test("a quiet stream outlasts a proxy that drops idle connections (field case 27)", async () => {
  const [begun, dropped] = [gate(), gate()];
  const quiet = code(() => {
    begun.open();
    return dropped.then(() => "done");
  });
  async function streamWith(keepAlive: number) {
    const { url } = await served(quiet, { keepAlive });
    const body = { jsonrpc: "2.0", id: 1, method: "SendStreamingMessage", params: saying("go") };
    return send(`${await proxy(() => url, { idle: 1000 })}/a2a`, { body }).catch(() => undefined);
  }
  // The first has been open for longer when the second is dropped.
  const keeping = streamWith(100);
  await begun;
  const cut = await streamWith(15_000);
  dropped.open();
  const kept = await keeping;
  expect(kept?.text).toContain("\n:\n\n");
  expect(foldText(kept?.messages.map(({ result }) => result) ?? [])).toBe("done");
  expect(cut).toBeUndefined();
});

test.each([
  ["task", "hi", "task"],
  ["message", "file", "message"],
  ["message", "ask", "task"],
  ["either", "hi", "message"],
  ["either", "file", "task"],
] as const)('an agent whose replies are "%s" answers "%s" with a %s', async (replies, text, kind) => {
  const { url } = await served(
    agent({
      name: "a",
      replies,
      run: (ctx) =>
        ctx.text === "ask" ? ctx.ask("Well?") : ctx.text === "file" ? ctx.artifact({ text: "Here" }) : "Hello",
    }),
  );
  expect(Object.keys((await rpc(`${url}/a2a`, "SendMessage", saying(text))).result)).toEqual([kind]);
  const [first, ...rest] = await all(streamOf(`${url}/a2a`, "SendStreamingMessage", saying(text)));
  expect(Object.keys(first)).toEqual([kind]);
  if (kind === "message") expect(rest).toEqual([]);
});
