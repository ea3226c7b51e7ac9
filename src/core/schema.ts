import { createRequire } from "node:module";
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { Ajv, ValidateFunction } from "ajv";
import { HawserError } from "./errors.ts";
import type { JsonObject } from "./json.ts";
import { stoppedAfter } from "./stopped-after.ts";

export type JsonSchema = { readonly [keyword: string]: unknown };
/** Any Standard Schema (Zod, Valibot, ArkType and others), or plain JSON Schema. */
export type Schema = StandardSchemaV1 | JsonSchema;

/** The type that a schema gives once it has checked a value. */
export type Infer<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<S> : FromJsonSchema<S>;
/** The type that a schema accepts. */
export type InferInput<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferInput<S> : FromJsonSchema<S>;

type Primitives = { string: string; number: number; integer: number; boolean: boolean; null: null };
type RequiredKeys<S> = S extends { required: readonly (infer K)[] } ? K : never;
type Flat<T> = { [K in keyof T]: T[K] };
type FromProperties<P, R> = Flat<
  { -readonly [K in keyof P & R]: FromJsonSchema<P[K]> } & { [K in Exclude<keyof P, R>]?: FromJsonSchema<P[K]> }
>;
type FromJsonSchema<S> = S extends { enum: readonly (infer V)[] }
  ? V
  : S extends { type: infer T extends keyof Primitives }
    ? Primitives[T]
    : S extends { type: "array" }
      ? (S extends { items: infer I } ? FromJsonSchema<I> : unknown)[]
      : S extends { properties: infer P }
        ? FromProperties<P, RequiredKeys<S>>
        : S extends { type: "object" }
          ? Record<string, unknown>
          : unknown;

export type Checked = { value: unknown; problem?: undefined } | { problem: string };

function isStandard(schema: Schema): schema is StandardSchemaV1 {
  return "~standard" in schema;
}

/** The schema as JSON Schema, or nothing if its library cannot say. */
export function jsonSchemaOf(schema: Schema, side: "input" | "output" = "input"): JsonObject | undefined {
  if (!isStandard(schema)) return schema as JsonObject;
  const { jsonSchema } = schema["~standard"] as Partial<StandardJSONSchemaV1.Props>;
  const json = jsonSchema?.[side]({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } });
  if (!json) return undefined;
  const { $schema: _, ...rest } = json;
  return rest as JsonObject;
}

/** For the app's own schemas. */
export function check(schema: Schema, value: unknown): Checked | Promise<Checked> {
  if (!isStandard(schema)) return validators.getOrInsertComputed(schema, compile).check(value);
  const result = schema["~standard"].validate(value);
  return result instanceof Promise ? result.then(fromStandard) : fromStandard(result);
}

function fromStandard(result: StandardSchemaV1.Result<unknown>): Checked {
  return result.issues ? { problem: describeIssues(result.issues) } : result;
}

/** For a schema that is not async. `what` starts the error. */
export function parsed<S extends StandardSchemaV1>(schema: S, value: unknown, what: string): Infer<S> {
  const checked = check(schema, value) as Checked;
  if (checked.problem !== undefined) throw new HawserError("invalid", `${what} is not valid: ${checked.problem}`);
  return checked.value as Infer<S>;
}

export function describeIssues(issues: readonly StandardSchemaV1.Issue[]): string {
  const lines = issues.slice(0, 5).map(({ path = [], message }) => {
    const at = path.map((segment) => String(typeof segment === "object" ? segment.key : segment)).join(".");
    return at ? `${at}: ${message}` : message;
  });
  return lines.join("; ");
}

const PATTERNS_MS = 1000;

interface Validator {
  check(value: unknown): Checked;
  hasPatterns: boolean;
}

const validators = new WeakMap<JsonSchema, Validator>();

/** For a schema that may be someone else's, in which one short pattern could hold the process for years. */
export function checkJson(schema: JsonSchema, value: unknown): Checked {
  const { check, hasPatterns } = validators.getOrInsertComputed(schema, compile);
  if (!hasPatterns) return check(value);
  return stoppedAfter(PATTERNS_MS, () => check(value)) ?? { problem: "its schema's patterns take too long to match" };
}

export function describeAjvErrors(errors: ValidateFunction["errors"]): string {
  const issues = (errors ?? []).map(({ instancePath, message = "is invalid", params }) => {
    const detail = params.allowedValues ?? params.additionalProperty;
    return {
      path: instancePath.split("/").slice(1),
      message: detail === undefined ? message : `${message} (${JSON.stringify(detail)})`,
    };
  });
  return describeIssues(issues);
}

const require = createRequire(import.meta.url);

/** Patterns come from code as well as from JSON Schema, and many of those are not valid with the "u" flag. */
function toRegExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

/** Ajv keeps all that it compiles, so each schema gets an instance that is collected with it. */
function compile(schema: JsonSchema): Validator {
  let hasPatterns = false;
  function regExp(pattern: string, flags: string): RegExp {
    hasPatterns = true;
    return toRegExp(pattern, flags);
  }
  regExp.code = "regExp";
  const dialect = /draft-0[4-7]/.test(String(schema.$schema)) ? "ajv" : "ajv/dist/2020.js";
  const Compiler = require(dialect) as typeof Ajv;
  const ajv = new Compiler({ strict: false, meta: false, validateSchema: false, logger: false, code: { regExp } });
  (require("ajv-formats") as (ajv: Ajv) => void)(ajv);
  const validate = ajv.compile({ ...schema, $async: false });
  return {
    check: (value) => (validate(value) ? { value } : { problem: describeAjvErrors(validate.errors) }),
    hasPatterns,
  };
}
