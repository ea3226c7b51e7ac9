import { isObject } from "../../core/json.ts";
import { surfaceMessagesIn } from "../../core/surfaces.ts";
import type { Task } from "../../core/task.ts";

type Activity = { messageId: string; operations: unknown[] };

export function partId(taskId: string, artifactId: string, index: number): string {
  return `${taskId}:${artifactId}:${index}`;
}

/** A page renders each activity by itself. So a surface is one activity, which holds all that was done to it. */
export class Surfaces {
  readonly #activities = new Map<unknown, Activity>();
  #earlier: (() => Promise<Task[]>) | undefined;

  /** `earlier` gives the turns in which a surface may have been made, oldest first. */
  constructor(earlier: () => Promise<Task[]>) {
    this.#earlier = earlier;
  }

  /** Gives the activities that the operations of one part have changed. */
  async take(id: string, operations: unknown[]): Promise<Activity[]> {
    const earlier = this.#earlier;
    this.#earlier = undefined;
    for (const task of (await earlier?.()) ?? []) {
      for (const artifact of task.artifacts) {
        for (const [index, part] of artifact.parts.entries())
          this.#apply(partId(task.id, artifact.id, index), surfaceMessagesIn(part) ?? []);
      }
    }
    return this.#apply(id, operations);
  }

  #apply(id: string, operations: unknown[]): Activity[] {
    const changed = operations.filter(isObject).map((operation, index) => {
      const surfaceId = Object.values(operation).find(isObject)?.surfaceId;
      if ("createSurface" in operation) this.#activities.delete(surfaceId);
      const activity = this.#activities.getOrInsert(surfaceId, { messageId: `${id}:${index}`, operations: [] });
      activity.operations.push(operation);
      return activity;
    });
    return [...new Set(changed)];
  }
}
