import * as chrono from "chrono-node";
import nlp from "compromise";
import { DateTime } from "luxon";

const LENGTH =
  /(?<!\bin\s+(?:\w+\s+)?)\b(?:for\s+)?(\d+(?:\.\d+)?|half an|an?)[\s-]*(hour|hr|h|minute|min)s?(\s+and a half)?\b(?:[\s-]+long)?/i;

export const localIso = (ms: number) => DateTime.fromMillis(ms).toISO({ suppressMilliseconds: true }) as string;
export const spoken = (time: Date | string) => DateTime.fromJSDate(new Date(time)).toFormat("cccc d LLLL yyyy, HH:mm");

function withDigits(text: string): string {
  const words = nlp(text);
  words.numbers().toNumber();
  return words.text();
}

export function titleOf(request: string): string {
  const untimed = chrono.parse(request).reduce((text, time) => text.replace(time.text, ","), request);
  const words = nlp(untimed);
  const people = words.match("(#Person|#ProperNoun)+").ifNo("#Acronym").not("(interview|#Date)");
  const names = (people.found ? people : words.match("interview (with|for) [!(a|an|the|our|my)]", 0)).out(
    "array",
  ) as string[];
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
  const parse = (words: string, parser = chrono.casual) => parser.parse(words, now, { forwardDate: true });
  // The day and the hour may be apart: "on Tuesday with Ada at 3pm".
  const pieces = parse(cleaned);
  const found = pieces.length > 1 ? parse(pieces.map((piece) => piece.text).join(" ")) : pieces;
  const [first] = found;
  if (!first) return { from, day: knownDay, unclear: "I did not catch a time." };
  if (found.length > 1 || /\b(or|not|except|before|after|between)\b/i.test(cleaned)) {
    return { from, unclear: "I could not tell which time you meant." };
  }
  const british = parse(first.text, chrono.en.GB)[0];
  if (/\d[/.]\d/.test(first.text) && british?.start.get("month") !== first.start.get("month")) {
    return { from, unclear: `I could not tell the day from the month in "${first.text}".` };
  }

  const { start } = first;
  const hasDay = start.isCertain("day") || start.isCertain("weekday");
  let time = DateTime.fromJSDate(start.date()).startOf("minute");
  // Nobody is interviewed at three in the night.
  if (!start.isCertain("meridiem") && !start.isCertain("timezoneOffset") && time.hour < 8)
    time = time.plus({ hours: 12 });
  if (!hasDay && knownDay) time = DateTime.fromJSDate(knownDay).set({ hour: time.hour, minute: time.minute });
  const day = hasDay ? time.startOf("day").toJSDate() : knownDay;
  if (!start.isCertain("hour") && !/noon|midday/i.test(first.text.replace(/afternoon/i, ""))) {
    const offer = time.set({ hour: /afternoon/i.test(first.text) ? 14 : 9, minute: 0 }).toJSDate();
    return { from: offer > now ? offer : from, day, unclear: "I did not catch the hour." };
  }
  if (time.toJSDate() <= now) return { from, unclear: `${spoken(time.toJSDate())} is in the past.` };
  return { from: time.toJSDate(), day, unclear: day ? undefined : "I did not catch the day." };
}
