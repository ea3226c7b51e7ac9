import { z } from "zod";
import { withHistory } from "../../core/history.ts";
import { parseJson } from "../../core/json.ts";
import { file, type Message, type Part, partsOf } from "../../core/parts.ts";
import { questionParts } from "../../core/question.ts";
import { isFinal, type Task, type TaskState } from "../../core/task.ts";

// Between the Agent Communication Protocol's runs and messages, and our tasks and parts.

const text = z.string().nullish();
const part = z.object({ name: text, content_type: text, content: text, content_encoding: text, content_url: text });
const message = z.object({ role: z.string().default("user"), parts: z.array(part) });
const mode = z.enum(["sync", "async", "stream"]).default("sync");

export const createRequest = z.object({
  agent_name: z.string(),
  session_id: z.guid().nullish(),
  session: z.object({ id: z.guid() }).nullish(),
  input: z.array(message).min(1),
  mode,
});
export const resumeRequest = z.object({ await_resume: z.object({ message }), mode });

const STATUSES: Record<TaskState, string> = {
  submitted: "created",
  working: "in-progress",
  parked: "in-progress",
  "input-required": "awaiting",
  "auth-required": "awaiting",
  completed: "completed",
  failed: "failed",
  rejected: "failed",
  canceled: "cancelled",
};

/** Its names are DNS labels. */
export function wireName(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "-")
    .slice(0, 63)
    .replace(/^-|-$/g, "");
}

export function fromMessage({ parts }: z.infer<typeof message>): Part[] {
  return parts.map(({ name, content_type: type, content, content_encoding, content_url: url }): Part => {
    const about = { name: name ?? undefined, mediaType: type ?? "text/plain" };
    if (url) return { type: "file", ...about, url };
    const bytes = Buffer.from(content ?? "", content_encoding === "base64" ? "base64" : "utf8");
    const data = !name && type === "application/json" ? parseJson(bytes.toString()) : undefined;
    if (data !== undefined) return { type: "data", data: data as never };
    return !name && about.mediaType.startsWith("text/")
      ? { type: "text", text: bytes.toString() }
      : file({ ...about, content: bytes });
  });
}

/** The request is what the last speaker said, be that another agent. What came before is history. */
export function fromInput(input: z.infer<typeof message>[]): Part[] {
  const start = input.findLastIndex(({ role }) => role !== input.at(-1)?.role) + 1;
  const history = input.slice(0, start).map((message): Message => {
    return { id: "", role: message.role === "user" ? "user" : "agent", parts: fromMessage(message) };
  });
  return withHistory(input.slice(start).flatMap(fromMessage), history);
}

export function toPart(part: Part): object {
  if (part.type === "text") return { content_type: part.mediaType ?? "text/plain", content: part.text };
  if (part.type === "data") return { content_type: "application/json", content: JSON.stringify(part.data) };
  const { name, mediaType: content_type = "application/octet-stream", base64, url } = part;
  return url
    ? { name, content_type, content_url: url }
    : { name, content_type, content: base64, content_encoding: "base64" };
}

export function toMessage(task: Task, parts: Part[]) {
  return { role: `agent/${wireName(task.name)}`, parts: parts.map(toPart) };
}

export function toRun(task: Task) {
  const { id, contextId, name, state, questions, note, error, artifacts } = task;
  const [status, output] = [STATUSES[state], partsOf(artifacts)];
  return {
    run_id: id,
    session_id: z.guid().safeParse(contextId).data,
    agent_name: wireName(name),
    status,
    await_request:
      status === "awaiting" ? { type: "message", message: toMessage(task, questionParts(questions, note)) } : undefined,
    output: output.length > 0 ? [toMessage(task, output)] : [],
    error:
      status === "failed"
        ? { code: state === "rejected" ? "invalid_input" : "server_error", message: error ?? "" }
        : undefined,
    created_at: new Date(task.createdAt).toISOString(),
    finished_at: isFinal(state) ? new Date(task.updatedAt).toISOString() : undefined,
  };
}
