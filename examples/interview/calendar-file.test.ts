import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../test/support/files.ts";
import { addEvent, clashWith } from "./calendar-file.ts";

const event = (...lines: string[]) => ["BEGIN:VEVENT", ...lines, "END:VEVENT"];
const CALENDAR = [
  "BEGIN:VCALENDAR",
  "VERSION:2.0",
  ...event(
    "UID:1",
    "SUMMARY:Stand-up",
    "DTSTART;TZID=Asia/Tokyo:20270104T180000",
    "DURATION:PT30M",
    "RRULE:FREQ=DAILY",
    "EXDATE;TZID=Asia/Tokyo:20270106T180000",
  ),
  ...event(
    "UID:1",
    "SUMMARY:Stand-up",
    "RECURRENCE-ID;TZID=Asia/Tokyo:20270107T180000",
    "DTSTART:20270107T150000Z",
    "DURATION:PT30M",
  ),
  ...event("UID:2", "SUMMARY:Dropped", "STATUS:CANCELLED", "DTSTART:20270105T120000Z", "DTEND:20270105T130000Z"),
  "END:VCALENDAR",
].join("\r\n");

function saved(text: string | Buffer): string {
  const path = join(tempFolder(), "calendar.ics");
  writeFileSync(path, text);
  return path;
}

test.each([
  ["as exported", CALENDAR],
  ["with a byte order mark, line feeds and blank lines", `\ufeff\n${CALENDAR.replaceAll("\r\n", "\n")}\n\n`],
])("a calendar %s has its zones, repeats, exceptions and cancellations honoured", (_, text) => {
  const clash = clashWith(saved(text));
  const at = (time: string) => clash(Date.parse(`2027-01-${time}Z`), Date.parse(`2027-01-${time}Z`) + 3600_000);
  expect(["05T09:00", "05T09:30", "05T12:00", "06T09:00", "07T09:00", "07T15:00"].map(at)).toEqual([
    "Stand-up",
    ...Array(4).fill(undefined),
    "Stand-up",
  ]);
});

test("a booking keeps the other events, and its title stays text", () => {
  const path = saved(CALENDAR);
  const [start, end] = [new Date("2027-01-05T14:00Z"), new Date("2027-01-05T15:00Z")];
  const title = "Ada\r\nEND:VEVENT; Bob\rX:y";
  expect(addEvent(path, title, start, end).match(/^(END:VEVENT|X:y)/gm)).toHaveLength(1);
  expect(readFileSync(path, "utf8").match(/^BEGIN:VEVENT/gm)).toHaveLength(4);
  expect(() => addEvent(path, "Again", start, end)).toThrow("That time is taken");
});

test.each(["my notes", Buffer.from(CALENDAR, "utf16le")])(
  "a file that cannot be read is named, and left alone: %#",
  (text) => {
    const path = saved(text);
    expect(() => addEvent(path, "Ada", new Date(0), new Date(1000))).toThrow(`${path} is not an iCalendar file`);
    expect(readFileSync(path).equals(Buffer.from(text))).toBe(true);
  },
);
