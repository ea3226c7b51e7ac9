import { answersIn, checkAnswers } from "../core/answers.ts";
import { HawserError } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { copyJson } from "../core/json.ts";
import type { Message, Part } from "../core/parts.ts";
import type { Answers } from "../core/question.ts";
import { isFinal } from "../core/task.ts";
import type { TaskFold } from "../core/task-fold.ts";
import type { Command } from "../store/store.ts";

/** Answers by question id, or a message that holds them. `id` is the message's, and makes a repeat harmless. */
export type Reply = { id?: string } & (
  | { answers: Answers }
  | {
      parts: Part[];
      /** Records a message that answers nothing, and asks again, where the default is to throw. */
      askAgain?: boolean;
    }
);

/** Binds a reply to the questions that are open as it arrives, so it cannot answer one that is asked later. */
export function answerCommand(task: TaskFold, reply: Reply): Command {
  const { id } = task.created;
  const parts: Part[] = "parts" in reply ? reply.parts : [{ type: "data", data: { answers: reply.answers } }];
  const message: Message = copyJson({ id: reply.id ?? newId(), role: "user", parts }, "The answer");
  const command: Command = { id, record: { type: "answered", at: Date.now(), answers: {}, message } };
  if (!isDue(task, command)) return command;
  if (task.questions.length === 0)
    throw new HawserError("conflict", `Task ${id} is ${task.state}, with no question open`);
  try {
    const answers = answersIn(message.parts, task.questions);
    checkAnswers(answers, task.questions);
    return { id, record: { type: "answered", at: Date.now(), answers, message } };
  } catch (error) {
    if (!("parts" in reply && reply.askAgain && error instanceof HawserError && error.code === "invalid")) throw error;
    return { id, record: { type: "answered", at: Date.now(), answers: {}, message, problem: error.message } };
  }
}

export function cancelCommand(id: string): Command {
  return { id, record: { type: "ended", at: Date.now(), state: "canceled" } };
}

/** False if the task already shows the command. Throws if the command can no longer be carried out. */
export function isDue(task: TaskFold, { id, record }: Command): boolean {
  if (record.type === "ended" ? task.state === "canceled" : task.hasMessage(record.message.id)) return false;
  if (isFinal(task.state)) throw new HawserError("finished", `Task ${id} is already ${task.state}`);
  if (record.type === "answered" && Object.keys(record.answers).length > 0)
    checkAnswers(record.answers, task.questions);
  return true;
}
