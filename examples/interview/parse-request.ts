import * as chrono from "chrono-node";
import nlp from "compromise";
import { DateTime } from "luxon";
import { spoken } from "./times.ts";

const LENGTH =
  /(?<!\bin\s+(?:\w+\s+)?)\b(?:for\s+)?(\d+(?:\.\d+)?|half an|an?)[\s-]*(hour|hr|minute|min)s?(\s+and a half)?\b(?:[\s-]+long)?/i;

/** Words that change what a time means, in ways that the date parser does not follow. */
const HEDGE = /\b(or|not|except|before|after(?! tomorrow)|between)\b|(m|\d) \w+ time\b/i;

/** A month on its own is more likely a name, as in "May Chen". */
function timesIn(text: string, now?: Date, parser = chrono.casual): chrono.ParsedResult[] {
  const found = parser.parse(text, now, { forwardDate: true });
  return found.filter(
    ({ text, start }) => !(/^[a-z]+$/i.test(text) && start.isCertain("month") && !start.isCertain("day")),
  );
}

function withDigits(text: string): string {
  const words = nlp(text);
  words.numbers().toNumber();
  return words.text();
}

export function titleOf(request: string): string {
  const untimed = timesIn(request).reduce((text, time) => text.replace(time.text, ","), request);
  const words = nlp(untimed.replace(/\bfor (the|an?|our) [\w -]+ (role|position|job)\b/i, ","));
  // Typed without capitals, a name is known by its place.
  const placed =
    /\b(?:with|for|to) (?!an? |the |our |my |schedule |book |interview )(\p{Ll}+(?: (?!on\b|at\b|for\b)\p{Ll}+)?)/u;
  const people = /.\p{Lu}/u.test(untimed)
    ? words.match("(#Person|#ProperNoun|#Month)+").not("(interview|#Acronym)").out("array")
    : [];
  const names = (people.length > 0 ? people : (placed.exec(untimed)?.slice(1) ?? [])) as string[];
  const list = names.map((name) => name.replace(/(['’]s)?[^\p{L}]*$/u, ""));
  return list.length > 0 ? `Interview: ${list.join(", ")}` : "Interview";
}

/** The length that the text gives, as a span ("2 to 3pm") or in words ("45 minutes"). */
export function minutesIn(text: string): number | undefined {
  const span = chrono.parse(text).find(({ start, end }) => start.isCertain("hour") && end?.isCertain("hour"));
  if (span?.end) return (span.end.date().getTime() - span.start.date().getTime()) / 60_000;
  const [, count, unit, half] = LENGTH.exec(withDigits(text)) ?? [];
  if (!count || !unit) return undefined;
  const amount = (/^half/i.test(count) ? 0.5 : Number(count) || 1) + (half ? 0.5 : 0);
  return Math.round(/^h/i.test(unit) ? amount * 60 : amount);
}

export interface Time {
  /** The time that was asked for or, if it is `unclear`, where to look for one to offer. */
  from: Date;
  /** Why the person must be asked. */
  unclear?: string;
  /** The day, if one was named. A later answer that gives only an hour is on this day. */
  day?: Date;
}

export function readTime(text: string, now: Date, knownDay?: Date): Time {
  const tomorrow = DateTime.fromJSDate(now).plus({ days: 1 }).set({ hour: 9 }).startOf("hour");
  const from = tomorrow.plus({ days: tomorrow.weekday > 5 ? 8 - tomorrow.weekday : 0 }).toJSDate();
  const cleaned = withDigits(text).replace(LENGTH, " ");
  // The day and the hour may be apart: "on Tuesday with Ada at 3pm".
  const pieces = timesIn(cleaned, now);
  const found = pieces.length > 1 ? timesIn(pieces.map((piece) => piece.text).join(" "), now) : pieces;
  const [first] = found;
  if (!first) return { from, day: knownDay, unclear: "I did not catch a time." };
  if (found.length > 1 || HEDGE.test(cleaned)) {
    return { from, unclear: "I could not tell which time you meant." };
  }
  const british = timesIn(first.text, now, chrono.en.GB)[0];
  if (/\d[/.]\d/.test(first.text) && british?.start.get("month") !== first.start.get("month")) {
    return { from, unclear: `I could not tell the day from the month in "${first.text}".` };
  }

  const { start } = first;
  const hasDay = start.isCertain("day") || start.isCertain("weekday");
  let time = DateTime.fromJSDate(start.date()).startOf("minute");
  // Nobody is interviewed at three in the night.
  const exact = start.isCertain("meridiem") || start.isCertain("timezoneOffset") || /\b0\d:/.test(first.text);
  if (!exact && time.hour < 8) time = time.plus({ hours: 12 });
  if (!hasDay && knownDay) time = DateTime.fromJSDate(knownDay).set({ hour: time.hour, minute: time.minute });
  const day = hasDay ? time.startOf("day").toJSDate() : knownDay;
  if (!start.isCertain("hour") && !/noon|midday/i.test(first.text.replace(/afternoon/i, ""))) {
    const offer = time.set({ hour: /afternoon/i.test(first.text) ? 14 : 9, minute: 0 }).toJSDate();
    return { from: offer > now ? offer : from, day, unclear: "I did not catch the hour." };
  }
  if (time.toJSDate() <= now) return { from, unclear: `${spoken(time.toJSDate())} is in the past.` };
  return { from: time.toJSDate(), day, unclear: day ? undefined : "I did not catch the day." };
}
