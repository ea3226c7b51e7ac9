import { PROTOCOL_VERSION } from "@ag-ui/core";
import { HawserError } from "../../core/errors.ts";
import { traceOf } from "../../core/log.ts";
import { noop } from "../../core/promises.ts";
import { RESULT_ID, type Task } from "../../core/task.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Watch } from "../../engine/watch.ts";
import { EventStream } from "../../http/event-stream.ts";
import { type Exchange, HttpError, readJson } from "../../http/exchange.ts";
import { TaskEvents, type WireEvent } from "./events.ts";
import { type Input, parseInput } from "./input.ts";
import { toInterrupt } from "./questions.ts";
import { Surfaces } from "./surfaces.ts";
import { Thread } from "./thread.ts";

/** How often the shared state is looked at. Any agent of the conversation may change it, in any process. */
const STATE_MS = 250;

/** Serves one run. A request that is turned down gets an HTTP error, and a caller who goes away cancels nothing. */
export async function serveRun(engine: Engine, agent: string, exchange: Exchange): Promise<void> {
  const { request, response, user } = exchange;
  if (request.method !== "POST") throw new HttpError(405, "Use POST", { allow: "POST" });
  const input = parseInput(await readJson(exchange), (message) => engine.log("warning", message));
  const thread = new Thread(engine, agent, user, input);
  const watches: Watch[] = [];
  const leave = () => {
    for (const watch of watches) watch.close();
  };
  response.once("close", leave);
  try {
    for await (const watch of thread.begin()) watches.push(watch);
    if (response.destroyed) return;
    const stream = new EventStream(exchange);
    const last = await tell(thread, input, watches, stream).catch((error): WireEvent => {
      if (error instanceof HawserError) return { type: "RUN_ERROR", message: error.message, code: error.code };
      engine.log("error", `A request failed: ${traceOf(error)}`);
      return { type: "RUN_ERROR", message: "Internal error" };
    });
    stream.end(last && JSON.stringify(last));
  } finally {
    leave();
  }
}

/** Gives the event that ends the run, unless the caller has gone. */
async function tell(thread: Thread, input: Input, watches: Watch[], stream: EventStream) {
  const { threadId, runId, messages } = input;
  let behind: Promise<void> | undefined;
  const send = (event: WireEvent) => {
    behind = stream.send(JSON.stringify(event));
  };
  let reading = Promise.resolve();
  const tellState = () => {
    reading = reading.catch(noop).then(async () => {
      const state = await thread.changedState();
      if (state) send({ type: "STATE_SNAPSHOT", snapshot: state.value });
    });
    return reading;
  };

  send({ type: "RUN_STARTED", threadId, runId, protocolVersion: PROTOCOL_VERSION });
  const timer = setInterval(() => behind ?? tellState().catch(noop), STATE_MS);
  const [tasks, calls]: [Task[], string[]] = [[], []];
  try {
    for (const watch of watches) {
      const surfaces = new Surfaces(() => thread.turnsBefore(watch.task));
      const events = new TaskEvents(watch.task, messages, surfaces, send);
      await events.catchUp();
      for await (const event of watch) {
        await events.take(event);
        if (behind) await behind;
      }
      events.endText();
      if (!watch.last) return undefined;
      tasks.push(watch.last);
      calls.push(...events.calls(watch.last));
    }
  } finally {
    clearInterval(timer);
  }
  const [paused] = await Promise.all([thread.paused(), tellState()]);
  return endOf(input, tasks.at(-1) as Task, paused, calls);
}

/** A run must not end in success while any turn of its thread waits for a person. */
function endOf({ threadId, runId }: Input, task: Task, paused: Task[], calls: string[]): WireEvent {
  const { state, error = "", artifacts } = task;
  if (state === "failed" || state === "rejected") return { type: "RUN_ERROR", message: error, code: state };
  if (state === "parked") return { type: "RUN_ERROR", message: "The task is waiting for its operator", code: state };
  const end = { type: "RUN_FINISHED", threadId, runId } as const;
  if (state === "canceled") return { ...end, outcome: { type: "cancelled" } };
  const interrupts = paused.flatMap(({ id, questions }) =>
    questions.filter(({ kind }) => kind !== "call").map((question) => toInterrupt(id, question)),
  );
  if (interrupts.length > 0) return { ...end, outcome: { type: "interrupt", interrupts } };
  const result = artifacts.find(({ id }) => id === RESULT_ID)?.parts.findLast((part) => part.type === "data")?.data;
  const pendingToolCallIds = calls.length > 0 ? calls : undefined;
  return { ...end, result: result ?? undefined, outcome: { type: "success", pendingToolCallIds } };
}
