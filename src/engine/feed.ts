import type { JournalRecord } from "../core/records.ts";
import type { TaskEvent, TaskState } from "../core/task.ts";
import type { TaskFold } from "../core/task-fold.ts";
import { Watch } from "./watch.ts";

/** A task as callers know it, and those who watch it. Only committed records and provisional text get here. */
export class Feed {
  readonly fold: TaskFold;
  /** How many of the stored records it has. */
  length: number;
  readonly watches = new Set<Watch>();
  readonly #onUnwatched: (feed: Feed) => void;
  #told: number;

  constructor(fold: TaskFold, length: number, onUnwatched: (feed: Feed) => void) {
    this.fold = fold;
    this.length = length;
    this.#onUnwatched = onUnwatched;
    this.#told = fold.revision;
  }

  watch(until: (state: TaskState) => boolean): Watch {
    const watch = new Watch(this.fold.task, until);
    this.watches.add(watch);
    watch.detach = () => {
      this.watches.delete(watch);
      if (this.watches.size === 0) this.#onUnwatched(this);
    };
    if (until(watch.task.state)) watch.end({ task: watch.task });
    return watch;
  }

  /** A pause is told after the last record, so questions that were asked together arrive together. */
  publish(records: readonly JournalRecord[]): void {
    for (const record of records) {
      const event = this.fold.apply(record);
      if (!event) continue;
      if (this.fold.state === "working") this.#tellStatus();
      this.#tell(event);
    }
    this.#tellStatus();
  }

  /** Takes the stored records from position `from` on, some of which it may have. */
  catchUp(records: readonly JournalRecord[], from: number): void {
    const fresh = records.slice(this.length - from);
    this.length += fresh.length;
    this.publish(fresh);
  }

  fail(error: unknown): void {
    for (const watch of this.watches) watch.end({ error });
  }

  #tell(event: TaskEvent): void {
    for (const watch of this.watches) watch.push(event);
  }

  #tellStatus(): void {
    if (this.#told === this.fold.revision) return;
    this.#told = this.fold.revision;
    if (this.watches.size === 0) return;
    const status = this.fold.status;
    this.#tell(Object.assign(status, { type: "status" as const }));
    for (const watch of this.watches) if (watch.until(status.state)) watch.end({ task: this.fold.task });
  }
}
