import { join } from "node:path";
import { expect, test } from "vitest";
import { a2aCaller, outputOf, questionsOf } from "../support/a2a-caller.ts";
import { chatServer } from "../support/chat-server.ts";
import { linesOf, tempProject } from "../support/files.ts";
import { freePort, hawserServe, until } from "../support/processes.ts";
import { marked } from "../support/prompts.ts";
import { startJob } from "./job.ts";

const SLOW = `
import { appendFileSync, existsSync } from "node:fs";
import { agent, tool } from "hawser";
const run = (name) => (existsSync(name) ? "real result" : new Promise(() => appendFileSync(name, "1\\n")));
const tools = ["read", "write"].map((effect) => tool({ name: effect, effect, run: () => run(effect) }));
export default agent({ name: "a", model: "local/m", tools });`;

test("a kill between a read or a write and its result leaves the conversation whole (field case 8)", async () => {
  const cases = [
    { effect: "read", state: "TASK_STATE_COMPLETED", result: /^real result$/ },
    { effect: "write", state: "TASK_STATE_INPUT_REQUIRED", result: /interrupted/ },
  ];
  const model = await chatServer(({ messages }) =>
    messages.length === 1 ? { id: "c1", name: messages[0]?.content as string, args: {} } : "Hello to you",
  );
  const options = { cwd: tempProject({ "a.ts": SLOW }), env: model.env };
  const first = await hawserServe(["a.ts"], options);
  const tasks = await Promise.all(
    cases.map(async (one) => ({ ...one, task: await a2aCaller(first.url).send(one.effect) })),
  );
  await until(() => cases.every(({ effect }) => linesOf(join(options.cwd, effect)).length > 0));
  await first.kill("SIGKILL");

  const caller = a2aCaller((await hawserServe(["a.ts"], options)).url);
  for (const { effect, state, result, task } of tasks) {
    const hello = await caller.settled((await caller.send("hello", { contextId: task.contextId })).id);
    expect(outputOf(hello)).toEqual([{ text: "Hello to you" }]);
    expect((await caller.get(task.id)).status.state).toBe(state);
    const { messages = [] } = model.requests.findLast(({ messages }) => messages[0]?.content === effect) ?? {};
    expect(messages.slice(1, 3)).toMatchObject([
      { tool_calls: [{ id: "c1" }] },
      { tool_call_id: "c1", content: expect.stringMatching(result) },
    ]);
    expect(messages.at(-1)?.content).toBe("hello");
  }
});

const A = `
import { a2a, agent } from "hawser";
export default agent({ name: "a", model: "local/m", agents: [a2a(process.env.PEER, { name: "b" })] });`;
const B = `
import { appendFileSync } from "node:fs";
import { agent, tool } from "hawser";
const run = ({ cents }) => (appendFileSync("refunds", cents + "\\n"), "refunded");
export default agent({ name: "b", model: "local/m", tools: [tool({ name: "refund", approve: true, run })] });`;

test("remote pauses outlast a kill of both agents, and each answer decides its own call (field case 30)", async () => {
  const cases = [
    { answer: "no", refunds: [], reply: "The call to refund was refused" },
    { answer: "yes", refunds: ["900"], reply: "refunded" },
  ];
  const model = await chatServer(({ messages, tools }) => {
    const name = tools?.[0]?.function.name as string;
    if (messages.length > 1) return messages.at(-1)?.content as string;
    return { id: "c1", name, args: name === "b" ? { message: "Refund it" } : { cents: 900 } };
  });
  const port = `${await freePort()}`;
  const options = {
    cwd: tempProject({ "a.ts": A, "b.ts": B }),
    env: { ...model.env, PEER: `http://127.0.0.1:${port}` },
  };
  const startBoth = () => Promise.all([hawserServe(["a.ts"], options), hawserServe(["b.ts", "--port", port], options)]);
  const first = await startBoth();
  const before = a2aCaller(first[0].url);
  const pause = async () => before.settled((await before.send("I want my money back")).id);
  const tasks = await Promise.all(cases.map(async (one) => ({ ...one, paused: await pause() })));
  await Promise.all(first.map((server) => server.kill("SIGKILL")));

  const caller = a2aCaller((await startBoth())[0].url);
  for (const [answered, { answer, refunds, reply, paused }] of tasks.entries()) {
    expect(questionsOf(paused)).toMatchObject([{ kind: "approval", message: 'Allow refund with {"cents":900}?' }]);
    expect(questionsOf(await caller.get(paused.id))).toEqual(questionsOf(paused));
    // Each task takes two requests before its pause, and two after.
    expect(model.requests).toHaveLength(4 + 2 * answered);
    await caller.send(answer, { taskId: paused.id });
    expect(outputOf(await caller.settled(paused.id))).toEqual([{ text: marked(reply) }]);
    expect(linesOf(join(options.cwd, "refunds"))).toEqual(refunds);
  }
  expect(model.requests).toHaveLength(8);
});

test("with a model the interview job drives the same tools, and the invitation comes back through a kill", async () => {
  const slot = { start: "2099-03-03T14:00:00Z", end: "2099-03-03T15:00:00Z" };
  const model = await chatServer(({ messages, tools = [] }) => {
    const script = tools.some((one) => one.function.name === "calendar")
      ? [{ id: "d", name: "calendar", args: { message: "Book Ada" } }]
      : [
          { id: "f", name: "cal_free_slot", args: { from: slot.start } },
          { id: "b", name: "cal_book", args: { title: "Interview: Ada", ...slot } },
        ];
    return script[messages.filter(({ role }) => role === "tool").length] ?? "Booked.";
  });
  const job = await startJob({ ...model.env, INTERVIEW_MODEL: "local/m" });
  const { id } = await job.hr.send("Interview Ada");
  expect(questionsOf(await job.hr.settled(id))).toMatchObject([{ kind: "approval", tool: "cal_book" }]);
  await job.kill("hr", "calendar");
  await job.start("hr", "calendar");
  await job.hr.send("yes", { taskId: id });
  expect(outputOf(await job.hr.settled(id))).toMatchObject([{ filename: "invitation.ics" }, { text: "Booked." }]);
  expect(job.bookings()).toBe(1);
});
