import { isFinal, type Task } from "../../../core/task.ts";
import { STATELESS } from "../revisions.ts";
import { askableBy, type Client } from "./client.ts";
import { requestFor } from "./input-requests.ts";
import { protocolErrorOf, type Result, toolResultOf, whereToAnswer } from "./results.ts";

// A task as MCP shows it: in the extension for stateless clients, and in the 2025-11-25 form for older ones.

/** The longer a task has been as it is, the less often it is worth asking about. */
function pollIntervalOf({ updatedAt }: Task): number {
  return Math.round(Math.min(Math.max((Date.now() - updatedAt) / 5, 50), 5000));
}

export function summaryOf(task: Task, client: Client): Result {
  const { id: taskId, state, questions } = task;
  const stateless = client.revision === STATELESS;
  const waiting = state !== "parked" && questions.length > 0;
  const askable = waiting && askableBy(client, questions).length > 0;
  // In the extension a tool's own failure is a result like any other.
  const failed = state === "failed" && (!stateless || protocolErrorOf(task, STATELESS) !== undefined);
  const over = state === "canceled" ? "cancelled" : failed ? "failed" : "completed";
  const note =
    state === "parked" ? "The task is on hold until the server's operator attends to it." : (task.error ?? task.note);
  return {
    taskId,
    status: isFinal(state) ? over : askable ? "input_required" : "working",
    statusMessage: waiting && !askable ? whereToAnswer(task) : note,
    createdAt: new Date(task.createdAt).toISOString(),
    lastUpdatedAt: new Date(task.updatedAt).toISOString(),
    // Tasks do not expire.
    ...(stateless
      ? { ttlMs: null, pollIntervalMs: pollIntervalOf(task) }
      : { ttl: null, pollInterval: pollIntervalOf(task) }),
  };
}

/** The result of a call that goes on as a task. */
export function handleFor(task: Task, client: Client): Result {
  const summary = summaryOf(task, client);
  return client.revision === STATELESS ? { resultType: "task", ...summary } : { task: summary };
}

/** The extension's `tasks/get`, which also has what the task needs or gave. */
export function detailOf(task: Task, client: Client): Result {
  const detail = summaryOf(task, client);
  if (detail.status === "completed") detail.result = { ...toolResultOf(task, STATELESS), resultType: "complete" };
  else if (detail.status === "failed") {
    const { code, message, data } = protocolErrorOf(task, STATELESS) ?? {};
    detail.error = { code, message, data };
  } else if (detail.status === "input_required") {
    const askable = askableBy(client, task.questions);
    detail.inputRequests = Object.fromEntries(askable.map((open) => [open.id, requestFor(open, STATELESS)]));
  }
  return detail;
}
