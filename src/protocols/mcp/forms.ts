import { randomUUID } from "node:crypto";
import type { ElicitResult } from "@modelcontextprotocol/client";
import { valueFromText } from "../../core/answers.ts";
import { asText, isObject, type Json, type JsonObject } from "../../core/json.ts";
import { linkQuestion, type NewQuestion, parseQuestion, type Question } from "../../core/question.ts";
import { META, metaIn, SINCE, STATELESS } from "./revisions.ts";

// An elicitation form is a flat object of primitives and choices. Any other answer is one field, and any other
// field is typed as JSON.

const PRIMITIVES = ["string", "number", "integer", "boolean"];
const KEYWORDS = ["type", "title", "description", "default", "minLength", "maxLength", "minimum", "maximum"];
const LIST_KEYWORDS = ["type", "title", "description", "default", "minItems", "maxItems"];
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

function isChoices(schema: Json | undefined, key: string): boolean {
  const choices = isObject(schema) ? schema[key] : undefined;
  const fits = (choice: unknown) =>
    key === "enum"
      ? typeof choice === "string"
      : isObject(choice) && typeof choice.const === "string" && typeof choice.title === "string";
  return Array.isArray(choices) && choices.every(fits);
}

function toField(field: JsonObject, revision: string): JsonObject {
  const only = (keep: (key: string) => boolean) =>
    Object.fromEntries(Object.entries(field).filter(([key]) => keep(key)));
  if (isPrimitive(field)) {
    if (typeof field.const === "string") return { ...only((key) => KEYWORDS.includes(key)), enum: [field.const] };
    if (revision < SINCE.titledChoices && isChoices(field, "oneOf")) {
      const { oneOf, ...rest } = field as JsonObject & { oneOf: { const: string; title: string }[] };
      return toField(
        { ...rest, enum: oneOf.map((one) => one.const), enumNames: oneOf.map((one) => one.title) },
        revision,
      );
    }
    const shown = (key: string) =>
      KEYWORDS.includes(key) ||
      ((key === "enum" || key === "oneOf") && isChoices(field, key)) ||
      (key === "enumNames" && isChoices(field, "enum")) ||
      (key === "format" && FORMATS.includes(field.format as string));
    // A known format says more to a person than the pattern that comes with it.
    const hidden = only((key) => !shown(key) && !(key === "pattern" && "format" in field));
    if (Object.keys(hidden).length === 0) return only(shown);
    return {
      ...only(shown),
      description: `${field.description ?? "The value"}, which must fit ${JSON.stringify(hidden)}`,
    };
  }
  if (field.type === "array" && revision >= SINCE.multipleChoice) {
    const items = field.items as JsonObject;
    const list = only((key) => LIST_KEYWORDS.includes(key));
    if (isChoices(items, "enum")) return { ...list, items: { ...items, type: "string" } };
    if (isChoices(items, "anyOf")) return { ...list, items };
  }
  const { description = "The value", ...shape } = field;
  const fitting = Object.keys(shape).length > 0 ? ` that fits ${JSON.stringify(shape)}` : "";
  return { type: "string", description: `${description}, as text or JSON${fitting}` };
}

function mapFields(values: Record<string, Json>, convert: (value: Json, name: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, convert(value, name)]));
}

/** The `elicitation/create` request that asks a question. `problem` says why the last answer was not taken. */
export function toElicitation(
  question: Question,
  revision: string,
  problem?: string,
): { method: string; params: JsonObject } {
  const _meta = { [META.question]: question as unknown as Json };
  const message = problem ? `${problem}\n${question.message}` : question.message;
  if (question.url !== undefined) {
    const id: JsonObject = revision < STATELESS ? { elicitationId: randomUUID() } : {};
    return { method: "elicitation/create", params: { mode: "url", message, url: question.url, ...id, _meta } };
  }
  const sole = soleField(question);
  const properties = mapFields(fieldsOf(question), (field) =>
    toField(isObject(field) ? (field as JsonObject) : {}, revision),
  );
  const requestedSchema = { type: "object", properties, required: sole ? [sole] : (question.schema.required ?? []) };
  return { method: "elicitation/create", params: { mode: "form", message, requestedSchema, _meta } };
}

/** The answer in a client's reply. It still has to be checked against the question. */
export function answerFromForm(question: Question, { action, content = {}, _meta }: ElicitResult): Json {
  // A client may accept a form that no person has seen, so only the field itself says yes.
  if (question.kind === "approval") return action === "accept" && (content.approve ?? {});
  if (question.url !== undefined) return action === "accept";
  if (action !== "accept") return null;
  if (_meta?.[META.answer] !== undefined) return _meta[META.answer] as Json;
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
  if (params.mode === "url") {
    const question = linkQuestion(asText(params.message), params.url);
    return question && { question, reply: (answer) => ({ action: answer === true ? "accept" : "decline" }) };
  }
  const full = parseQuestion(metaIn(params, META.question));
  const { message, requestedSchema: schema } = params;
  // A form with no fields is how a server asks for a yes or a no.
  const confirms = isObject(schema) && Object.keys(schema.properties ?? {}).length === 0;
  const parsed = full ?? parseQuestion({ id: "", kind: confirms ? "approval" : "input", message, schema });
  if (!parsed) return undefined;
  const { id: _, ...question } = parsed;

  function reply(answer: Json): ElicitResult {
    if (answer === null || (question.kind === "approval" && !answer)) return { action: "decline" };
    if (!full) return { action: "accept", content: confirms ? {} : (answer as ElicitResult["content"]) };
    const sole = soleField(question);
    const fields = fieldsOf(question);
    const values = sole ? { [sole]: answer } : (answer as JsonObject);
    const content = mapFields(values, (value, name) => (isPrimitive(fields[name]) ? value : JSON.stringify(value)));
    return { action: "accept", content: content as ElicitResult["content"], _meta: { [META.answer]: answer } };
  }
  return { question, reply };
}
