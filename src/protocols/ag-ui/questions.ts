import type { Interrupt, Message, ResumeEntry } from "@ag-ui/core";
import { answerTo } from "../../core/answers.ts";
import { isObject, type Json, type JsonObject } from "../../core/json.ts";
import { ensure } from "../../core/options.ts";
import type { Question } from "../../core/question.ts";
import type { Task } from "../../core/task.ts";
import type { CallAnswer } from "../../engine/caller-tools.ts";
import { type Input, partsIn } from "./input.ts";

// A question for a person is an interrupt, and one for the page is a tool call. Its id names its task too.

const APPROVAL_SCHEMA: JsonObject = {
  type: "object",
  properties: { approved: { type: "boolean" } },
  required: ["approved"],
  additionalProperties: false,
};

export function idOf(taskId: string, question: Question): string {
  return `${taskId}:${question.id}`;
}

export function toInterrupt(taskId: string, question: Question): Interrupt {
  const { kind, message, schema, tool, args, url } = question;
  return {
    id: idOf(taskId, question),
    reason: kind === "approval" ? "confirmation" : kind === "input" ? "input_required" : `hawser:${kind}`,
    message,
    responseSchema: kind === "approval" ? APPROVAL_SCHEMA : schema,
    metadata: { kind, tool, args, url },
  };
}

export interface Reply {
  taskId: string;
  questionId: string;
  /** Gives nothing if this kind of reply cannot answer that kind of question. */
  valueFor(question: Question): Json | undefined;
}

/** The resume entries, and the tool results that `paused` tasks wait for. The others are history. */
export async function repliesIn({ resume = [], messages }: Input, paused: () => Promise<Task[]>): Promise<Reply[]> {
  const results = messages.filter((message) => message.role === "tool");
  const tasks = results.length > 0 ? await paused() : [];
  const open = new Set(tasks.flatMap(({ id, questions }) => questions.map((question) => idOf(id, question))));
  return [...resume.map(fromEntry), ...results.filter(({ toolCallId }) => open.has(toolCallId)).map(fromResult)];
}

function named(id: string): Omit<Reply, "valueFor"> {
  const [taskId = "", ...rest] = id.split(":");
  return { taskId, questionId: rest.join(":") };
}

function fromEntry({ interruptId, status, payload }: ResumeEntry): Reply {
  function valueFor(question: Question): Json | undefined {
    if (question.kind === "call") return undefined;
    // An outcome cannot be declined, so it stays open.
    if (status === "cancelled") return question.kind === "outcome" ? undefined : null;
    ensure(payload !== undefined, `The resume entry for "${interruptId}" has no payload`);
    if (question.kind !== "approval" || !isObject(payload)) {
      return answerTo(question.id, payload, [question])[question.id];
    }
    const { approved, ...rest } = payload;
    const exact = typeof approved === "boolean" && !(approved && Object.keys(rest).length > 0);
    ensure(exact, 'An approval takes { "approved": true } or { "approved": false }, and its call cannot be edited');
    return approved;
  }
  return { ...named(interruptId), valueFor };
}

function fromResult({ toolCallId, content, error }: Message & { role: "tool" }): Reply {
  const answer = (): CallAnswer => (error ? { error } : { result: partsIn(content) as never });
  return { ...named(toolCallId), valueFor: ({ kind }) => (kind === "call" ? answer() : undefined) };
}
