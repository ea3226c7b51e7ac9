import { app, tool } from "hawser";
import { z } from "zod";
import { addEvent, clashWith } from "./calendar-file.ts";
import { calendarFile } from "./settings.ts";
import { localIso } from "./times.ts";

const HALF_HOUR = 30 * 60_000;
const time = z.iso.datetime({ offset: true, local: true }).describe("ISO 8601, such as 2027-03-02T14:00:00+01:00");

const freeSlot = tool({
  name: "free_slot",
  description: "Gives the slot that starts at `from` if it is free, and otherwise the next free one in office hours",
  input: z.object({ from: time, minutes: z.int().min(1).max(1440).default(60) }),
  effect: "read",
  run({ from, minutes }) {
    const clash = clashWith(calendarFile);
    const length = minutes * 60_000;
    const wanted = Date.parse(from);
    const takenBy = clash(wanted, wanted + length);
    for (let start = wanted; start < wanted + 365 * 48 * HALF_HOUR; start += HALF_HOUR) {
      const day = new Date(start);
      const inOffice = day.getDay() % 6 !== 0 && day.getHours() >= 9 && day.getHours() < 17;
      if ((start === wanted || inOffice) && !clash(start, start + length)) {
        return { start: localIso(start), end: localIso(start + length), takenBy };
      }
    }
    throw new Error("The calendar has no free slot within a year");
  },
});

const book = tool({
  name: "book",
  description: "Adds a meeting to the calendar, and gives the user its invitation",
  input: z.object({ title: z.string().min(1), start: time, end: time }),
  run({ title, start, end }, ctx) {
    const invitation = addEvent(calendarFile, title, new Date(start), new Date(end));
    ctx.artifact({ name: "invitation.ics", mediaType: "text/calendar", content: invitation });
    return `Booked "${title}"`;
  },
});

export default app({ name: "calendar-file", tools: [freeSlot, book] });
