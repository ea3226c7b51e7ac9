import { cpSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { a2aCaller } from "../support/a2a-caller.ts";
import { linesOf, ROOT, tempProject } from "../support/files.ts";
import { freePort, hawserServe, type Launched, until } from "../support/processes.ts";

export type Who = "hr" | "calendar";
/** The points in the MCP server at which a test can hold the job. */
export type Point = "reading" | "before the write" | "after the write";

// Wraps the example's own server. Each point is logged outside Hawser's store, and waits while its hold file exists.
const SERVER = `
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { app } from "hawser";
import real from "./real-server.ts";
import { here } from "./settings.ts";

async function reach(point, step) {
  appendFileSync(here("points.log"), point + ":" + process.pid + "\\n");
  while (existsSync(here(point))) {
    await delay(5);
    if (!step.context.signal.aborted) continue;
    appendFileSync(here("points.log"), "aborted:" + process.pid + "\\n");
    throw new Error("aborted");
  }
}

const [freeSlot, book] = real.tools;
const read = async (step, args) => (await reach("reading", step), freeSlot.invoke(step, args));
async function write(step, args) {
  await step.enter("write");
  await reach("before the write", step);
  const output = await book.invoke(step, args);
  await reach("after the write", step);
  return output;
}
export default app({ name: real.name, tools: [{ ...freeSlot, invoke: read }, { ...book, invoke: write }] });
`;

// The example's reader of English takes longer to load than all the rest of a process, and has tests of its own.
const READER = `
export const titleOf = (request) => "Interview: " + /with (.*) on/.exec(request)[1];
export const minutesIn = () => undefined;
export const readTime = (request) => ({ from: new Date(/on (.*) at/.exec(request)[1] + " 14:00") });
`;

/** The interview example in a folder of its own, as three processes that a test can kill. */
export async function startJob(env: Record<string, string> = {}) {
  const cwd = tempProject();
  cpSync(join(ROOT, "examples/interview"), cwd, { recursive: true, filter: (path) => !path.includes(".hawser") });
  renameSync(join(cwd, "calendar-server.ts"), join(cwd, "real-server.ts"));
  writeFileSync(join(cwd, "calendar-server.ts"), SERVER);
  writeFileSync(join(cwd, "parse-request.ts"), READER);
  const ports = { hr: await freePort(), calendar: await freePort() };
  const calendarFile = join(cwd, "calendar.ics");
  const settings = { ...env, CALENDAR_URL: `http://127.0.0.1:${ports.calendar}`, CALENDAR_FILE: calendarFile };
  const processes: Partial<Record<Who, Launched>> = {};

  async function start(...agents: Who[]): Promise<void> {
    const starting = agents.map(async (who) => {
      const args = [`${who}.ts`, "--port", `${ports[who]}`, "--store", `${who}.db`];
      processes[who] = await hawserServe(args, { cwd, env: settings });
    });
    await Promise.all(starting);
  }
  const log = () => linesOf(join(cwd, "points.log")).map((line) => line.split(":") as [string, string]);
  const count = (point: Point | "aborted") => log().filter(([name]) => name === point).length;

  await start("hr", "calendar");
  return {
    cwd,
    start,
    count,
    hr: a2aCaller(`http://127.0.0.1:${ports.hr}`),
    signal: (who: Who, signal: NodeJS.Signals) => processes[who]?.child.kill(signal),
    kill: (...agents: Who[]) => Promise.all(agents.map((who) => processes[who]?.kill("SIGKILL"))),
    /** Kills the MCP server that last reached a point. */
    killServer: () => process.kill(Number(log().at(-1)?.[1]), "SIGKILL"),
    /** Gives a function that waits until the job is held there, and one that lets it go. */
    hold(point: Point) {
      const before = count(point);
      writeFileSync(join(cwd, point), "");
      return { reached: () => until(() => count(point) > before), release: () => rmSync(join(cwd, point)) };
    },
    /** The events in the calendar file. */
    bookings: () =>
      existsSync(calendarFile) ? readFileSync(calendarFile, "utf8").split("BEGIN:VEVENT").length - 1 : 0,
  };
}

export type Job = Awaited<ReturnType<typeof startJob>>;
