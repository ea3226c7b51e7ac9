import { createHmac, timingSafeEqual } from "node:crypto";
import type { Task } from "../../../core/task.ts";

const LIFETIME_MS = 24 * 3600_000;

// A `requestState` names the task, whose journal has the caller and the request, and is signed. The key is the random
// id of the task's first message, so every process can check it and there is no secret to manage.

function sign(task: Task, claims: string): string {
  const key = task.history[0]?.id as string;
  return `${claims}.${createHmac("sha256", key).update(claims).digest("base64url")}`;
}

export function stateFor(task: Task): string {
  return sign(task, `${task.id}.${task.revision}.${Date.now() + LIFETIME_MS}`);
}

export function taskIdIn(state: unknown): string {
  return typeof state === "string" ? (state.split(".", 1)[0] as string) : "";
}

/** Says what is wrong with the state, if anything. */
export function problemWith(state: string, task: Task): "altered" | "expired" | undefined {
  const claims = state.slice(0, state.lastIndexOf("."));
  const [given, expected] = [Buffer.from(state), Buffer.from(sign(task, claims))];
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) return "altered";
  return Number(claims.split(".")[2]) < Date.now() ? "expired" : undefined;
}
