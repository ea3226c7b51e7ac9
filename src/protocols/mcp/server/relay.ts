import { LOG_LEVELS, type LogLevel, type Task } from "../../../core/task.ts";
import type { Watch } from "../../../engine/watch.ts";
import { type Channel, notification } from "./channel.ts";

/** Sends a call's progress and logs to its client, over however many watches the call takes. */
export class Relay {
  readonly #channel: Channel;
  readonly #token: unknown;
  readonly #logLevel: () => unknown;
  readonly #meta: object | undefined;
  #progress = -1;

  constructor(channel: Channel, token: unknown, logLevel: () => unknown, meta?: object) {
    this.#channel = channel;
    this.#token = token;
    this.#logLevel = logLevel;
    this.#meta = meta;
  }

  /** Gives the task at the end of the watch, unless that is closed first. */
  async run(watch: Watch): Promise<Task | undefined> {
    const channel = this.#channel;
    for await (const event of watch) {
      if (channel.stopped) continue;
      if (event.type === "progress" && this.#token !== undefined) {
        const { done, total, message } = event;
        // Progress must grow with each notification.
        const counted = done !== undefined && done > this.#progress;
        this.#progress = counted ? done : Math.max(this.#progress, 0) + (done === undefined ? 1 : 1e-6);
        const params = { progressToken: this.#token, progress: this.#progress, total, message, _meta: this.#meta };
        await channel.send(notification("notifications/progress", params));
      } else if (event.type === "log" && watch.task.kind === "tool") {
        // An agent's logs may show its own tools' work, so they stay private.
        const least = LOG_LEVELS.indexOf((await this.#logLevel()) as LogLevel);
        if (least < 0 || LOG_LEVELS.indexOf(event.level) < least) continue;
        const { level, message, data } = event;
        const params = {
          level,
          logger: watch.task.name,
          data: data === undefined ? message : { message, data },
          _meta: this.#meta,
        };
        await channel.send(notification("notifications/message", params));
      }
    }
    return watch.last;
  }
}
