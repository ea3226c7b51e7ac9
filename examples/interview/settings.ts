import { fileURLToPath } from "node:url";

export const here = (file: string) => fileURLToPath(new URL(file, import.meta.url));

/** Runs `hawser serve` on a file of this folder. */
export const hawserServe = (file: string, ...flags: string[]) => ({
  command: process.execPath,
  args: [fileURLToPath(import.meta.resolve("hawser/cli")), "serve", here(file), ...flags],
});

/** With a model, such as "anthropic/claude-sonnet-5-5", the agents are model agents. Without, they are code. */
export const model = process.env.INTERVIEW_MODEL;
export const calendarFile = process.env.CALENDAR_FILE ?? here(".hawser/calendar.ics");
