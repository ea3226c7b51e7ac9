import { once } from "node:events";
import { readFileSync } from "node:fs";
import { app, tool } from "hawser";
import { describe, expect, test } from "vitest";
import { a2aCaller, outputOf } from "../../../../test/support/a2a-caller.ts";
import { tempProject, tempStore } from "../../../../test/support/files.ts";
import { callerOf } from "../../../../test/support/mcp-callers.ts";
import { type Heard, olderHttpServer, saying, withoutDiscovery } from "../../../../test/support/older-mcp-servers.ts";
import { freePort, hawserServe, until } from "../../../../test/support/processes.ts";
import { gate, served, started } from "../../../../test/support/runtimes.ts";

const refunds = () => app({ name: "far", tools: [tool({ name: "refund", approve: true, run: () => "Refunded" })] });

describe.each([
  ["the extension", async (url: string) => `${url}/mcp`],
  ["the 2025-11-25 form", (url: string) => withoutDiscovery(`${url}/mcp`)],
])("a server's task in %s", (_, endpointOf) => {
  async function building() {
    const [running, done] = [gate<AbortSignal>(), gate<string>()];
    let runs = 0;
    const build = tool({
      name: "build",
      run(_, ctx) {
        runs++;
        running.open(ctx.signal);
        return done;
      },
    });
    const url = await endpointOf((await served(app({ name: "far", tools: [build] }))).url);
    return { url, running, done, runs: () => runs };
  }

  test("is followed through SIGKILL, and its write is neither repeated nor in doubt", async () => {
    const { url, done, runs } = await building();
    const cwd = tempProject({
      "a.mjs": `
import { agent, mcp } from "hawser";
export default agent({ name: "a", tools: [mcp({ name: "far", url: "${url}" })], run: async (ctx) => (await ctx.call("far_build")).text });`,
    });
    const first = await hawserServe(["a.mjs"], { cwd });
    const { id } = await a2aCaller(first.url).send("go");
    await linked(`${cwd}/.hawser/tasks.db`);
    await first.kill("SIGKILL");
    done.open("Built");
    const second = await hawserServe(["a.mjs"], { cwd });
    expect([outputOf(await a2aCaller(second.url).settled(id)), runs()]).toEqual([[{ text: "Built" }], 1]);
  });

  test("is cancelled by a process that never saw the call", async () => {
    const { url, running } = await building();
    const [caller, store] = [callerOf({ name: "far", url }), tempStore()];
    const before = await started(caller, { store });
    const { id } = await before.send("build");
    const aborted = once(await running, "abort");
    await linked(store);
    await before.close();
    expect((await (await (await started(caller, { store })).task(id)).cancel()).state).toBe("canceled");
    await aborted;
  });

  test("has its question answered after a restart", async () => {
    const url = await endpointOf((await served(refunds())).url);
    const [caller, store] = [callerOf({ name: "far", url }), tempStore()];
    const before = await started(caller, { store });
    const { id, questions } = await before.run("refund");
    expect(questions).toMatchObject([{ kind: "approval", tool: "refund" }]);
    await before.close();
    const task = await (await started(caller, { store })).task(id);
    await task.answer(true);
    expect((await task.result()).text).toBe("Refunded");
  });

  test("is cancelled while it waits for an answer", async () => {
    const [far, store] = [refunds(), tempStore()];
    const url = await endpointOf((await served(far, { store })).url);
    const task = await (await started(callerOf({ name: "far", url }))).send("refund");
    await task.result();
    await task.cancel();
    const reader = await started(far, { store });
    expect(await until(async () => (await reader.tasks({ state: "canceled" }))[0])).toMatchObject({ questions: [] });
  });

  test("goes on when its question is answered at the server", async () => {
    const [far, store] = [refunds(), tempStore()];
    const runtime = await started(callerOf({ name: "far", url: await endpointOf((await served(far, { store })).url) }));
    await runtime.run("refund");
    const there = await started(far, { store });
    await (await there.task((await there.tasks())[0]?.id as string)).answer(true);
    const { artifacts } = await until(async () => (await runtime.tasks({ state: "completed" }))[0]);
    expect(artifacts).toMatchObject([{ parts: [{ text: "Refunded" }] }]);
  });
});

test("a call that waits for a task leaves memory, and outlasts the server's being down", async () => {
  const [far, store, port] = [refunds(), tempStore(), await freePort()];
  const server = await served(far, { store, port });
  const signals: AbortSignal[] = [];
  const headers = ({ signal }: { signal?: AbortSignal }) => {
    signals.push(signal as AbortSignal);
    return {};
  };
  const task = await (await started(callerOf({ name: "far", url: `${server.url}/mcp`, headers }), { idle: 50 })).send(
    "refund",
  );
  await task.result();
  await until(() => signals[0]?.aborted);
  await server.close();
  await task.answer(true);
  for await (const event of task) if (event.type === "progress" && event.message?.includes("cannot be reached")) break;
  await served(far, { store, port });
  expect((await task.result()).text).toBe("Refunded");
});

const asTask = {
  "tools/list": ({ reply }: Heard) =>
    reply({ result: { tools: [{ name: "work", execution: { taskSupport: "required" } }] } }),
  "tools/call": ({ reply }: Heard) => reply({ result: { task: { taskId: "t1" } } }),
};

test.each([
  ["write", { questions: [{ kind: "outcome" }] }, 1],
  ["read", { text: "Again" }, 2],
] as const)("a %s whose task the server has lost is not simply failed", async (effect, result, calls) => {
  const { options, all } = await olderHttpServer({
    ...asTask,
    "tools/call": ({ reply }) => reply({ result: { task: { taskId: `t${all("tools/call").length}` } } }),
    "tasks/get": ({ params, reply }) =>
      reply(
        params.taskId === "t1" ? { error: { code: -32602, message: "Expired" } } : { result: { status: "completed" } },
      ),
    "tasks/result": ({ reply }) => reply(saying("Again")),
  });
  expect(await (await started(callerOf({ ...options, effect }))).run("work")).toMatchObject(result);
  expect(all("tools/call").map(({ params }) => params.task)).toEqual(Array(calls).fill({}));
});

test("a write that has completed, and whose result cannot be had, is not taken to have failed", async () => {
  const { options } = await olderHttpServer({
    ...asTask,
    "tasks/get": ({ reply }) => reply({ result: { status: "completed" } }),
    "tasks/result": ({ reply }) => reply({ error: { code: -32602, message: "Task has expired" } }),
  });
  expect((await (await started(callerOf(options))).run("work")).questions).toMatchObject([{ kind: "outcome" }]);
});

test("a 2025-11-25 task's progress is passed on, and the reply to its question names it", async () => {
  const _meta = { "io.modelcontextprotocol/related-task": { taskId: "t1" } };
  const { options, all } = await olderHttpServer({
    ...asTask,
    "tasks/get": ({ reply }) => reply({ result: { status: "input_required" } }),
    "tasks/result"({ event }) {
      const { progressToken } = all("tools/call")[0]?.params._meta ?? {};
      event({ method: "notifications/progress", params: { progressToken, progress: 1, total: 2, _meta } });
      const params = { message: "Go on?", requestedSchema: { type: "object", properties: {} }, _meta };
      event({ id: "e", method: "elicitation/create", params });
    },
  });
  const heard: object[] = [];
  const task = await (await started(callerOf({ ...options, onProgress: (one) => void heard.push(one) }))).send("work");
  await task.result();
  await task.answer(true);
  expect.soft(heard).toMatchObject([{ tool: "work", done: 1, total: 2 }]);
  expect((await until(() => all("reply")[0])).result).toEqual({ action: "accept", content: {}, _meta });
});

test("a cancel that comes before a task's id follows it", async () => {
  const { options, all } = await olderHttpServer({
    "tools/list": ({ reply }) =>
      reply({ result: { tools: [{ name: "work", execution: { taskSupport: "optional" } }] } }),
    "tools/call": () => {},
    "tasks/cancel": ({ reply }) => reply({ result: {} }),
  });
  const task = await (await started(callerOf(options))).send("work");
  const call = await until(() => all("tools/call")[0]);
  await task.cancel();
  call.reply({ result: { task: { taskId: "t1" } } });
  expect((await until(() => all("tasks/cancel")[0])).params).toEqual({ taskId: "t1" });
  expect(all("notifications/cancelled")).toEqual([]);
});

/** Waits until a store has a call's link to the server's task on disk. */
function linked(store: string) {
  return until(() => readFileSync(`${store}-wal`).includes('"toolset":true'));
}
