import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { expect, type TestContext } from "vitest";
import { lacking } from "./needs.ts";
import type { Passed, Side } from "./wire.ts";

interface Message {
  id?: string | number;
  method?: string;
  params?: { protocolVersion?: string; _meta?: Record<string, string> };
  result?: { protocolVersion?: string; resultType?: string; task?: object };
}

/** One revision's published schema. */
class Revision {
  readonly #ajv: Ajv;
  readonly #root: string;
  readonly #types: Record<string, { properties?: { method?: { const?: string } } }>;

  constructor(path: string) {
    const schema = JSON.parse(readFileSync(path, "utf8"));
    this.#root = schema.$defs ? "$defs" : "definitions";
    this.#types = schema[this.#root];
    this.#ajv = new (schema.$defs ? Ajv2020 : Ajv)({ strict: false }).addSchema(schema, "mcp");
    formats.default(this.#ajv);
  }

  /** `answered` is the method of the request that a response is to. */
  problems(message: Message, from: Side, answered: string | undefined): string[] {
    const sender = from === "client" ? "Client" : "Server";
    const own = message.method
      ? this.#check(sender + (message.id === undefined ? "Notification" : "Request"), message)
      : message.result
        ? this.#check(this.#resultType(message.result, answered), message.result)
        : [];
    return [...this.#check("JSONRPCMessage", message), ...own];
  }

  /** The schemas' own unions of results allow any object, so a result is held to the type of its request. */
  #resultType(result: NonNullable<Message["result"]>, method: string | undefined): string {
    if (result.resultType === "input_required") return "InputRequiredResult";
    if (result.task) return "CreateTaskResult";
    const request = Object.keys(this.#types).find((name) => this.#types[name]?.properties?.method?.const === method);
    const name = request?.replace(/Request$/, "Result") ?? "";
    return name in this.#types ? name : "Result";
  }

  #check(type: string, value: unknown): string[] {
    const validate = this.#ajv.getSchema(`mcp#/${this.#root}/${type}`);
    if (!validate) return [`there is no ${type}`];
    return validate(value) ? [] : [`not a ${type}: ${this.#ajv.errorsText(validate.errors)}`];
  }
}

const revisions = new Map<string, Revision>();

/** What is wrong with the messages of one side of a connection, each by the revision that was in force. */
export function problemsIn(passed: Passed[], side: Side, specs: string): string[] {
  const requests = new Map<string, { method: string; revision: string }>();
  let agreed = "2026-07-28";
  return passed.flatMap(({ from, json }) =>
    ([JSON.parse(json)].flat() as Message[]).flatMap((message) => {
      const { id, method, params, result } = message;
      const request = method ? undefined : requests.get(`${from === "client" ? "server" : "client"} ${id}`);
      const isHandshake = (method ?? request?.method) === "initialize";
      if (isHandshake) agreed = params?.protocolVersion ?? result?.protocolVersion ?? agreed;
      const stated = params?._meta?.["io.modelcontextprotocol/protocolVersion"];
      const revision = isHandshake ? agreed : (stated ?? request?.revision ?? agreed);
      if (method && id !== undefined) requests.set(`${from} ${id}`, { method, revision });
      if (from !== side) return [];
      const schema = revisions.get(revision) ?? new Revision(join(specs, "mcp", `${revision}.json`));
      revisions.set(revision, schema);
      return schema.problems(message, from, request?.method).map((problem) => `${revision}: ${json} is ${problem}`);
    }),
  );
}

export function specsFor(context: TestContext): string {
  return process.env.SPECS_DIR || lacking(context, "SPECS_DIR is not set, so no message was checked against a schema");
}

/** Call this last, as it skips the test if the schemas are not there. */
export function expectToFitSchema(context: TestContext, passed: Passed[], side: Side): void {
  expect(passed.filter(({ from }) => from === side)).not.toEqual([]);
  expect(problemsIn(passed, side, specsFor(context))).toEqual([]);
}
