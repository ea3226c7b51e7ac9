import { useEffect, useState } from "preact/hooks";
import type { Artifact } from "../src/core/parts.ts";
import { isFinal, isSettled, REPLY_ID, type Task, type TaskEvent } from "../src/core/task.ts";
import { ApiError, api, eventsOf, pause, query, refresh } from "./api.ts";

const LOOK_MS = 1000;
/** A browser has six connections to a server, for all its tabs. */
const MOST_STREAMS = 2;

let streams = 0;

/** Runs `work` until the component goes or the key changes. */
export function useWork(key: unknown, work: (signal: AbortSignal) => Promise<unknown>): void {
  useEffect(() => {
    const abort = new AbortController();
    void work(abort.signal);
    return () => abort.abort();
  }, [key]);
}

export interface Loaded<T> {
  value?: T;
  error?: Error;
}

/** Loads again and again while the page is in view. `load` gives nothing if the last value still holds. */
export function usePolled<T>(
  key: string,
  load: (signal: AbortSignal, last?: T) => Promise<T | undefined>,
  ms = LOOK_MS,
): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { key?: string }>({});
  useWork(key, async (signal) => {
    for (let value: T | undefined; !signal.aborted; await pause(ms)) {
      if (document.hidden && value) continue;
      let error: Error | undefined;
      try {
        value = (await load(signal, value)) ?? value;
      } catch (thrown) {
        error = thrown as Error;
      }
      if (!signal.aborted) setState({ key, value, error });
    }
  });
  return state.key === key ? state : {};
}

/** For what a button does: whether it is under way, and why it failed. */
export function useAction(): { busy: boolean; error?: Error; run(action: () => Promise<unknown>): Promise<void> } {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  async function run(action: () => Promise<unknown>): Promise<void> {
    setState({ busy: true });
    const error = await action().then(
      () => undefined,
      (thrown: Error) => thrown,
    );
    setState({ busy: false, error });
    refresh();
  }
  return { ...state, run };
}

function withArtifact(task: Task, artifact: Artifact): Task {
  const at = task.artifacts.findIndex(({ id }) => id === artifact.id);
  return { ...task, artifacts: at === -1 ? [...task.artifacts, artifact] : task.artifacts.with(at, artifact) };
}

function applied(task: Task, event: TaskEvent): Task {
  if (event.type === "artifact") return withArtifact(task, event.artifact);
  if (event.type === "progress") return { ...task, note: event.message };
  if (event.type === "status") return { ...task, note: undefined, ...event };
  if (event.type !== "text") return task;
  const before = task.artifacts.find(({ id }) => id === REPLY_ID)?.parts[0];
  const text = (before?.type === "text" && !event.replace ? before.text : "") + event.text;
  return withArtifact(task, { id: REPLY_ID, parts: [{ type: "text", text }] });
}

/**
 * Follows a task to its end, across restarts of the server. One that is paused, out of view or without a
 * stream to spare is looked at now and then, and holds no connection.
 */
export async function followTask(
  path: string,
  signal: AbortSignal,
  changed: (task: Task) => void,
): Promise<Task | undefined> {
  for (let task: Task | undefined; !signal.aborted; await pause(LOOK_MS)) {
    let isHeld = false;
    try {
      const events = eventsOf<TaskEvent | { type: "task"; task: Task }>(
        `${path}/events${query({ revision: task?.revision })}`,
        signal,
      );
      for await (const event of events) {
        task = event.type === "task" ? event.task : applied(task as Task, event);
        changed(task);
        if (isHeld || isSettled(task.state)) continue;
        if (streams >= MOST_STREAMS || document.hidden) break;
        isHeld = true;
        streams++;
      }
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) throw error;
    } finally {
      if (isHeld) streams--;
    }
    if (task && isFinal(task.state)) return task;
  }
  return undefined;
}

export function useTask(path: string): Loaded<Task> {
  const [state, setState] = useState<Loaded<Task>>({});
  useWork(path, (signal) =>
    followTask(path, signal, (value) => setState({ value })).catch((error) => setState({ error })),
  );
  return state;
}

export function cancel(path: string): Promise<unknown> {
  return api(`${path}/cancel`, {});
}

/** The parts of the address after `#/`. */
export function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const changed = () => setHash(location.hash);
    addEventListener("hashchange", changed);
    changed();
    return () => removeEventListener("hashchange", changed);
  }, []);
  return hash
    .split("/")
    .slice(1)
    .map((part) => new URLSearchParams(`part=${part}`).get("part") ?? "");
}

export function link(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}
