import { HawserError, messageOf } from "../core/errors.ts";
import { type Deferred, deferred, handled } from "../core/promises.ts";
import type { JournalRecord } from "../core/records.ts";
import type { Append, Appended, Header } from "../store/store.ts";
import type { Committable, Committer } from "./committer.ts";
import type { Feed } from "./feed.ts";
import type { Ledger } from "./ledger.ts";

/** Text with no other record to share a commit with is written this often. */
const TEXT_FLUSH_MS = 250;

export interface JournalInit {
  ledger: Ledger;
  feed: Feed;
  epoch: number;
  /** For a task that is not stored yet. */
  header?: Header;
  /** Nothing is stored unless `keep` is called. */
  volatile?: boolean;
}

export interface JournalOwner {
  onCommit(released: boolean): void;
  /** Nothing more can be written. `reason` is absent if the store failed, and not this journal's claim. */
  onLost(error: Error, reason?: Appended): void;
}

interface Batch {
  records: JournalRecord[];
  /** What the feed has still to hear. Text is here as it was written, and merged in `records`. */
  unseen: JournalRecord[];
  /** Whether it needs a commit of its own accord, which text alone does not. */
  urgent: boolean;
  release?: Append["release"];
  done?: Deferred<void>;
}

function emptyBatch(): Batch {
  return { records: [], unseen: [], urgent: false };
}

/** The writing end of one task. The ledger hears of a record at once, and the feed once it is on disk. */
export class Journal implements Committable {
  readonly ledger: Ledger;
  readonly feed: Feed;
  volatile: boolean;
  /** Whether the task has been given up or lost, so that nothing more may be appended. */
  closed = false;
  readonly #committer: Committer;
  readonly #owner: JournalOwner;
  readonly #epoch: number;
  #header: Header | undefined;
  #pending = emptyBatch();
  #writing: Batch | undefined;
  #textTimer: NodeJS.Timeout | undefined;
  #lost: Error | undefined;

  constructor(init: JournalInit, committer: Committer, owner: JournalOwner) {
    this.ledger = init.ledger;
    this.feed = init.feed;
    this.volatile = init.volatile ?? false;
    this.#epoch = init.epoch;
    this.#header = init.header;
    this.#committer = committer;
    this.#owner = owner;
    if (init.header) this.append(init.ledger.task.created);
  }

  /** The record must not change afterwards. */
  append(record: JournalRecord): void {
    if (this.closed) return;
    this.ledger.apply(record);
    const batch = this.#pending;
    const last = batch.records.at(-1);
    if (record.type === "text" && last?.type === "text" && follows(last, record)) {
      batch.records[batch.records.length - 1] = { ...last, text: last.text + record.text };
    } else batch.records.push(record);

    if (this.volatile) this.feed.publish([record]);
    else if (record.type !== "text") {
      batch.unseen.push(record);
      this.#schedule();
    } else {
      if (batch.urgent || this.#writing?.urgent) batch.unseen.push(record);
      else this.feed.publish([record]);
      this.#textTimer ??= setTimeout(() => this.#committer.schedule(this), TEXT_FLUSH_MS);
    }
  }

  /** Makes a volatile task a stored one. */
  keep(): void {
    if (!this.volatile || this.closed) return;
    this.volatile = false;
    this.#schedule();
  }

  /** Resolves when all but provisional text is on disk. Gives nothing if it already is. */
  committed(): Promise<void> | undefined {
    if (this.#lost) return handled(Promise.reject(this.#lost));
    const batch = this.#pending.urgent ? this.#pending : this.#writing;
    if (!batch?.urgent) return undefined;
    if (!batch.done) {
      batch.done = deferred();
      handled(batch.done.promise);
    }
    return batch.done.promise;
  }

  /** Gives the task up, in the same commit as what has just been appended. */
  release(wakeAt?: number): void {
    if (this.closed) return;
    this.closed = true;
    this.#pending.release = { wakeAt };
    if (this.volatile) this.#owner.onCommit(true);
    else this.#schedule();
  }

  take(): Append | undefined {
    clearTimeout(this.#textTimer);
    this.#textTimer = undefined;
    const batch = this.#pending;
    if (this.#lost || (batch.records.length === 0 && !batch.release)) return undefined;
    this.#pending = emptyBatch();
    this.#writing = batch;
    const { created, state, updatedAt } = this.ledger.task;
    const from = this.feed.length;
    const to = from + batch.records.length;
    try {
      const json = JSON.stringify(batch.records);
      const { release } = batch;
      return { id: created.id, header: this.#header, epoch: this.#epoch, from, to, json, state, updatedAt, release };
    } catch (cause) {
      this.settle(new HawserError("invalid", `The task's output cannot be stored: ${messageOf(cause)}`, { cause }));
      return undefined;
    }
  }

  settle(result: Appended | Error): void {
    const batch = this.#writing as Batch;
    this.#writing = undefined;
    if (result !== "ok") {
      const failed = result instanceof Error;
      this.#lost = failed ? result : new HawserError("unavailable", "Another process has taken the task. Try again.");
      this.closed = true;
      batch.done?.reject(this.#lost);
      this.#pending.done?.reject(this.#lost);
      this.#owner.onLost(this.#lost, failed ? undefined : result);
      return;
    }
    this.#header = undefined;
    this.feed.length += batch.records.length;
    this.feed.publish(batch.unseen);
    if (!this.#pending.urgent) this.feed.publish(this.#pending.unseen.splice(0));
    batch.done?.resolve();
    this.#owner.onCommit(batch.release !== undefined);
  }

  #schedule(): void {
    if (this.#pending.urgent) return;
    this.#pending.urgent = true;
    this.#committer.schedule(this);
  }
}

function follows<T extends { step: string; offset: number; text: string; draft?: true }>(last: T, next: T): boolean {
  return last.step === next.step && last.draft === next.draft && last.offset + last.text.length === next.offset;
}
