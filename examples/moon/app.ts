import { Body, Illumination, MoonPhase, NextMoonQuarter, SearchMoonQuarter } from "astronomy-engine";
import { app, tool } from "hawser";
import { z } from "zod";

const PHASES = [
  "new moon",
  "waxing crescent",
  "first quarter",
  "waxing gibbous",
  "full moon",
  "waning gibbous",
  "last quarter",
  "waning crescent",
] as const;

/** The Moon gains about 12° on the Sun in a day, so a quarter lends its name to the day around it. */
const HALF_A_DAY = 6;

const when = z
  .union([z.iso.datetime({ offset: true }), z.iso.date()], "Give a date, or a time with its offset, in ISO 8601")
  .optional()
  .describe("Such as 2024-04-08T18:00:00Z. A date alone means 00:00 UTC. The default is now.");

function nameOf(degrees: number) {
  const quarter = Math.round(degrees / 90);
  const index = Math.abs(degrees - quarter * 90) <= HALF_A_DAY ? (quarter % 4) * 2 : Math.floor(degrees / 90) * 2 + 1;
  return PHASES[index];
}

const phase = tool({
  name: "moon_phase",
  description: "The Moon's phase at a time, and how much of its face is lit",
  effect: "read",
  input: z.object({ time: when }),
  output: z.object({
    time: z.string(),
    phase: z.enum(PHASES),
    degrees: z.number().describe("How far the Moon is east of the Sun: 0 is new, and 180 is full"),
    lit: z.number().describe("From 0 to 1"),
  }),
  run({ time }, ctx) {
    const date = new Date(time ?? ctx.now());
    const degrees = MoonPhase(date);
    const lit = Illumination(Body.Moon, date).phase_fraction;
    return { time: date.toISOString(), phase: nameOf(degrees), degrees: +degrees.toFixed(2), lit: +lit.toFixed(3) };
  },
});

const quarters = tool({
  name: "next_quarters",
  description: "When the next new moons, quarters and full moons are, in UTC",
  effect: "read",
  input: z.object({ after: when, count: z.int().min(1).max(100).default(4) }),
  output: z.object({ quarters: z.array(z.object({ phase: z.enum(PHASES), time: z.string() })) }),
  run({ after, count }, ctx) {
    const found = [];
    let next = SearchMoonQuarter(new Date(after ?? ctx.now()));
    for (; found.length < count; next = NextMoonQuarter(next)) {
      found.push({ phase: PHASES[next.quarter * 2], time: next.time.date.toISOString() });
    }
    return { quarters: found };
  },
});

export default app({ name: "moon", tools: [phase, quarters] });
