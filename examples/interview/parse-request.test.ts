import { expect, test } from "vitest";
import { minutesIn, readTime, titleOf } from "./parse-request.ts";
import { spoken } from "./times.ts";

const MONDAY_NOON = new Date(2027, 0, 4, 12);

test.each([
  ["Schedule an interview with Ada Lovelace next Tuesday at 2pm", "Ada Lovelace", "12 January 2027, 14:00", undefined],
  [
    "Book Priya Raghunathan in for a 30-minute interview tomorrow 10:30",
    "Priya Raghunathan",
    "5 January 2027, 10:30",
    30,
  ],
  [
    "I need to interview Xiomara Quispe on Friday with Bob at 3",
    "Xiomara Quispe, Bob",
    "8 January 2027, 15:00",
    undefined,
  ],
  ["interview w/ José García, Jan 15th 2-3:30pm", "José García", "15 January 2027, 14:00", 90],
  ["Set up Li Wei's interview for 2027-02-03 06:30 for half an hour", "Li Wei", "3 February 2027, 06:30", 30],
  ["Could April Jones come in on March 3 at noon for an hour and a half?", "April Jones", "3 March 2027, 12:00", 90],
  [
    "See Dana for the Senior Engineer role on Thursday at ten in the morning",
    "Dana",
    "7 January 2027, 10:00",
    undefined,
  ],
  ["can we talk to grace hopper the day after tomorrow at 11am, 45 min?", "grace hopper", "6 January 2027, 11:00", 45],
  ["Interview with Ann in 2 hours", "Ann", "4 January 2027, 14:00", undefined],
  ["Interview with Sam 25/02/2027 at 2pm", "Sam", "25 February 2027, 14:00", undefined],
])("%j is understood", (request, who, when, minutes) => {
  const time = readTime(request, MONDAY_NOON);
  expect([titleOf(request), spoken(time.from), minutesIn(request), time.unclear]).toEqual([
    `Interview: ${who}`,
    expect.stringContaining(` ${when}`),
    minutes,
    undefined,
  ]);
});

test.each([
  ["Interview Ada", /a time/],
  ["Interview Ada tomorrow afternoon", /the hour/],
  ["Interview Ada at 4pm", /the day/],
  ["Interview Ada Tuesday 2pm or Wednesday 3pm", /which time/],
  ["Interview Ada on Thursday, but not at 3pm", /which time/],
  ["Interview Ada on Thursday at 3pm Berlin time", /which time/],
  ["Interview Ada 03/04 at 2pm", /day from the month/],
  ["Interview Ada yesterday at 2pm", /in the past/],
])("%j is asked about", (request, why) => {
  expect(readTime(request, MONDAY_NOON).unclear).toMatch(why);
});

test("an answer that gives only the hour keeps the day that was named", () => {
  const { day } = readTime("on Friday", MONDAY_NOON);
  const time = readTime("3pm", MONDAY_NOON, day);
  expect([spoken(time.from), time.unclear]).toEqual(["Friday 8 January 2027, 15:00", undefined]);
});
