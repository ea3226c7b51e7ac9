import { expect, test } from "vitest";
import { outputOf, questionsOf, type WireTask } from "../support/a2a-caller.ts";
import { hawser, until } from "../support/processes.ts";
import { type Job, startJob, type Who } from "./job.ts";

const REQUEST = "Please set up an interview with Ada Lovelace on 3 March 2099 at 2pm";
const VICTIMS: Who[][] = [["hr"], ["calendar"], ["hr", "calendar"]];

async function asks(job: Job, id: string, kind: string): Promise<WireTask> {
  const task = await job.hr.settled(id);
  expect(questionsOf(task), JSON.stringify(task.status)).toMatchObject([
    { kind, message: expect.stringContaining("cal_book") },
  ]);
  return task;
}

async function expectOneBooking(job: Job, id: string, { invitation = true } = {}): Promise<void> {
  const task = await job.hr.settled(id);
  expect(task.status.state, JSON.stringify(task.status)).toBe("TASK_STATE_COMPLETED");
  expect([job.bookings(), job.count("after the write")]).toEqual([1, 1]);
  const files = outputOf(task).flatMap(({ raw }) => (raw ? Buffer.from(raw, "base64").toString() : []));
  expect(files).toEqual(invitation ? [expect.stringContaining("SUMMARY:Interview: Ada Lovelace")] : []);
}

async function calendarTasks({ cwd }: Job): Promise<{ state: string }[]> {
  return JSON.parse((await hawser(["tasks", "list", "--json", "--store", "calendar.db"], { cwd })).stdout);
}

test.each(VICTIMS.map((who) => [who]))(
  "the task completes with one booking when %j is killed at each stage in turn",
  { timeout: 90_000 },
  async (victims) => {
    const job = await startJob();
    const crash = () => job.kill(...victims).then(() => job.start(...victims));
    /** The calendar agent is frozen meanwhile, so that what HR sends it is in flight at the kill. */
    async function crashInFlight<T>(send: () => Promise<T>): Promise<T> {
      job.signal("calendar", "SIGSTOP");
      const sent = await send();
      await job.kill(...victims);
      job.signal("calendar", "SIGCONT");
      await job.start(...victims);
      return sent;
    }

    const reading = job.hold("reading");
    const { id } = await crashInFlight(() => job.hr.send(REQUEST));
    await reading.reached();
    await crash();
    reading.release();
    await asks(job, id, "approval");
    await crash();
    await asks(job, id, "approval");
    expect(job.bookings()).toBe(0);

    // The calendar agent is down while HR takes the answer, and then HR is frozen while the booking is made.
    await job.kill("calendar");
    await job.hr.send("yes", { taskId: id });
    if (victims.includes("hr")) await job.kill("hr").then(() => job.start("hr"));
    const written = job.hold("after the write");
    await job.start("calendar");
    await written.reached();
    if (victims.includes("hr")) await job.kill("hr").then(() => job.start("hr"));
    job.signal("hr", "SIGSTOP");
    written.release();
    await until(async () => (await calendarTasks(job))[0]?.state === "completed");
    await job.kill(...victims);
    job.signal("hr", "SIGCONT");
    await job.start(...victims);

    await expectOneBooking(job, id);
    expect(await calendarTasks(job)).toHaveLength(1);
  },
);

test.each([
  ["before the write", ["calendar"], "retry"],
  ["after the write", ["hr", "calendar"], "done"],
  ["before the write", [], "retry"],
] as const)(
  "a kill of the MCP server %s, along with %j, asks for the outcome, and %j books once",
  async (point, victims, answer) => {
    const job = await startJob();
    const { id } = await job.hr.send(REQUEST);
    await asks(job, id, "approval");
    const held = job.hold(point);
    await job.hr.send("yes", { taskId: id });
    await held.reached();
    await job.kill(...victims);
    job.killServer();
    held.release();
    await job.start(...victims);

    await asks(job, id, "outcome");
    expect(job.bookings()).toBe(answer === "done" ? 1 : 0);
    await job.hr.send(answer, { taskId: id });
    await expectOneBooking(job, id, { invitation: answer === "retry" });
  },
);

test("if the MCP server outlives the calendar agent and books, even a retry books once", async () => {
  const job = await startJob();
  const { id } = await job.hr.send(REQUEST);
  await asks(job, id, "approval");
  const held = job.hold("before the write");
  await job.hr.send("yes", { taskId: id });
  await held.reached();
  await job.kill("calendar");
  held.release();
  await job.start("calendar");
  await asks(job, id, "outcome");
  await job.hr.send("retry", { taskId: id });
  await expectOneBooking(job, id);
});

test("a refusal books nothing, and a cancel at the HR end aborts the MCP call", async () => {
  const job = await startJob();
  const refused = await job.hr.send(REQUEST);
  await asks(job, refused.id, "approval");
  await job.hr.send("no", { taskId: refused.id });
  expect((await job.hr.settled(refused.id)).status.message?.parts[0]?.text).toMatch(/cal_book was refused/);
  expect(job.count("before the write")).toBe(0);

  const { id } = await job.hr.send(REQUEST);
  await asks(job, id, "approval");
  const held = job.hold("before the write");
  await job.hr.send("yes", { taskId: id });
  await held.reached();
  expect((await job.hr.cancel(id)).status.state).toBe("TASK_STATE_CANCELED");
  await until(() => job.count("aborted") === 1);
  expect([job.bookings(), await calendarTasks(job)]).toMatchObject([0, [{ state: "canceled" }, { state: "failed" }]]);
});

test("a cancel reaches a peer that was down, even if the canceller is killed meanwhile", async () => {
  const job = await startJob();
  const { id } = await job.hr.send(REQUEST);
  await asks(job, id, "approval");
  await job.kill("calendar");
  await job.hr.cancel(id);
  await job.kill("hr");
  await job.start("hr", "calendar");
  await until(async () => (await calendarTasks(job))[0]?.state === "canceled");
  expect(job.bookings()).toBe(0);
});
