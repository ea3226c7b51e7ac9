import { HawserError } from "./errors.ts";
import { isObject } from "./json.ts";

/** A misspelt option must not pass unnoticed: it may be the one that asks for approval. */
export function checkOptions(what: string, options: unknown, known: readonly string[]): void {
  if (!isObject(options)) throw new HawserError("invalid", `${what} needs an object of options`);
  const unknown = Object.keys(options).find((key) => !known.includes(key) && options[key] !== undefined);
  if (unknown) throw new HawserError("invalid", `${what} has no option "${unknown}". It has: ${known.join(", ")}`);
}

export function checkName(what: string, name: unknown): void {
  if (typeof name === "string" && /^\w[\w.-]{0,127}$/.test(name)) return;
  const given = JSON.stringify(name);
  throw new HawserError("invalid", `${what} needs a name of letters, digits, "_", "-" and ".", not ${given}`);
}

export function ensure(condition: unknown, message: string): asserts condition {
  if (!condition) throw new HawserError("invalid", message);
}
