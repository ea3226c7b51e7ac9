import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { type Agent, a2a, agent, app, type Context, file, handler, tool, UnknownOutcomeError } from "hawser";
import { scriptedModel } from "hawser/testing";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { tempStore } from "../support/files.ts";
import { bearer, listening, rpc, saying } from "../support/http.ts";
import { callerOf } from "../support/mcp-callers.ts";
import { until } from "../support/processes.ts";
import { gate, served, started } from "../support/runtimes.ts";

/** In base64, more than the 4 MiB that the official SDK reads as one event. */
const LARGE = new Uint8Array(3_300_000);

function relayTo(url: string, headers?: Record<string, string>): Agent {
  const agents = [a2a(url, { name: "far", headers })];
  return agent({ name: "relay", agents, run: async (ctx) => (await ctx.delegate("far", ctx.text)).parts });
}

/** Hawser → MCP → Hawser → A2A → Hawser, with `run` at the far end. */
async function chain(run: (ctx: Context) => unknown) {
  const far = await served(agent({ name: "far", run }));
  const middle = await served(relayTo(far.url));
  return (await started(callerOf({ name: "mid", url: `${middle.url}/mcp` }))).send('relay {"message":"go"}');
}

test.each([
  [true, { state: "completed", text: "Refunded 900" }, [900]],
  [false, { state: "failed", error: 'Agent "far" failed: The call to refund was refused' }, []],
])("an approval crosses MCP and A2A, and the answer %s comes back", async (answer, result, expected) => {
  const refunds: number[] = [];
  const input = z.object({ cents: z.int() });
  const refund = tool({ name: "refund", input, approve: true, run: ({ cents }) => void refunds.push(cents) });
  const task = await chain((ctx) => ctx.call(refund, { cents: 900 }).then(() => "Refunded 900"));
  expect((await task.result()).questions).toMatchObject([{ kind: "approval", tool: "refund", args: { cents: 900 } }]);
  await task.answer(answer);
  expect(await task.result()).toMatchObject(result);
  expect(refunds).toEqual(expected);
});

test.each<[string, z.ZodType, unknown]>([
  ["text that looks like JSON", z.string(), "42"],
  ["a list", z.array(z.int()), [1, 2]],
  [
    "a nested object",
    z.object({ at: z.object({ x: z.int() }), note: z.string().nullable() }),
    { at: { x: 1 }, note: null },
  ],
  ["a union", z.union([z.string(), z.int()]), "42"],
  ["a numbered choice", z.literal([1, 2]), 2],
  ["a choice of any type", z.literal(["a", 1]), "a"],
  ["an open object", z.looseObject({}), { more: [1] }],
])("an answer that is %s crosses MCP and A2A unchanged", async (_, schema, value) => {
  const task = await chain(async (ctx) => JSON.stringify(await ctx.ask({ message: "Well?", schema })));
  const [question] = (await task.result()).questions;
  await task.answer({ [question?.id as string]: value });
  expect(await task.result()).toMatchObject({ state: "completed", text: JSON.stringify(value) });
});

test("an unknown outcome crosses MCP and A2A, and is counted as done with a value", async () => {
  const task = await chain((ctx) => ctx.step("pay", () => Promise.reject(new UnknownOutcomeError("No reply"))));
  expect((await task.result()).questions).toMatchObject([{ kind: "outcome" }]);
  await task.answer({ action: "done", value: { receipt: 7 } });
  expect((await task.result()).text).toBe('{"receipt":7}');
});

test("a cancel crosses MCP and A2A", async () => {
  const running = gate<AbortSignal>();
  const task = await chain(({ signal }) => new Promise(() => running.open(signal)));
  const signal = await running;
  await Promise.all([once(signal, "abort"), task.cancel()]);
  expect(signal.reason.message).toBe("The task was canceled");
});

test("a paused peer that is answered elsewhere lets its caller finish", async () => {
  const asking = gate<string>();
  const far = await served(
    agent({
      name: "far",
      run(ctx) {
        asking.open(ctx.taskId);
        return ctx.ask("Which day?");
      },
    }),
  );
  const task = await (await started(relayTo(far.url))).send("book");
  expect((await task.result()).questions).toMatchObject([{ message: "Which day?" }]);
  await rpc(`${far.url}/a2a`, "SendMessage", saying("Monday", { taskId: await asking }));
  await until(async () => (await task.get()).state === "completed");
  expect(await task.result()).toMatchObject({ text: "Monday", questions: [] });
});

test("a caller rejoins a peer that restarts while it works", async () => {
  const [store, working] = [tempStore(), gate()];
  const before = await served(agent({ name: "far", run: () => new Promise(() => working.open()) }), { store });
  const task = await (await started(relayTo(before.url))).send("book");
  await working;
  await before.close();
  await served(agent({ name: "far", run: () => "Booked" }), { store, port: Number(new URL(before.url).port) });
  expect((await task.result()).text).toBe("Booked");
});

test("a peer whose task is too large for one streamed event can still be answered", async () => {
  const far = await served(
    agent({
      name: "far",
      run(ctx) {
        ctx.artifact({ name: "scan", content: LARGE });
        return ctx.ask("Is it legible?");
      },
    }),
  );
  const task = await (await started(relayTo(far.url))).send("scan");
  await task.result();
  await task.answer("Quite");
  expect((await task.result()).text).toBe("Quite");
});

test("a message whose acknowledgement was lost finds its task again, however large that has grown", async () => {
  let runs = 0;
  const run = () => file({ name: `scan ${++runs}`, content: LARGE });
  const routes = await handler(agent({ name: "far", run }), { store: ":memory:" });
  onTestFinished(() => routes.close());
  let posts = 0;
  const url = await listening((request, response) => {
    if (request.method === "POST" && posts++ === 0) response.write = () => !response.destroy();
    routes(request, response);
  });
  const { parts } = await (await started(relayTo(url))).run("scan");
  expect([parts.map(({ name }) => name), runs]).toEqual([["scan 1"], 1]);
});

test("a peer is sent the caller's headers, and its refusal is final", async () => {
  const who = agent({ name: "far", run: (ctx) => ctx.user?.id });
  const { url } = await served(app({ agents: [who], auth: { tokens: { t1: "ann" } } }));
  expect((await (await started(relayTo(url, bearer("t1")))).run("who")).text).toBe("ann");
  expect((await (await started(relayTo(url))).run("who")).error).toContain("answered HTTP 401");
});

async function cancelOnceRunning(url: string, running: Promise<AbortSignal>) {
  const { id } = (await rpc(`${url}/a2a`, "SendMessage", saying("go", {}, { returnImmediately: true }))).result.task;
  const aborted = once(await running, "abort");
  const states = [await rpc(`${url}/a2a`, "CancelTask", { id })];
  await aborted;
  for (const method of ["GetTask", "CancelTask", "GetTask"]) states.push(await rpc(`${url}/a2a`, method, { id }));
  return [...new Set(states.map(({ result }) => result.status.state))];
}

function slowAgent() {
  const running = gate<AbortSignal>();
  const slow = tool({
    name: "slow",
    async run(_, { signal, taskId }) {
      running.open(signal);
      ids.push(taskId);
      await once(signal, "abort");
      return "Finished anyway";
    },
  });
  const ids: string[] = [];
  const model = scriptedModel([{ calls: [{ name: "slow" }] }, "Too late"]);
  return { worker: agent({ name: "far", model, tools: [slow] }), model, running, ids };
}

test("a cancel aborts the running tool, and no further model call starts (field case 35)", async () => {
  const { worker, model, running } = slowAgent();
  expect(await cancelOnceRunning((await served(worker)).url, running)).toEqual(["TASK_STATE_CANCELED"]);
  expect(model.requests).toHaveLength(1);
});

test("a cancel reaches the peer that the task is waiting on (field case 35)", async () => {
  const { worker, model, running, ids } = slowAgent();
  const far = await served(worker);
  const nearModel = scriptedModel([{ calls: [{ name: "far", args: { message: "go" } }] }, "Too late"]);
  const near = await served(agent({ name: "near", model: nearModel, agents: [a2a(far.url)] }));
  expect(await cancelOnceRunning(near.url, running)).toEqual(["TASK_STATE_CANCELED"]);
  expect((await rpc(`${far.url}/a2a`, "GetTask", { id: ids[0] })).result.status.state).toBe("TASK_STATE_CANCELED");
  expect([nearModel.requests.length, model.requests.length]).toEqual([1, 1]);
});

test.each([
  ["had finished gives its result", true, "Run 1"],
  ["was cut short runs it again", false, "Run 2"],
])("a person's retry of a lost MCP call that %s", async (_, finishes, text) => {
  let runs = 0;
  let cut = () => {};
  const charge = tool({
    name: "charge",
    async run(_, { signal }) {
      if (++runs === 1 && !finishes) await Promise.all([once(signal, "abort"), cut()]);
      return `Run ${runs}`;
    },
  });
  const routes = await handler(app({ name: "bank", tools: [charge] }), { store: ":memory:" });
  onTestFinished(() => routes.close());
  const url = await listening((request, response) => {
    cut = () => response.destroy();
    if (request.headers["mcp-name"] === "charge" && runs === 0) response.end = () => response.destroy();
    routes(request, response);
  });
  const task = await (await started(callerOf({ name: "bank", url: `${url}/mcp` }))).send("charge");
  expect((await task.result()).questions).toMatchObject([{ kind: "outcome" }]);
  await task.answer("retry");
  expect(await task.result()).toMatchObject({ state: "completed", text });
});

test.each(["before", "after"])(
  "a peer that answers 404 for a while, %s it has acknowledged, is waited for",
  async (when) => {
    const [working, finish, refused] = [gate(), gate(), gate()];
    const slow = agent({
      name: "slow",
      run: (ctx) =>
        ctx.step("work", () =>
          Promise.resolve(ctx.progress("Working"))
            .then(() => working.open())
            .then(() => finish)
            .then(() => "done"),
        ),
    });
    const routes = await handler(slow, { store: ":memory:" });
    onTestFinished(() => routes.close());
    const open = new Set<ServerResponse>();
    let refusals = 0;
    const url = await listening((request, response) => {
      // Holds back all that the first send gets in reply.
      if (when === "before" && request.method === "POST" && open.size === 1) response.cork();
      if (refusals === 0) return open.add(response) && routes(request, response);
      if (--refusals === 0) refused.open();
      response.writeHead(404).end();
    });
    const caller = agent({ name: "caller", run: async (ctx) => (await ctx.delegate(a2a(url), "go")).text });
    const task = await (await started(caller)).send("go");
    await working;
    if (when === "after") await until(async () => (await task.get()).note === "Working");
    refusals = 4;
    for (const response of open) response.destroy();
    await refused;
    finish.open();
    expect(await task.result()).toMatchObject({ state: "completed", text: "done" });
  },
);
