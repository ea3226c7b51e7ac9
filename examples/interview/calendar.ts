import { agent, type Context, mcp } from "hawser";
import { minutesIn, readTime } from "./parse-request.ts";
import { calendarFile, hawserServe, model } from "./settings.ts";
import { spoken } from "./times.ts";

type Slot = { start: string; end: string; takenBy?: string };

async function run(ctx: Context) {
  const now = new Date(ctx.now());
  const minutes = minutesIn(ctx.text) ?? 60;
  let time = readTime(ctx.text, now);
  for (;;) {
    const slot = (await ctx.call("cal_free_slot", { from: time.from.toISOString(), minutes })).data as Slot;
    const problem = time.unclear ?? (slot.takenBy && `${spoken(time.from)} clashes with "${slot.takenBy}".`);
    if (problem) {
      const reply = await ctx.ask(`${problem} ${spoken(slot.start)} is free. Say yes to take it, or name a time.`);
      if (!/^\s*(y|yes|ok|okay)[\s.!]*$/i.test(reply)) {
        time = readTime(reply, now, time.day);
        continue;
      }
    }
    const { title = "Meeting" } = (ctx.message.parts.find((part) => part.type === "data")?.data ?? {}) as {
      title?: string;
    };
    const booked = await ctx.call("cal_book", { title, start: slot.start, end: slot.end });
    for (const { name, parts } of booked.artifacts) ctx.artifact({ name, parts });
    return `Booked "${title}" for ${spoken(slot.start)}, ${minutes} minutes.`;
  }
}

const instruction = () => `You book meetings. It is now ${new Date()}. Check the time with cal_free_slot, and then
book it with cal_book. Meetings last 60 minutes unless you are told otherwise. If the time is taken or unclear, book
nothing, and say which time is free.`;

export default agent({
  name: "calendar",
  description: "Books meetings, given a title and a time",
  tools: [
    mcp({
      name: "cal",
      ...hawserServe("calendar-server.ts", "--stdio"),
      env: { CALENDAR_FILE: calendarFile, TZ: process.env.TZ },
      approve: ["book"],
    }),
  ],
  ...(model ? { model, instruction } : { run }),
});
