import { specTypeSchemas } from "@modelcontextprotocol/server";
import { HawserError } from "../../../core/errors.ts";
import { isObject } from "../../../core/json.ts";
import type { Task } from "../../../core/task.ts";
import type { Engine } from "../../../engine/engine.ts";
import { answerFromForm } from "../forms.ts";

/** The replies that left their questions open. */
export interface Untaken {
  /** Why each answer did not fit, by question id. */
  problems: Record<string, string>;
  /** Whether the person put away a question that cannot be declined. */
  dismissed: boolean;
}

/** Gives a task the replies, by question id, that answer the questions open in this snapshot of it. */
export async function answerForms(engine: Engine, task: Task, replies: unknown): Promise<Untaken> {
  const untaken: Untaken = { problems: {}, dismissed: false };
  const answering = task.questions.map(async (question) => {
    const given = isObject(replies) ? replies[question.id] : undefined;
    if (given === undefined) return;
    const reply = specTypeSchemas.ElicitResult["~standard"].validate(given);
    if (reply.issues) {
      untaken.problems[question.id] = "The reply could not be read.";
      return;
    }
    try {
      (await engine.answer(task.id, { answers: { [question.id]: answerFromForm(question, reply.value) } })).close();
    } catch (error) {
      if (!(error instanceof HawserError) || error.code === "unavailable") throw error;
      // Any other error means that the question has been closed since.
      if (error.code !== "invalid") return;
      if (reply.value.action === "accept") untaken.problems[question.id] = error.message;
      else untaken.dismissed = true;
    }
  });
  await Promise.all(answering);
  return untaken;
}
