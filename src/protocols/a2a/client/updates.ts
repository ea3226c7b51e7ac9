import type * as A2A from "@a2a-js/sdk";
import { Role } from "@a2a-js/sdk";
import { isObject } from "../../../core/json.ts";
import { type Artifact, type Part, textOf } from "../../../core/parts.ts";
import { parseQuestion, type Question, TEXT_SCHEMA } from "../../../core/question.ts";
import type { PeerTask } from "../../../engine/definitions.ts";
import { fromWireArtifact, fromWireParts, fromWireState } from "../wire.ts";

/** Starts the id of a question that a peer asked in plain words. */
export const PLAIN_QUESTION = "status:";

type Payload = NonNullable<A2A.StreamResponse["payload"]>;

/** The task after one more event of its stream. */
export function applyUpdate(before: PeerTask | undefined, payload: Payload): PeerTask {
  switch (payload.$case) {
    case "task": {
      const { id, contextId, status, artifacts } = payload.value;
      return { id, contextId, ...fromStatus(status), artifacts: artifacts.map(fromWireArtifact).map(joinText) };
    }
    case "message": {
      const { taskId, contextId, parts } = payload.value;
      const reply = { questions: [], parts: fromWireParts(parts), appended: undefined };
      // Alone it is the whole reply. Within a task's stream it is only the latest thing said.
      return before ? { ...before, ...reply } : { id: taskId, contextId, state: "completed", artifacts: [], ...reply };
    }
    case "statusUpdate": {
      const { taskId: id, contextId, status } = payload.value;
      return { id, contextId, ...fromStatus(status), artifacts: before?.artifacts ?? [] };
    }
    case "artifactUpdate": {
      const { taskId: id, contextId, artifact, append } = payload.value;
      const task = before ?? { id, contextId, state: "working", questions: [], parts: [], artifacts: [] };
      return artifact ? withArtifact(task, fromWireArtifact(artifact), append) : task;
    }
  }
}

function withArtifact(task: PeerTask, chunk: Artifact, append: boolean): PeerTask {
  const index = task.artifacts.findIndex(({ id }) => id === chunk.id);
  const earlier = append ? task.artifacts[index] : undefined;
  const whole = joinText(earlier ? { ...earlier, parts: [...earlier.parts, ...chunk.parts] } : chunk);
  const artifacts = index < 0 ? [...task.artifacts, whole] : task.artifacts.with(index, whole);
  const grew = earlier?.parts.length === whole.parts.length;
  const appended = grew ? { id: chunk.id, text: chunk.parts.map((part) => textOf([part])).join("") } : undefined;
  return { ...task, artifacts, appended };
}

/** Neighbouring text parts of one artifact are the chunks of one text. */
function joinText(artifact: Artifact): Artifact {
  const parts: Part[] = [];
  for (const part of artifact.parts) {
    const last = parts.at(-1);
    if (part.type === "text" && last?.type === "text")
      parts[parts.length - 1] = { ...last, text: last.text + part.text };
    else parts.push(part);
  }
  return { ...artifact, parts };
}

function fromStatus(status: A2A.TaskStatus | undefined): Pick<PeerTask, "state" | "questions" | "parts"> {
  const state = fromWireState(status?.state);
  const message = status?.message?.role === Role.ROLE_USER ? undefined : status?.message;
  const parts = fromWireParts(message?.parts);
  if (state !== "input-required" && state !== "auth-required") return { state, questions: [], parts };

  const listed = parts.flatMap((part) =>
    part.type === "data" && isObject(part.data) && Array.isArray(part.data.questions) ? part.data.questions : [],
  );
  const questions = listed.map(parseQuestion).filter((question) => question !== undefined);
  const plain: Question = {
    id: PLAIN_QUESTION + (message?.messageId ?? ""),
    kind: state === "auth-required" ? "auth" : "input",
    message: textOf(parts) || "The agent needs more input, and did not say what.",
    schema: TEXT_SCHEMA,
  };
  return { state, questions: questions.length > 0 ? questions : [plain], parts };
}
