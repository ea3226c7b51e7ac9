// Starts the HR agent and the calendar agent, which starts its MCP server, and then plays the person's end.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { parseArgs, stripVTControlCharacters } from "node:util";
import { a2a, agent, type Question, start } from "hawser";
import { calendarFile, hawserServe, here } from "./settings.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { model: { type: "string" }, calendar: { type: "string" }, answer: { type: "string", multiple: true } },
});
const request = positionals.join(" ").trim() || "Schedule an interview with Ada Lovelace next Tuesday at 2pm";
const calendar = values.calendar ? resolve(process.env.INIT_CWD ?? ".", values.calendar) : calendarFile;
const say = (text: string) => console.log(stripVTControlCharacters(text));
const servers: ChildProcess[] = [];

async function serve(file: string, env: Record<string, string>): Promise<string> {
  const { command, args } = hawserServe(file, "--port", "0");
  const settings = { ...process.env, ...env, INTERVIEW_MODEL: values.model ?? process.env.INTERVIEW_MODEL };
  const server = spawn(command, args, { env: settings, stdio: ["ignore", "pipe", "inherit"] });
  servers.push(server);
  for await (const line of createInterface(server.stdout)) {
    say(`${line} (process ${server.pid})`);
    return line.replace(/.* at /, "");
  }
  throw new Error(`${file} did not start`);
}

let unattended = 0;
async function answerTo({ kind, message }: Question): Promise<string> {
  say(`\n? ${message}`);
  const given = values.answer?.shift();
  if (given === undefined && process.stdin.isTTY) {
    const terminal = createInterface(process.stdin, process.stdout);
    return terminal.question("> ").finally(() => terminal.close());
  }
  if (++unattended > 20) throw new Error("Twenty answers did not satisfy the agents");
  const answer = given ?? (kind === "outcome" ? "failed" : "yes");
  say(
    `> ${answer}   (${given === undefined ? "answered automatically, as no terminal is attached" : "from --answer"})`,
  );
  return answer;
}

try {
  mkdirSync(dirname(calendar), { recursive: true });
  const hr = a2a(await serve("hr.ts", { CALENDAR_URL: await serve("calendar.ts", { CALENDAR_FILE: calendar }) }));
  const person = agent({ name: "person", run: async (ctx) => (await ctx.delegate(hr, ctx.text)).parts });
  const runtime = await start(person, { store: ":memory:", log: () => {} });
  say(`\nRequest: ${request}`);

  const task = await runtime.send(request);
  let result = await task.result();
  for (let [question] = result.questions; question; [question] = result.questions) {
    await task.answer(question.id, await answerTo(question)).catch((error) => say(error.message));
    result = await task.result();
  }
  await runtime.close();

  say(`\n${result.error ?? result.text}`);
  const invitation = result.parts.find((part) => part.type === "file");
  if (invitation?.base64) {
    writeFileSync(here(".hawser/invitation.ics"), invitation.base64, "base64");
    say(`Invitation: ${here(".hawser/invitation.ics")}\nCalendar:   ${calendar}`);
  }
  // A refusal is the job working as it should.
  if (result.state !== "completed" && !result.error?.endsWith("was refused")) process.exitCode = 1;
} catch (error) {
  say((error as Error).message);
  process.exitCode = 1;
} finally {
  await Promise.all(servers.map((server) => server.exitCode === null && server.kill() && once(server, "exit")));
}
