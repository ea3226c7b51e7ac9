import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import ICAL from "ical.js";
import { DateTime, IANAZone } from "luxon";
import { sync as writeFileAtomic } from "write-file-atomic";

function emptyCalendar(): ICAL.Component {
  return ICAL.Component.fromString(
    "BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:-//Hawser//Interview example//EN\nEND:VCALENDAR",
  );
}

function read(path: string): ICAL.Component {
  try {
    const text = existsSync(path) ? new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)).trim() : "";
    const calendar = text ? ICAL.Component.fromString(text) : emptyCalendar();
    if (calendar.name !== "vcalendar")
      throw new Error('it must hold one calendar, whose first line is exactly "BEGIN:VCALENDAR"');
    return calendar;
  } catch (error) {
    throw new Error(`${path} is not an iCalendar file in UTF-8: ${(error as Error).message}`);
  }
}

/** ical.js takes a time for local if its file names a zone without defining it, as many do. */
function instant(time: ICAL.Time, event: ICAL.Event): number {
  const zone = event.component.getFirstProperty("dtstart")?.getFirstParameter("tzid");
  if (!zone || time.isDate || time.zone !== ICAL.Timezone.localTimezone) return time.toJSDate().getTime();
  if (!IANAZone.isValidZone(zone)) throw new Error(`"${event.summary}" is in the unknown time zone "${zone}"`);
  return DateTime.fromISO(time.toString(), { zone }).toMillis();
}

/** Gives a function that names an event in the way of a span of time, if there is one. */
export function clashWith(path: string): (start: number, end: number) => string | undefined {
  const components = read(path).getAllSubcomponents("vevent");
  const events = components.map((component) => new ICAL.Event(component, { strictExceptions: true, exceptions: [] }));
  for (const moved of events.filter((event) => event.isRecurrenceException())) {
    events.find((event) => event.uid === moved.uid && !event.isRecurrenceException())?.relateException(moved);
  }
  const isBusy = ({ component }: ICAL.Event) =>
    component.getFirstPropertyValue("status") !== "CANCELLED" &&
    component.getFirstPropertyValue("transp") !== "TRANSPARENT";

  return (start, end) => {
    const overlaps = (event: ICAL.Event, at: { startDate: ICAL.Time; endDate: ICAL.Time }) =>
      isBusy(event) && instant(at.startDate, event) < end && instant(at.endDate, event) > start;
    const clash = events.find((event) => {
      if (!event.isRecurring()) return overlaps(event, event);
      const times = event.iterator();
      for (let time = times.next(); time && instant(time, event) < end; time = times.next()) {
        const occurrence = event.getOccurrenceDetails(time);
        if (overlaps(occurrence.item, occurrence)) return true;
      }
      return false;
    });
    return clash && (clash.summary || "an event with no title");
  };
}

/** Adds an event unless its time is taken, and gives a calendar that holds it alone. */
export function addEvent(path: string, title: string, start: Date, end: Date): string {
  if (end <= start) throw new Error("The meeting must end after it starts");
  const clash = clashWith(path)(start.getTime(), end.getTime());
  if (clash) throw new Error(`That time is taken by "${clash}"`);

  const event = new ICAL.Event();
  event.uid = randomUUID();
  event.summary = title.replace(/\s+/g, " ");
  event.startDate = ICAL.Time.fromJSDate(start, true);
  event.endDate = ICAL.Time.fromJSDate(end, true);
  event.component.addPropertyWithValue("dtstamp", ICAL.Time.fromJSDate(new Date(), true));
  const withEvent = (calendar: ICAL.Component) => {
    calendar.addSubcomponent(event.component);
    return `${calendar}\r\n`;
  };
  writeFileAtomic(path, withEvent(read(path)));
  return withEvent(emptyCalendar());
}
