import { DateTime } from "luxon";

export const localIso = (ms: number) => DateTime.fromMillis(ms).toISO({ suppressMilliseconds: true }) as string;
export const spoken = (time: Date | string) => DateTime.fromJSDate(new Date(time)).toFormat("cccc d LLLL yyyy, HH:mm");
