import type { JournalRecord } from "../core/records.ts";
import type { TaskState } from "../core/task.ts";

/** What never changes about a task. `user` is empty for a caller who is not signed in. */
export interface Header {
  app: string;
  name: string;
  user: string;
  contextId: string;
  /** The caller's name for the request. No two tasks share an app, a name, a user and a key. */
  key?: string;
}

/** Records for one task, and its summary once they are written. */
export interface Append {
  id: string;
  /** Present when this append creates the task. */
  header?: Header;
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

export interface Filter {
  app?: string;
  state?: TaskState;
  limit: number;
}

/** Asks a task's owner to append a record. The sender repeats it until the journal shows it. */
export interface Command {
  id: string;
  record: Extract<JournalRecord, { type: "answered" | "ended" }>;
}

/** One open store is one owner. It is alive until it is closed or its process ends. */
export interface Store {
  /** Resolves once all of the appends are on disk. If it rejects, they may or may not be. */
  append(appends: Append[]): Promise<Appended[]>;
  /** Takes a task that no other living owner has, and gives its new epoch. */
  claim(id: string): Promise<number | undefined>;

  summary(id: string): Promise<Summary | undefined>;
  /** `from` is 0, or a length that the journal has had. */
  records(id: string, from?: number): Promise<JournalRecord[]>;
  findByKey(header: Required<Omit<Header, "contextId">>): Promise<string | undefined>;
  /** A conversation's tasks, oldest first, or those after one of them. */
  conversation(header: Omit<Header, "key">, after?: string): Promise<Summary[]>;
  /** Most recently changed first. */
  list(filter: Filter): Promise<Summary[]>;

  /** Tasks whose time has come or whose owner is dead, oldest first. */
  due(app: string): Promise<string[]>;
  /** Those of the tasks that have grown past the given lengths. */
  grown(lengths: [id: string, length: number][]): Promise<string[]>;
  post(command: Command): Promise<void>;
  /** Removes and gives the commands for this owner's tasks. */
  takeCommands(): Promise<Command[]>;

  getValue(app: string, key: string): Promise<string | undefined>;
  /** `undefined` removes it. */
  setValue(app: string, key: string, value: string | undefined): Promise<void>;
  close(): Promise<void>;
}
