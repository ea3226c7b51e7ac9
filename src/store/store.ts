import type { Memory } from "../core/memory.ts";
import type { JournalRecord } from "../core/records.ts";
import type { TaskState } from "../core/task.ts";
import type { Row } from "./rows.ts";

/** What never changes about a task. `user` is empty for a caller who is not signed in. */
export interface Header {
  app: string;
  name: string;
  user: string;
  contextId: string;
  /** The caller's name for the request. No two tasks share an app, a name, a user and a key. */
  key?: string;
  /** The task that delegated it. */
  parent?: string;
}

/** Records for one task, and its summary once they are written. */
export interface Append {
  id: string;
  /** Present when this append creates the task. */
  header?: Header;
  /** With a header: whether other processes may be adding tasks to its conversation too. */
  joins?: boolean;
  epoch: number;
  /** The number of records before these, and with them. */
  from: number;
  to: number;
  /** The records, as a JSON array. */
  json: string;
  state: TaskState;
  updatedAt: number;
  /** Gives the task up. It is next due at `wakeAt`, or else when someone asks for it. */
  release?: { wakeAt?: number };
}

/** The last time that a `Date` can hold. */
const END_OF_TIME = 8.64e15;

/** An append's `wakeAt` as a database can hold it. One that it cannot would fail every task in the commit. */
export function wakeTimeOf({ release }: Append): number | null {
  return release?.wakeAt === undefined ? null : Math.min(Math.ceil(release.wakeAt), END_OF_TIME);
}

/** `"fenced"`: the task has a newer owner. `"duplicate"`: another task has that key. Neither writes anything. */
export type Appended = "ok" | "fenced" | "duplicate";

export interface Summary extends Omit<Header, "key"> {
  id: string;
  state: TaskState;
  /** Whether it has an owner, living or dead, or is due to get one. */
  active: boolean;
  length: number;
  createdAt: number;
  updatedAt: number;
}

export interface Claim {
  epoch: number;
  /** Whether its last owner died. */
  orphaned: boolean;
}

export interface Filter extends Partial<Omit<Header, "key" | "parent">> {
  states?: readonly TaskState[];
  /** Leaves out tasks that were last changed before this time. */
  since?: number;
  /** Leaves out tasks that another task delegated. */
  undelegated?: boolean;
}

export interface Page {
  limit: number;
  /** The last task of the page before. */
  after?: Pick<Summary, "id" | "updatedAt">;
}

/** An address that is told of a task's changes. */
export interface Hook {
  task: string;
  id: string;
  /** Gives where and how, in its protocol's own form. That is stored encrypted, and may fail to open. */
  value(): string;
}

/** How far a hook has been told. */
export interface Delivery {
  /** The number of records that it has heard all about. */
  from: number;
  /** The records that it is hearing about, and how many notices of them it has had. */
  batch?: { to: number; sent: number };
  failing?: { since: number; count: number };
}

export interface DueHook extends Hook {
  delivery: Delivery;
  /**
   * Records progress, and says whether the hook is still there and ours. Once released it is due at `retryAt`, or
   * else when its task has records past `from`.
   */
  save(delivery: Delivery, release?: { retryAt?: number }): Promise<boolean>;
}

/** Asks a task's owner to append a record. The sender repeats it until the journal shows it. */
export interface Command {
  id: string;
  record: Extract<JournalRecord, { type: "answered" | "ended" }>;
}

/** Whom state and memories belong to. `conversation` is empty for what a user keeps across conversations. */
export interface Holder {
  app: string;
  user: string;
  conversation: string;
}

/** A vector of length 1. Only those of one model and size are compared. */
export interface Embedding {
  model: string;
  vector: number[];
}

export type Change =
  /** Without `json` it removes the key. With `expected` it does nothing unless the key has that value, or none. */
  | { type: "set"; key: string; json?: string; expected?: { json?: string } }
  /** Replaces the holder's memory with that id. */
  | { type: "save"; memory: Memory; embedding?: Embedding }
  | { type: "forget"; id: string }
  | { type: "forget-all" };

export interface SecretName {
  app: string;
  user: string;
  name: string;
}

/** One open store is one owner. It is alive until it is closed, its process ends, or it is taken for dead. */
export interface Store {
  /** Resolves once all of the appends are on disk. If it rejects they may or may not be, and can be repeated. */
  append(appends: Append[]): Promise<Appended[]>;
  /** Takes a task that no other living owner has. */
  claim(id: string): Promise<Claim | undefined>;
  /** Calls back whenever this owner finds that it was taken for dead. It has then lost its tasks, and starts afresh. */
  onLoss(listener: () => void): void;

  summary(id: string): Promise<Summary | undefined>;
  /** `from` is 0, or a length that the journal has had. With `app`, another app's task has none. */
  records(id: string, from?: number, app?: string): Promise<JournalRecord[]>;
  findByKey(header: Required<Omit<Header, "contextId" | "parent">>): Promise<string | undefined>;
  /** A conversation's tasks, oldest first, or those after one of them. */
  conversation(header: Omit<Header, "key">, after?: string): Promise<Summary[]>;
  /** Most recently changed first. */
  list(filter: Filter & Page): Promise<Summary[]>;
  count(filter: Filter): Promise<number>;

  /** Tasks whose time has come or whose owner is dead, oldest first. The caller is to claim them. */
  due(app: string): Promise<string[]>;
  /** Those of the tasks that have grown past the given lengths. */
  grown(lengths: [id: string, length: number][]): Promise<string[]>;
  post(command: Command): Promise<void>;
  /** Removes and gives the commands for this owner's tasks. */
  takeCommands(): Promise<Command[]>;

  /** Adds a hook to a stored task, or replaces the one with that id. It is due at once. */
  putHook(task: string, id: string, value: string): Promise<void>;
  removeHook(task: string, id: string): Promise<void>;
  /** Oldest first. */
  hooks(task: string): Promise<Hook[]>;
  /** Takes hooks that are due and have no living owner, those that have waited longest first. */
  takeHooks(app: string, limit: number): Promise<DueHook[]>;

  /** Gives how many values or memories changed. A repeat of an app's `once` changes nothing, and gives the same. */
  change(holder: Holder, change: Change, once?: string): Promise<number>;
  /** All of the holder's values in the order of their keys, or only that key's. */
  state(holder: Holder, key?: string): Promise<[key: string, json: string][]>;
  /** Most recently saved first. */
  memories(holder: Holder, limit: number, offset: number): Promise<Memory[]>;
  /** Best first: those with any of the text's words, which is never read as syntax, or those nearest to the vector. */
  searchMemories(holder: Holder, query: string | Embedding, limit: number): Promise<Memory[]>;
  /** Those that have any state or memories. */
  holders(filter: { app?: string; user?: string }): Promise<Holder[]>;

  getValue(app: string, key: string): Promise<string | undefined>;
  /** `undefined` removes it. It is erased with its `user`. */
  setValue(app: string, key: string, value: string | undefined, user?: string): Promise<void>;

  /** Each write raises a secret's version by one. One that is not there has version 0. */
  secret(name: SecretName): Promise<{ text: string; version: number } | undefined>;
  /** Stores it encrypted, or with no text removes it. With a version, does so only if it has that one, and says whether. */
  putSecret(name: SecretName, text: string | undefined, version?: number): Promise<boolean>;

  /** Removes the conversations whose tasks all ended before that time, with their state. Gives the number of tasks. */
  prune(before: number, app?: string): Promise<number>;
  /** Removes all that is the user's, and gives the number of tasks. Those that are running lose their next append. */
  erase(user: string, app?: string): Promise<number>;
  /** Writes a whole copy to a new file, while the store is in use. */
  backup(path: string): Promise<void>;
  /** All that it holds, as of one moment, with each task ahead of its hooks. Throws if another owner is alive. */
  dump(): AsyncIterable<Row>;
  /** Adds all of the rows. If it already has one of them, or reading them throws, it adds none. */
  load(rows: AsyncIterable<Row>): Promise<void>;
  close(): Promise<void>;
}
