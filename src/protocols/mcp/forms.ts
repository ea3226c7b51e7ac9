import type { ElicitResult } from "@modelcontextprotocol/server";
import { valueFromText } from "../../core/answers.ts";
import { isObject, type Json, type JsonObject } from "../../core/json.ts";
import { type NewQuestion, parseQuestion, type Question } from "../../core/question.ts";
import { META } from "./revisions.ts";

// An elicitation form is a flat object of primitives. Any other answer is one field, and a field that is not
// primitive is typed as JSON.

const PRIMITIVES = ["string", "number", "integer", "boolean"];
const KEYWORDS = ["type", "title", "description", "default", "minLength", "maxLength", "minimum", "maximum"];
const FORMATS = ["email", "uri", "date", "date-time"];

/** The name of the one field, if the answer is not an object. */
function soleField({ kind, schema }: NewQuestion): string | undefined {
  return kind === "approval" ? "approve" : isObject(schema.properties) ? undefined : "answer";
}

function fieldsOf(question: NewQuestion): Record<string, JsonObject> {
  const sole = soleField(question);
  return sole ? { [sole]: question.schema } : (question.schema.properties as Record<string, JsonObject>);
}

function isPrimitive(field: JsonObject | undefined): boolean {
  return PRIMITIVES.includes(field?.type as string);
}

function toField(field: JsonObject): JsonObject {
  if (!isPrimitive(field))
    return { type: "string", description: `${field.description ?? "The value"}, as text or JSON` };
  const kept = Object.entries(field).filter(
    ([key, value]) =>
      KEYWORDS.includes(key) ||
      (key === "enum" && field.type === "string") ||
      (key === "format" && FORMATS.includes(value as string)),
  );
  return Object.fromEntries(kept);
}

function mapFields(values: Record<string, Json>, convert: (value: Json, name: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, convert(value, name)]));
}

/** The `elicitation/create` request that asks a question. */
export function toElicitation(question: Question): { method: string; params: JsonObject } {
  const sole = soleField(question);
  const properties = mapFields(fieldsOf(question), (field) => toField(field as JsonObject));
  const requestedSchema = { type: "object", properties, required: sole ? [sole] : (question.schema.required ?? []) };
  const _meta = { [META.question]: question as unknown as Json };
  return { method: "elicitation/create", params: { mode: "form", message: question.message, requestedSchema, _meta } };
}

/** The answer in a client's reply. It still has to be checked against the question. */
export function answerFromForm(question: Question, { action, content = {} }: ElicitResult): Json {
  if (question.kind === "approval") return action === "accept" && (content.approve ?? true) === true;
  if (action !== "accept") return null;
  const fields = fieldsOf(question);
  const values = mapFields(content, (value, name) =>
    typeof value === "string" && fields[name] && !isPrimitive(fields[name])
      ? valueFromText(fields[name], value)
      : value,
  );
  const sole = soleField(question);
  return sole ? (values[sole] ?? {}) : values;
}

/** The question in a server's elicitation, and how to put its answer into the reply. */
export function fromElicitation(
  params: JsonObject,
): { question: NewQuestion; reply(answer: Json): ElicitResult } | undefined {
  const full = isObject(params._meta) ? parseQuestion(params._meta[META.question]) : undefined;
  const parsed = full ?? parseQuestion({ id: "", message: params.message, schema: params.requestedSchema });
  if (!parsed || params.mode === "url") return undefined;
  const { id: _, ...question } = parsed;

  function reply(answer: Json): ElicitResult {
    if (answer === null || (question.kind === "approval" && !answer)) return { action: "decline" };
    if (!full) return { action: "accept", content: answer as ElicitResult["content"] };
    const sole = soleField(question);
    const fields = fieldsOf(question);
    const values = sole ? { [sole]: answer } : (answer as JsonObject);
    const content = mapFields(values, (value, name) => (isPrimitive(fields[name]) ? value : JSON.stringify(value)));
    return { action: "accept", content: content as ElicitResult["content"] };
  }
  return { question, reply };
}
