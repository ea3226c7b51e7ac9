import { isObject } from "../../../core/json.ts";
import { type Part, textOf } from "../../../core/parts.ts";
import { type Answers, parseQuestion, type Question, TEXT_SCHEMA } from "../../../core/question.ts";
import type { PeerTask } from "../../../engine/peer.ts";
import { isCallQuestion, questionsInCalls, responsesTo } from "../wire/adk.ts";

// A peer asks in our format, in ADK's, or in plain words. A question's id shows which, and so how to answer it.

const PLAIN_QUESTION = "status:";
const MOST_QUESTIONS = 100;

/** The questions in the status message of a paused task. `id` tells this pause from the one before. */
export function questionsIn(parts: Part[], id: string, auth: boolean): Pick<PeerTask, "questions" | "together"> {
  const listed = parts.flatMap((part) =>
    part.type === "data" && isObject(part.data) && Array.isArray(part.data.questions) ? part.data.questions : [],
  );
  const own = listed.slice(0, MOST_QUESTIONS).flatMap((one) => parseQuestion(one) ?? []);
  if (own.length > 0) return { questions: own };
  const calls = questionsInCalls(parts.slice(0, MOST_QUESTIONS));
  if (calls.length > 0) return { questions: calls, together: true };
  const data = parts.find((part) => part.type === "data")?.data;
  const plain: Question = {
    id: PLAIN_QUESTION + id,
    kind: auth ? "auth" : "input",
    message:
      textOf(parts) ||
      (data === undefined ? "The agent needs more input, and did not say what." : JSON.stringify(data)),
    schema: TEXT_SCHEMA,
  };
  return { questions: [plain] };
}

/** A peer with our extension may name its questions as it likes. */
export function answerParts(answers: Answers, hasExtension: boolean): Part[] {
  const [id = "", answer] = Object.entries(answers)[0] ?? [];
  if (id.startsWith(PLAIN_QUESTION)) return [{ type: "text", text: String(answer ?? "The user declined to answer.") }];
  return isCallQuestion(id) && !hasExtension ? responsesTo(answers) : [{ type: "data", data: { answers } }];
}
