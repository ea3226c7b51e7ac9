import { isObject, type Json, type JsonObject } from "./json.ts";
import type { Part } from "./parts.ts";
import { checkJson } from "./schema.ts";

/** The kinds that a person answers. */
const QUESTION_KINDS = ["approval", "input", "auth", "outcome"] as const;

export interface Question {
  /** Unique within its task. */
  id: string;
  /** `"sample"`, `"roots"` and `"call"` are for the calling program, and are put only to one that has offered them. */
  kind: (typeof QUESTION_KINDS)[number] | "sample" | "roots" | "call";
  message: string;
  /** JSON Schema for the answer. */
  schema: JsonObject;
  /** The app's own name for the server or the remote agent that asks, whose words `message` then is. */
  from?: string;
  /** The call that an approval is about, or that the caller is to make. */
  tool?: string;
  args?: Json;
  /** The page that an `auth` question asks the person to visit. The answer says whether they have. */
  url?: string;
}

export type NewQuestion = Omit<Question, "id">;

/** Answers by question id. `null` declines a question. */
export type Answers = Record<string, Json>;

export type OutcomeAnswer = { action: "retry" | "done" | "failed"; value?: Json };

export const TEXT_SCHEMA: JsonObject = { type: "string" };
const APPROVAL_SCHEMA: JsonObject = { type: "boolean" };
const OUTCOME_SCHEMA: JsonObject = {
  type: "object",
  properties: { action: { type: "string", enum: ["retry", "done", "failed"] }, value: {} },
  required: ["action"],
};

export function approvalQuestion(tool: string, args: Json): NewQuestion {
  const message = `Allow ${tool} with ${JSON.stringify(args)}?`;
  return { kind: "approval", message, schema: APPROVAL_SCHEMA, tool, args };
}

export function outcomeQuestion(what: string): NewQuestion {
  const message = `${what} was interrupted, and may or may not have taken effect. Run it again, count it as done, or count it as failed?`;
  return { kind: "outcome", message, schema: OUTCOME_SCHEMA };
}

/** Gives nothing unless the address is one that is safe to offer as a link. */
export function linkQuestion(message: string, url: unknown): NewQuestion | undefined {
  const link = typeof url === "string" && URL.canParse(url) ? new URL(url) : undefined;
  return link && /^https?:$/.test(link.protocol)
    ? { kind: "auth", message, schema: APPROVAL_SCHEMA, url: link.href }
    : undefined;
}

/** A question in words, with its link and what can be typed in reply. */
export function questionText(question: NewQuestion): string {
  const choices = choicesFor(question);
  return [question.message, question.url, choices && `(${choices})`].filter(Boolean).join(" ");
}

/** Reads a question that a peer sent. A schema that cannot be used allows any answer, which the peer then judges. */
export function parseQuestion(value: unknown): Question | undefined {
  if (!isObject(value) || typeof value.id !== "string" || typeof value.message !== "string") return undefined;
  const { id, message, tool, args } = value;
  const kind = QUESTION_KINDS.find((known) => known === value.kind) ?? "input";
  if (kind === "outcome") return { id, kind, message, schema: OUTCOME_SCHEMA };
  const link = kind === "auth" ? linkQuestion(message, value.url) : undefined;
  if (link) return { id, ...link };
  if (kind === "approval") {
    const call = typeof tool === "string" ? { tool, args: args as Json } : {};
    return { id, kind, message, schema: APPROVAL_SCHEMA, ...call };
  }
  const schema = isObject(value.schema) ? (value.schema as JsonObject) : TEXT_SCHEMA;
  try {
    checkJson(schema, null);
    return { id, kind, message, schema };
  } catch {
    return { id, kind, message, schema: {} };
  }
}

/** What a person can type in reply, where the message does not make it plain. */
export function choicesFor({ kind, schema }: NewQuestion): string | undefined {
  if (kind === "outcome") return "retry/done/failed";
  if (schema.type === "boolean") return "yes/no";
  return Array.isArray(schema.enum) ? schema.enum.join("/") : undefined;
}

/** Open questions as a message: text for anyone, and data for callers that know the format. */
export function questionParts(questions: Question[], note?: string): Part[] {
  const lines = questions.map(
    (question) => `${questions.length > 1 ? `${question.id}: ` : ""}${questionText(question)}`,
  );
  return [
    { type: "text", text: (note ? [note, ...lines] : lines).join("\n") },
    { type: "data", data: { questions: questions as unknown as Json[] } },
  ];
}
