import { unescape as decodePercents } from "node:querystring";
import { isObject, type Json, type JsonObject } from "../core/json.ts";

/** The part of JSON Schema that every provider reads. It may allow more than the schema that it came from. */
export type Portable = {
  type?: string | string[];
  description?: string;
  enum?: Json[];
  properties?: Record<string, Portable>;
  required?: string[];
  additionalProperties?: boolean | Portable;
  items?: Portable;
  anyOf?: Portable[];
  format?: string;
  default?: Json;
} & { [bound in (typeof BOUNDS)[number]]?: number };

export const BOUNDS = [
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "multipleOf",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
] as const;

const TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"];
// Writing references out can grow a schema exponentially, so beyond these only a value's type is given.
const MAX_NODES = 1000;
const MAX_DEPTH = 24;

interface Walk {
  root: JsonObject;
  /** The schemas around this one. */
  trail: unknown[];
  budget: { nodes: number };
}

/** Any value's schema, with no references. */
export function portableValue(root: JsonObject): Portable {
  return convert(root, { root, trail: [], budget: { nodes: MAX_NODES } });
}

/** A tool's schema as one object with properties, and with no references. */
export function portableSchema(root: JsonObject): Portable {
  const { anyOf = [], ...own } = portableValue(root);
  const branches = anyOf.flatMap(leavesOf).filter((branch) => !branch.type || typesOf(branch).includes("object"));
  const properties = new Map(Object.entries(own.properties ?? {}));
  for (const name of new Set(branches.flatMap((branch) => Object.keys(branch.properties ?? {})))) {
    const forms = branches.flatMap((branch) => branch.properties?.[name] ?? []);
    properties.set(name, merge(unionOf(forms), properties.get(name) ?? {}));
  }
  const sets = branches.map(({ required = [] }) => required);
  const always = (sets[0] ?? []).filter((name) => sets.every((set) => set.includes(name)));
  const required = [...new Set([...(own.required ?? []), ...always])];
  const choice = sets.some((set) => set.length > always.length) && sets.every((set) => set.length > 0);
  const hint = choice ? `Give one of: ${sets.map((set) => set.join(" and ")).join("; or ")}.` : undefined;
  return defined({
    type: "object",
    description: sentences(own.description, hint),
    properties: Object.fromEntries(properties),
    required: required.length > 0 ? required : undefined,
    additionalProperties: own.additionalProperties,
  });
}

function convert(node: unknown, walk: Walk): Portable {
  if (!isObject(node)) return {};
  const description = typeof node.description === "string" ? node.description : undefined;
  if (walk.trail.includes(node)) {
    const fields = Object.keys(isObject(node.properties) ? node.properties : {});
    const hint = fields.length > 0 ? `Nests the same form again, with: ${fields.join(", ")}.` : undefined;
    return defined({ type: typeIn(node), description: sentences(description, hint) });
  }
  if (walk.trail.length > MAX_DEPTH) return defined({ type: typeIn(node), description });
  walk.budget.nodes--;
  const inner = { ...walk, trail: [...walk.trail, node] };
  const each = (list: unknown) => (Array.isArray(list) ? list.map((item) => convert(item, inner)) : []);
  const branches = each(node.anyOf ?? node.oneOf);
  const own = { ...keywordsOf(node, inner), ...(branches.length > 0 && { anyOf: branches }) };
  const bases = [...(typeof node.$ref === "string" ? [follow(node.$ref, inner)] : []), ...each(node.allOf)];
  const whole = [...bases, own].reduce(merge);
  return typesOf(whole).includes("array") && !whole.items ? { ...whole, items: {} } : whole;
}

function keywordsOf(node: Record<string, unknown>, walk: Walk): Portable {
  const { properties, required, additionalProperties: rest, format, pattern } = node;
  const text = (value: unknown) => (typeof value === "string" ? value : undefined);
  const values = Array.isArray(node.enum) ? node.enum : "const" in node ? [node.const] : [];
  const items = [node.prefixItems ?? [], node.items ?? []].flat().filter(isObject);
  const fields = isObject(properties) ? Object.entries(properties).filter(([, field]) => field !== false) : undefined;
  // Providers and local servers each refuse some regular expressions, so a pattern is only told.
  const hint = text(pattern) && !format ? `Must match /${pattern}/.` : undefined;
  const bounds = BOUNDS.filter((key) => typeof node[key] === "number" && Math.abs(node[key]) < Number.MAX_SAFE_INTEGER);
  return defined({
    type: typeIn(node),
    description: sentences(text(node.description), hint),
    enum: values.length > 0 ? (values as Json[]) : undefined,
    properties: fields && Object.fromEntries(fields.map(([name, field]) => [name, convert(field, walk)])),
    required: Array.isArray(required) ? [...new Set(required.filter((name) => typeof name === "string"))] : undefined,
    additionalProperties: node.patternProperties ? undefined : isObject(rest) ? convert(rest, walk) : booleanIn(rest),
    items: items.length > 0 ? unionOf(items.map((item) => convert(item, walk))) : undefined,
    format: text(format),
    default: node.default as Json | undefined,
    ...Object.fromEntries(bounds.map((key) => [key, node[key]])),
  });
}

function booleanIn(value: unknown): boolean | undefined {
  return typeof value === "boolean" ? value : undefined;
}

function typeIn(node: Record<string, unknown>): Portable["type"] {
  const implied = node.properties ? "object" : node.items || node.prefixItems ? "array" : [];
  const types = new Set([node.type ?? implied].flat().filter((type) => TYPES.includes(type as string)) as string[]);
  if (types.size > 0 && node.nullable === true) types.add("null");
  return types.size > 1 ? [...types] : [...types][0];
}

/** A reference that leads nowhere, or out of the schema, allows anything. */
function follow(reference: string, walk: Walk): Portable {
  let target: unknown = /^#(\/|$)/.test(reference) ? walk.root : undefined;
  for (const segment of reference.split("/").slice(1)) {
    const key = unescapePointer(segment);
    const holds = typeof target === "object" && target !== null && Object.hasOwn(target, key);
    target = holds ? (target as Record<string, unknown>)[key] : undefined;
  }
  return walk.budget.nodes < 0 && isObject(target) ? defined({ type: typeIn(target) }) : convert(target, walk);
}

function unescapePointer(segment: string): string {
  return decodePercents(segment).replaceAll("~1", "/").replaceAll("~0", "~");
}

/** What fits both. Where they disagree, the second has its way. */
function merge(first: Portable, second: Portable): Portable {
  const both = { ...first, ...second };
  if (first.required && second.required) both.required = [...new Set([...first.required, ...second.required])];
  if (first.properties && second.properties) {
    const fields = new Map(Object.entries(first.properties));
    for (const [name, field] of Object.entries(second.properties))
      fields.set(name, merge(fields.get(name) ?? {}, field));
    both.properties = Object.fromEntries(fields);
  }
  return both;
}

function unionOf(forms: Portable[]): Portable {
  const distinct = [...new Map(forms.map((form) => [JSON.stringify(form), form])).values()];
  const [first = {}] = distinct;
  if (distinct.length === 1) return first;
  const choices = distinct.every((form) => form.enum && form.type === first.type);
  return choices ? { ...first, enum: [...new Set(distinct.flatMap((form) => form.enum ?? []))] } : { anyOf: distinct };
}

/** The alternatives that a schema allows, each with all that the unions around it say. */
export function leavesOf({ anyOf, ...shared }: Portable): Portable[] {
  return anyOf ? anyOf.flatMap((branch) => leavesOf(merge(shared, branch))) : [shared];
}

export function typesOf({ type }: Portable): string[] {
  return [type ?? []].flat();
}

export function sentences(...texts: (string | undefined)[]): string | undefined {
  return texts.filter(Boolean).join(" ") || undefined;
}

export function defined(schema: Portable): Portable {
  return Object.fromEntries(Object.entries(schema).filter(([, value]) => value !== undefined));
}
