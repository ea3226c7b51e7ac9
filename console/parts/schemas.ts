import { isObject, type Json, type JsonObject } from "../../src/core/json.ts";

// What a form needs to know of a JSON Schema, however its generator spelt it.

/** References may go in a circle. */
const MOST_REFERENCES = 8;

export const asSchema = (value: unknown) => (isObject(value) ? value : {}) as JsonObject;
export const textIn = (value: unknown) => (typeof value === "string" ? value : undefined);

const listIn = (value: unknown) => (Array.isArray(value) ? value.map(asSchema) : []);

/**
 * Follows references within the schema, and takes "this or null" for this, marked `nullable`. Its `type` is null unless
 * there is just one.
 */
export function resolved(given: JsonObject, root: JsonObject, left = MOST_REFERENCES): JsonObject {
  if (left === 0) return { type: null };
  const { $ref, allOf, anyOf, oneOf, ...own } = given;
  const steps = textIn($ref)?.split("/").slice(1);
  const target = steps?.reduce((at, step) => asSchema(at[step.replaceAll("~1", "/").replaceAll("~0", "~")]), root);
  const union = listIn(oneOf ?? anyOf);
  const options = union.filter(({ type }) => type !== "null");
  const wraps = (list: JsonObject[]) => list.length === 1 && !list.some((one) => "const" in one);
  const inner = target ?? [listIn(allOf), options].find(wraps)?.[0];
  // The title of a shared definition names a type, and not this field.
  const { title: _, ...inherited } = inner ? resolved(inner, root, left - 1) : { title: null, anyOf: options };
  const schema: JsonObject = { ...inherited, ...own };
  const types = new Set([schema.type ?? options.map(({ type }) => type ?? null)].flat(2));
  const nullable = types.delete("null") || options.length < union.length || schema.nullable === true;
  return { ...schema, nullable, type: types.size === 1 ? ([...types][0] as Json) : null };
}

export interface Choice {
  value: Json;
  label: string;
}

/** All that a resolved schema allows, if that is a list. */
export function choicesIn(schema: JsonObject): Choice[] | undefined {
  const shown = (value: Json, title: unknown) => ({
    value,
    label: textIn(title) ?? textIn(value) ?? JSON.stringify(value),
  });
  if (Array.isArray(schema.enum))
    return schema.enum.map((value, index) => shown(value, Object(schema.enumNames)[index]));
  if ("const" in schema) return [shown(schema.const as Json, undefined)];
  if (schema.type === "boolean") return [shown(true, "Yes"), shown(false, "No")];
  const options = listIn(schema.anyOf);
  const fixed = options.length > 0 && options.every((option) => "const" in option);
  return fixed ? options.map((option) => shown(option.const as Json, option.title)) : undefined;
}
