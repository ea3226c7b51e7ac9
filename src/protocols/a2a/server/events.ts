import type * as A2A from "@a2a-js/sdk";
import { newId } from "../../../core/ids.ts";
import type { Artifact, Part } from "../../../core/parts.ts";
import { questionParts } from "../../../core/question.ts";
import { REPLY_ID, type Status, type Task } from "../../../core/task.ts";
import { statusMessageId } from "../../../core/task-fold.ts";
import type { Watch } from "../../../engine/watch.ts";
import { toWireArtifact, toWireMessage, toWireState } from "../wire.ts";

const PARKED = "The task is on hold until the agent's operator attends to it.";

function statusParts({ state, questions, note, error }: Status): Part[] | undefined {
  if (state !== "parked" && questions.length > 0) return questionParts(questions, note);
  const text = state === "parked" ? PARKED : (error ?? note);
  return text ? [{ type: "text", text }] : undefined;
}

function toWireStatus(task: Task, status: Status, id = statusMessageId(task.id, status.revision)): A2A.TaskStatus {
  const parts = statusParts(status);
  return {
    state: toWireState(status.state),
    message: parts && toWireMessage({ id, role: "agent", parts }, task.id, task.contextId),
    timestamp: new Date(status.updatedAt).toISOString(),
  };
}

export function toWireTask(task: Task, historyLength = Infinity): A2A.Task {
  const { id, contextId } = task;
  const history = task.history.slice(Math.max(task.history.length - historyLength, 0));
  return {
    id,
    contextId,
    status: toWireStatus(task, task),
    artifacts: task.artifacts.map(toWireArtifact),
    history: history.map((message) => toWireMessage(message, id, contextId)),
    metadata: undefined,
  };
}

/** The snapshot and then the events of a watch. Streamed text is the chunks of one artifact. Logs stay private. */
export async function* toWireStream(watch: Watch, historyLength?: number): AsyncGenerator<A2A.StreamResponse, void> {
  const { task } = watch;
  const ids = { taskId: task.id, contextId: task.contextId, metadata: undefined };
  const statusUpdate = (status: A2A.TaskStatus): A2A.StreamResponse => ({
    payload: { $case: "statusUpdate", value: { ...ids, status } },
  });
  const artifactUpdate = (artifact: Artifact, append: boolean, lastChunk: boolean): A2A.StreamResponse => ({
    payload: { $case: "artifactUpdate", value: { ...ids, artifact: toWireArtifact(artifact), append, lastChunk } },
  });
  const reply = (text: string): Artifact => ({ id: REPLY_ID, parts: [{ type: "text", text }] });

  let status: Status = task;
  let streaming = task.artifacts.some(({ id }) => id === REPLY_ID);
  try {
    yield { payload: { $case: "task", value: toWireTask(task, historyLength) } };
    for await (const event of watch) {
      if (event.type === "text") {
        streaming = true;
        yield artifactUpdate(reply(event.text), !event.replace, false);
      } else if (event.type === "artifact") yield artifactUpdate(event.artifact, false, true);
      else if (event.type === "status") {
        status = event;
        if (streaming && status.state === "completed") yield artifactUpdate(reply(""), true, true);
        yield statusUpdate(toWireStatus(task, status));
      } else if (event.type === "progress" && event.message && status.state === "working") {
        yield statusUpdate(toWireStatus(task, { ...status, note: event.message, updatedAt: event.at }, newId()));
      }
    }
  } finally {
    watch.close();
  }
}
