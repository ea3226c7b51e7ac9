import * as A2A from "@a2a-js/sdk";
import type { Json, JsonObject } from "../../core/json.ts";
import type { Artifact, Message, Part } from "../../core/parts.ts";
import type { TaskState } from "../../core/task.ts";

// Between our types and the SDK's, which every binding and version of the protocol shares.

/** The SDK's decoder drops `"data": null`, so a request has this in its place on the way through. */
export const NULL_DATA = Object.freeze({});

const STATES: Record<TaskState, A2A.TaskState> = {
  submitted: A2A.TaskState.TASK_STATE_SUBMITTED,
  working: A2A.TaskState.TASK_STATE_WORKING,
  "input-required": A2A.TaskState.TASK_STATE_INPUT_REQUIRED,
  "auth-required": A2A.TaskState.TASK_STATE_AUTH_REQUIRED,
  // To a caller it is only slow: there is nothing for them to answer, and it may yet finish.
  parked: A2A.TaskState.TASK_STATE_WORKING,
  completed: A2A.TaskState.TASK_STATE_COMPLETED,
  failed: A2A.TaskState.TASK_STATE_FAILED,
  canceled: A2A.TaskState.TASK_STATE_CANCELED,
  rejected: A2A.TaskState.TASK_STATE_REJECTED,
};

export function toWireState(state: TaskState): A2A.TaskState {
  return STATES[state];
}

export function fromWireState(state: A2A.TaskState | undefined): TaskState {
  return (Object.keys(STATES) as TaskState[]).find((ours) => STATES[ours] === state) ?? "working";
}

function toWirePart(part: Part): A2A.Part {
  const content: A2A.Part["content"] =
    part.type === "text"
      ? { $case: "text", value: part.text }
      : part.type === "data"
        ? { $case: "data", value: part.data }
        : part.base64 === undefined
          ? { $case: "url", value: part.url }
          : { $case: "raw", value: Buffer.from(part.base64, "base64") };
  return { content, filename: part.name ?? "", mediaType: part.mediaType ?? "", metadata: part.metadata };
}

function fromWirePart({ content, filename, mediaType, metadata }: A2A.Part): Part {
  const part: Part =
    content?.$case === "text"
      ? { type: "text", text: content.value }
      : content?.$case === "raw"
        ? { type: "file", base64: Buffer.from(content.value).toString("base64") }
        : content?.$case === "url"
          ? { type: "file", url: content.value }
          : { type: "data", data: !content || content.value === NULL_DATA ? null : (content.value as Json) };
  if (filename) part.name = filename;
  if (mediaType) part.mediaType = mediaType;
  if (metadata) part.metadata = metadata as JsonObject;
  return part;
}

export function fromWireParts(parts: A2A.Part[] | undefined): Part[] {
  return parts?.map(fromWirePart) ?? [];
}

export function toWireMessage({ id, role, parts, metadata }: Message, taskId = "", contextId = ""): A2A.Message {
  return {
    messageId: id,
    taskId,
    contextId,
    role: role === "user" ? A2A.Role.ROLE_USER : A2A.Role.ROLE_AGENT,
    parts: parts.map(toWirePart),
    metadata,
    extensions: [],
    referenceTaskIds: [],
  };
}

export function toWireArtifact({ id, name = "", description = "", parts, metadata }: Artifact): A2A.Artifact {
  return { artifactId: id, name, description, parts: parts.map(toWirePart), metadata, extensions: [] };
}

export function fromWireArtifact({ artifactId, name, description, parts, metadata }: A2A.Artifact): Artifact {
  const artifact: Artifact = { id: artifactId, parts: fromWireParts(parts) };
  if (name) artifact.name = name;
  if (description) artifact.description = description;
  if (metadata) artifact.metadata = metadata as JsonObject;
  return artifact;
}
