import { HawserError } from "../core/errors.ts";
import type { TaskState } from "../core/task.ts";
import type { Holder, SecretName } from "./store.ts";

// What moves between stores, and so the format of an export. `secret` is in the clear, and sealed only in the file.

interface TaskRow {
  type: "task";
  id: string;
  app: string;
  name: string;
  user: string;
  context: string;
  key: string | null;
  parent: string | null;
  state: TaskState;
  length: number;
  /** A task that had an owner is due at once. */
  wakeAt: number | null;
  createdAt: number;
  updatedAt: number;
  /** Its whole journal. */
  json: string;
}

export type Row =
  | TaskRow
  | { type: "hook"; app: string; task: string; id: string; secret: string; delivery: string; dueAt: number | null }
  | ({ type: "state"; key: string; json: string } & Holder)
  /** The vector is its 32-bit floats, in base64. */
  | ({ type: "memory"; id: string; json: string; model: string | null; vector: string | null } & Holder)
  | { type: "receipt"; app: string; key: string; count: number; createdAt: number }
  | { type: "value"; app: string; key: string; user: string; value: string; updatedAt: number }
  | ({ type: "secret"; secret: string; version: number } & SecretName);

export function inUse(): HawserError {
  return new HawserError(
    "conflict",
    "An app is running on this store. Stop it first, or its tasks would run in both stores.",
  );
}

export function alreadyThere(): HawserError {
  return new HawserError(
    "conflict",
    "The store already has some of what is to be imported, so nothing was. Import into an empty store.",
  );
}
