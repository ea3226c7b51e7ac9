import { HawserError, messageOf } from "../../../../core/errors.ts";
import { isObject } from "../../../../core/json.ts";
import type { Source } from "./source.ts";

/** An object in a config. It checks the type of each field that is read, and remembers which have been. */
export class Section {
  readonly #source: Source;
  readonly #keys: readonly string[];
  readonly #server: string | undefined;
  readonly #fields: Record<string, unknown>;
  readonly #read = new Set<string>();

  constructor(source: Source, value: unknown = source.value, keys: readonly string[] = [], server?: string) {
    this.#source = source;
    this.#keys = keys;
    this.#server = server;
    if (!isObject(value)) this.fail(`${keys.length > 0 ? `"${keys.at(-1)}"` : "a config"} must be an object`);
    this.#fields = value;
  }

  /** Begins a message with the file, the line and the server. */
  about(problem: string, key?: string): string {
    const where = this.#source.where(key === undefined ? this.#keys : [...this.#keys, key]);
    return `${where}: ${this.#server === undefined ? "" : `server "${this.#server}": `}${problem}`;
  }

  fail(problem: string, key?: string): never {
    throw new HawserError("invalid", this.about(problem, key));
  }

  /** Makes what `attempt` throws an error about this place. */
  blame<T>(key: string | undefined, attempt: () => T): T {
    try {
      return attempt();
    } catch (error) {
      return this.fail(messageOf(error), key);
    }
  }

  keys(): string[] {
    return Object.keys(this.#fields).filter((key) => this.peek(key) !== undefined);
  }

  unread(): string[] {
    return this.keys().filter((key) => !this.#read.has(key));
  }

  /** A null counts as absent. */
  peek(key: string): unknown {
    return (Object.hasOwn(this.#fields, key) ? this.#fields[key] : undefined) ?? undefined;
  }

  string(key: string): string | undefined {
    return this.#take(key, "a string", (value) => typeof value === "string");
  }

  boolean(key: string): boolean | undefined {
    return this.#take(key, "true or false", (value) => typeof value === "boolean");
  }

  positive(key: string): number | undefined {
    const fits = (value: unknown): value is number | string =>
      typeof value !== "boolean" && isScalar(value) && +value > 0;
    const value = this.#take(key, "a number above 0", fits);
    return value === undefined ? undefined : Number(value);
  }

  /** People write ports and flags without quotes. */
  text(key: string): string | undefined {
    return this.#take(key, "a string", isScalar)?.toString();
  }

  list(key: string): string[] | undefined {
    const fits = (value: unknown): value is unknown[] => Array.isArray(value) && value.every(isScalar);
    return this.#take(key, "a list of strings", fits)?.map(String);
  }

  /** A list whose entries are names, or objects with a `name`. */
  named(key: string): { name: string; [field: string]: unknown }[] | undefined {
    const isNamed = (one: unknown) => typeof (isObject(one) ? one.name : one) === "string";
    const fits = (value: unknown): value is (string | { name: string })[] =>
      Array.isArray(value) && value.every(isNamed);
    return this.#take(key, "a list of names", fits)?.map((one) => (typeof one === "string" ? { name: one } : one));
  }

  /** Empty if it is absent. With `server`, messages about it and what is in it name that server. */
  section(key: string, server = this.#server): Section {
    this.#read.add(key);
    return new Section(this.#source, this.peek(key) ?? {}, [...this.#keys, key], server);
  }

  /** This section with the fields of the object under `key`, if there is one, as its own. */
  hoisting(key: string): Section {
    const { [key]: inner, ...outer } = this.#fields;
    return isObject(inner) ? new Section(this.#source, { ...inner, ...outer }, this.#keys, this.#server) : this;
  }

  #take<T>(key: string, kind: string, fits: (value: unknown) => value is T): T | undefined {
    this.#read.add(key);
    const value = this.peek(key);
    return value === undefined || fits(value) ? value : this.fail(`"${key}" must be ${kind}`, key);
  }
}

function isScalar(value: unknown): value is string | number | boolean {
  return ["string", "number", "boolean"].includes(typeof value);
}
