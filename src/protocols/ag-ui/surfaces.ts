import { isObject } from "../../core/json.ts";
import { surfaceMessagesIn } from "../../core/surfaces.ts";
import type { Task } from "../../core/task.ts";

type Activity = { messageId: string; operations: unknown[] };

export function partId(taskId: string, artifactId: string, index: number): string {
  return `${taskId}:${artifactId}:${index}`;
}

function surfaceOf(operation: object): unknown {
  return Object.values(operation).find(isObject)?.surfaceId;
}

/** Adds an operation to its surface's activity. `id` names the activity, if the operation starts one. */
function add(activities: Map<unknown, Activity>, operation: object, id: string): Activity {
  const surface = surfaceOf(operation);
  if ("createSurface" in operation) activities.delete(surface);
  const activity = activities.getOrInsert(surface, { messageId: id, operations: [] });
  activity.operations.push(operation);
  return activity;
}

function activitiesIn(tasks: Task[]): Map<unknown, Activity> {
  const activities = new Map<unknown, Activity>();
  for (const task of tasks) {
    for (const { id, parts } of task.artifacts) {
      for (const [index, part] of parts.entries()) {
        for (const [place, operation] of (surfaceMessagesIn(part) ?? []).filter(isObject).entries())
          add(activities, operation, `${partId(task.id, id, index)}:${place}`);
      }
    }
  }
  return activities;
}

/** A page renders each activity by itself. So a surface is one activity, which holds all that was done to it. */
export class Surfaces {
  readonly #activities = new Map<unknown, Activity>();
  readonly #earlierTurns: () => Promise<Task[]>;
  #earlier: Map<unknown, Activity> | undefined;

  /** The turns come oldest first, and are read only for a surface that this one did not make. */
  constructor(earlierTurns: () => Promise<Task[]>) {
    this.#earlierTurns = earlierTurns;
  }

  /** Gives the activities that the operations of one part have changed. */
  async take(id: string, operations: unknown[]): Promise<Set<Activity>> {
    const changed = new Set<Activity>();
    for (const [place, operation] of operations.filter(isObject).entries()) {
      const surface = surfaceOf(operation);
      if (!("createSurface" in operation) && !this.#activities.has(surface)) {
        this.#earlier ??= activitiesIn(await this.#earlierTurns());
        const made = this.#earlier.get(surface);
        if (made) this.#activities.set(surface, made);
      }
      changed.add(add(this.#activities, operation, `${id}:${place}`));
    }
    return changed;
  }
}
