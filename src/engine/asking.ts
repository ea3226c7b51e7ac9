import type { AskOptions } from "../core/context.ts";
import { NotOfferedError, RefusedError } from "../core/errors.ts";
import { copyJson, type Json, type JsonObject } from "../core/json.ts";
import { linkQuestion, type NewQuestion, TEXT_SCHEMA } from "../core/question.ts";
import type { Offer, Root, SampleReply, SampleRequest } from "../core/sampling.ts";
import { check, jsonSchemaOf, type Schema } from "../core/schema.ts";
import type { Step } from "./step.ts";

// The steps that wait for the caller's side: a person's answer, or what their program can lend.

const SAMPLE_SCHEMA: JsonObject = {
  type: "object",
  properties: { content: { type: "array", items: { type: "object" } }, model: { type: "string" } },
  required: ["content", "model"],
};
const ROOTS_SCHEMA: JsonObject = { type: "array", items: { type: "object", required: ["uri"] } };

async function answered(step: Step, slot: string, question: NewQuestion, id?: string): Promise<Json> {
  const value = await step.ask(slot, question, id);
  if (value === null) throw new RefusedError(`The question was declined: ${question.message}`);
  return value;
}

/** The journal keeps the answer as given. The schema's own checks and transforms then apply to each replay. */
export async function askPerson(parent: Step, options: AskOptions & { schema?: Schema }): Promise<unknown> {
  const { message, id, answerWithin, schema = TEXT_SCHEMA } = options;
  const json: JsonObject = copyJson(jsonSchemaOf(schema) ?? {}, "The question's schema");
  const answer = await parent.child({
    name: "ask()",
    input: message,
    answerWithin,
    async body(step) {
      for (let round = 0, hint = ""; ; round++) {
        const value = await answered(
          step,
          `input:${round}`,
          { kind: "input", message: hint + message, schema: json },
          id,
        );
        const { problem } = await check(schema, value);
        if (problem === undefined) return value;
        hint = `That answer does not fit (${problem}). `;
      }
    },
  });
  const checked = await check(schema, answer);
  if (checked.problem !== undefined) throw new Error(`The answer no longer fits its schema: ${checked.problem}`);
  return checked.value;
}

export function sendPersonTo(parent: Step, url: string, { message, id, answerWithin }: AskOptions): Promise<void> {
  const question = linkQuestion(message, url);
  if (!question) throw new TypeError(`ctx.ask needs an http or https url, not "${url}"`);
  return parent.child({
    name: "ask()",
    input: message,
    answerWithin,
    async body(step) {
      if (!(await answered(step, "link", question, id)))
        throw new RefusedError(`The question was declined: ${message}`);
    },
  });
}

/** Asks the calling program from within `step`. Throws unless it has offered that. */
export function borrow(step: Step, slot: string, request: SampleRequest): Promise<SampleReply>;
export function borrow(step: Step, slot: string, request: "roots"): Promise<Root[]>;
export async function borrow(step: Step, slot: string, request: SampleRequest | "roots"): Promise<unknown> {
  const offer: Offer = request === "roots" ? request : request.tools ? "sample-tools" : "sample";
  if (!step.run.ledger.task.created.offers?.includes(offer)) throw new NotOfferedError(offer);
  const question: NewQuestion =
    request === "roots"
      ? { kind: "roots", message: "The caller is asked for its roots", schema: ROOTS_SCHEMA }
      : { kind: "sample", message: "The caller is asked for its model", schema: SAMPLE_SCHEMA, args: request as never };
  return answered(step, slot, question);
}
