import { join } from "node:path";
import { app, tool, UnknownOutcomeError } from "hawser";
import { afterEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { linesOf, tempProject, tempStore } from "../../../../test/support/files.ts";
import { bearer, rpc, send } from "../../../../test/support/http.ts";
import { eventsOf, sessionAt, statelessCaller } from "../../../../test/support/mcp-wire.ts";
import { hawserServe, until } from "../../../../test/support/processes.ts";
import { gate, served } from "../../../../test/support/runtimes.ts";

const FORMS = { elicitation: {} };
const TASKS = { ...FORMS, extensions: { "io.modelcontextprotocol/tasks": {} } };
const accept = (answer: string) => ({ action: "accept", content: { answer } });
const APPROVED = { action: "accept", content: { approve: true } };

const APP = `
import { appendFileSync } from "node:fs";
import { app, tool, UnknownOutcomeError } from "hawser";
async function run(_, ctx) {
  await ctx.step("first", () => appendFileSync("writes", "first\\n"));
  return "Hello " + (await ctx.ask("Name?"));
}
export default app({ name: "a", tools: [tool({ name: "job", effect: "idempotent", task: "optional", run })] });`;

test("a task handle of the extension outlives a kill, with its question and its finished steps", async () => {
  const cwd = tempProject({ "app.ts": APP });
  const first = await hawserServe(["app.ts"], { cwd });
  const before = statelessCaller(first.url, TASKS);
  const { resultType, taskId } = (await before("tools/call", { name: "job" })).result;
  await until(async () => (await before("tasks/get", { taskId })).result.status === "input_required");
  await first.kill();

  const call = statelessCaller((await hawserServe(["app.ts"], { cwd })).url, TASKS);
  expect([resultType, (await call("tasks/get", { taskId })).result.inputRequests]).toMatchObject([
    "task",
    { q1: { params: { message: "Name?" } } },
  ]);
  await call("tasks/update", { taskId, inputResponses: { q1: accept("Ada"), q9: accept("ignored") } });
  const done = await until(async () => (await call("tasks/get", { taskId })).result.result);
  expect([done.content, linesOf(join(cwd, "writes"))]).toEqual([[{ type: "text", text: "Hello Ada" }], ["first"]]);
});

test("a 2025-11-25 task outlives a kill, and asks its question while its result is awaited", async () => {
  const cwd = tempProject({ "app.ts": APP });
  const first = await hawserServe(["app.ts"], { cwd });
  const session = await sessionAt(first.url, "2025-11-25", FORMS);
  const { task } = (await rpc(`${first.url}/mcp`, "tools/call", { name: "job", task: {} }, session)).result;
  const { taskId } = task;
  await until(
    async () => (await rpc(`${first.url}/mcp`, "tasks/get", { taskId }, session)).result.status === "input_required",
  );
  await first.kill();

  const { url } = await hawserServe(["app.ts"], { cwd });
  const related = { "io.modelcontextprotocol/related-task": { taskId } };
  const messages = [];
  for await (const message of eventsOf(url, session, "tasks/result", { taskId })) {
    if (message) messages.push(message);
    if (message?.method)
      await send(`${url}/mcp`, { body: { jsonrpc: "2.0", id: message.id, result: accept("Ada") }, headers: session });
  }
  expect([task.status, ...messages]).toMatchObject([
    "working",
    { method: "elicitation/create", params: { _meta: related } },
    { result: { content: [{ text: "Hello Ada" }], _meta: related } },
  ]);
  expect((await rpc(`${url}/mcp`, "tasks/cancel", { taskId }, session)).error.code).toBe(-32602);
});

const asks = tool({ name: "asks", effect: "read", run: (_, ctx) => ctx.ask("Name?") });

test("a plain call stays plain for a client that takes handles, and one that takes steps gets a handle", async () => {
  const plain = tool({ name: "plain", run: () => new Promise((resolve) => setTimeout(resolve, 250, "done")) });
  const long = tool({ name: "long", effect: "read", run: (_, ctx) => ctx.sleep(1e6) });
  const call = statelessCaller((await served(app({ name: "a", tools: [plain, long] }))).url, TASKS);
  expect((await call("tools/call", { name: "plain" })).result.resultType).toBe("complete");
  const { taskId } = (await call("tools/call", { name: "long" })).result;
  await call("tasks/cancel", { taskId });
  expect((await call("tasks/get", { taskId })).result.status).toBe("cancelled");
});

test("to another user, a task and a request's state do not exist", async () => {
  const { url } = await served(app({ name: "a", tools: [asks], auth: { tokens: { t1: "ann", t2: "bob" } } }));
  const [ann, bob] = [statelessCaller(url, TASKS, bearer("t1")), statelessCaller(url, TASKS, bearer("t2"))];
  const { requestState } = (await ann("tools/call", { name: "asks" })).result;
  const params = { taskId: requestState.split(".")[0], inputResponses: { q1: accept("Bob") } };
  for (const method of ["tasks/get", "tasks/update", "tasks/cancel"])
    expect((await bob(method, params)).error.code).toBe(-32602);
  expect((await bob("tools/call", { name: "asks", requestState })).error.code).toBe(-32602);
  expect((await ann("tasks/get", params)).result.status).toBe("input_required");
});

afterEach(() => vi.useRealTimers());

test("a request's state is refused if any character of it changes, or after a day", async () => {
  const call = statelessCaller((await served(app({ name: "a", tools: [asks] }))).url, FORMS);
  const { requestState: state } = (await call("tools/call", { name: "asks" })).result;
  const retry = (requestState: string) =>
    call("tools/call", { name: "asks", requestState, inputResponses: { q1: accept("Ada") } });
  for (let at = 0; at < state.length; at++) {
    const altered = `${state.slice(0, at)}${state[at] === "1" ? "2" : "1"}${state.slice(at + 1)}`;
    expect((await retry(altered)).error.message).toMatch(/does not belong/);
  }
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 25 * 3600_000 });
  expect((await retry(state)).error.message).toMatch(/expired/);
  vi.useRealTimers();
  expect((await retry(state)).result.content).toEqual([{ type: "text", text: "Ada" }]);
});

test("an approval cannot be given before it has been shown", async () => {
  const run = vi.fn();
  const call = statelessCaller(
    (await served(app({ name: "a", tools: [tool({ name: "pay", approve: true, run })] }))).url,
    FORMS,
  );
  const { result } = await call("tools/call", { name: "pay", inputResponses: { q1: APPROVED } });
  expect([result.resultType, run.mock.calls]).toEqual(["input_required", []]);
});

test("an approval that is accepted with no yes in it is asked for again", async () => {
  const run = vi.fn();
  const { url } = await served(app({ name: "a", tools: [tool({ name: "pay", approve: true, run })] }));
  const call = statelessCaller(url, FORMS);
  const { requestState } = (await call("tools/call", { name: "pay" })).result;
  const reply = async (q1: object) =>
    (await call("tools/call", { name: "pay", requestState, inputResponses: { q1 } })).result;
  for (const content of [undefined, {}, { approve: 0 }]) {
    expect((await reply({ action: "accept", content })).inputRequests.q1.params.message).toMatch(
      /^That does not answer/,
    );
  }
  expect(run).not.toHaveBeenCalled();
  expect([(await reply(APPROVED)).resultType, run.mock.calls.length]).toEqual(["complete", 1]);
});

test("a client that has not declared tasks cannot listen to one", async () => {
  const call = statelessCaller((await served(app({ name: "a" }))).url);
  expect((await call("subscriptions/listen", { notifications: { taskIds: ["t"] } })).error.code).toBe(-32021);
});

test("a repeat of an idempotent tool does not repeat its steps, and joins it while it runs", async () => {
  const [charge, finish] = [vi.fn(), gate()];
  const order = tool({
    name: "order",
    effect: "idempotent",
    run: (_, ctx) =>
      ctx
        .step("charge", () => void charge())
        .then(() => finish)
        .then(() => "ordered"),
  });
  const call = statelessCaller((await served(app({ name: "a", tools: [order] }))).url, TASKS);
  const send = async () =>
    (await call("tools/call", { name: "order", _meta: { "hawser/idempotencyKey": "k" } })).result;
  const { taskId } = await send();
  expect(await send()).toMatchObject({ resultType: "task", taskId });
  finish.open();
  expect((await until(async () => (await send()).content))[0].text).toBe("ordered");
  expect(charge).toHaveBeenCalledTimes(1);
});

test("a person's word to run it again holds, though the restarted server has yet to find its try in doubt", async () => {
  const [store, entered, replay] = [tempStore(), gate(), gate()];
  let lives = 0;
  const order = tool({
    name: "order",
    effect: "idempotent",
    async run(_, ctx) {
      const life = ++lives;
      if (life === 2) await replay;
      return ctx.step("charge", () => (life === 1 ? new Promise(() => entered.open()) : "charged"));
    },
  });
  const mine = app({ name: "a", tools: [order] });
  const send = (url: string, retries: number) =>
    statelessCaller(url, TASKS)("tools/call", {
      name: "order",
      _meta: { "hawser/idempotencyKey": "k", "hawser/retries": retries },
    });
  const first = await served(mine, { store });
  const { taskId } = (await send(first.url, 0)).result;
  await entered;
  await first.close();
  const { url } = await served(mine, { store });
  await until(() => lives === 2);
  expect((await send(url, 1)).result.taskId).not.toBe(taskId);
  expect((await until(async () => (await send(url, 1)).result.content))[0].text).toBe("charged");
});

test("a write that is counted as done is asked about until its value fits the output schema", async () => {
  const run = () => Promise.reject(new UnknownOutcomeError("timed out"));
  const call = statelessCaller(
    (await served(app({ name: "a", tools: [tool({ name: "t", output: z.object({ n: z.number() }), run })] }))).url,
    FORMS,
  );
  const done = async (
    { requestState, inputRequests }: { requestState: string; inputRequests: object },
    value: string,
  ) => {
    const inputResponses = {
      [Object.keys(inputRequests)[0] as string]: { action: "accept", content: { action: "done", value } },
    };
    return (await call("tools/call", { name: "t", requestState, inputResponses })).result;
  };
  const again = await done((await call("tools/call", { name: "t" })).result, '{"n":"x"}');
  expect(again.inputRequests.q2.params.message).toMatch(/does not fit its output schema: n/);
  expect((await done(again, '{"n":1}')).structuredContent).toEqual({ n: 1 });
});

test("a task goes on when its tool is added after a restart", async () => {
  const store = tempStore();
  const job = (run: () => unknown) => tool({ name: "job", effect: "read", task: "optional", run });
  const first = await served(app({ name: "a", tools: [job(() => new Promise(() => {}))] }), { store });
  const { taskId } = (await statelessCaller(first.url, TASKS)("tools/call", { name: "job" })).result;
  await first.close();
  const later = app({ name: "a" });
  const call = statelessCaller((await served(later, { store })).url, TASKS);
  await until(async () => (await call("tasks/get", { taskId })).result.statusMessage);
  later.add(job(() => "done"));
  expect((await until(async () => (await call("tasks/get", { taskId })).result.result)).content[0].text).toBe("done");
});
