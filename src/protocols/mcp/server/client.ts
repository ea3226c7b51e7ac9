import { randomUUID } from "node:crypto";
import { isObject } from "../../../core/json.ts";
import type { Question } from "../../../core/question.ts";
import type { Offer } from "../../../core/sampling.ts";
import { LOG_LEVELS, type LogLevel } from "../../../core/task.ts";
import { INVALID_PARAMS, RpcError, type RpcMessage } from "../../json-rpc.ts";
import {
  META,
  MISSING_CAPABILITY,
  metaIn,
  REVISIONS,
  SINCE,
  STATELESS,
  TASKS_EXTENSION,
  UNSUPPORTED_REVISION,
} from "../revisions.ts";

type Params = Record<string, unknown>;

/** Each thing that a client may be able to do, and how it would declare that. */
const DECLARED_AS = {
  form: { elicitation: { form: {} } },
  url: { elicitation: { url: {} } },
  sample: { sampling: {} },
  "sample-tools": { sampling: { tools: {} } },
  roots: { roots: {} },
  tasks: { extensions: { [TASKS_EXTENSION]: {} } },
};
type Ability = keyof typeof DECLARED_AS;

/** What a client has said of itself, in either era. */
export interface Client {
  revision: string;
  can: readonly Ability[];
}

/** A client that skipped the handshake, or whose session was not passed on. */
export const UNKNOWN_CLIENT: Client = { revision: "2025-03-26", can: [] };

export function isAbility(name: unknown): name is Ability {
  return typeof name === "string" && Object.hasOwn(DECLARED_AS, name);
}

export function clientWith(revision: string, { elicitation, sampling, roots, extensions }: Params): Client {
  const can: Ability[] = [];
  // A client that names no mode has forms.
  if (revision >= SINCE.forms && isObject(elicitation) && (elicitation.form || !elicitation.url)) can.push("form");
  if (revision >= SINCE.urls && isObject(elicitation) && elicitation.url) can.push("url");
  if (isObject(sampling)) can.push("sample");
  if (isObject(sampling) && sampling.tools) can.push("sample-tools");
  if (isObject(roots)) can.push("roots");
  if (revision === STATELESS && isObject(extensions) && extensions[TASKS_EXTENSION]) can.push("tasks");
  return { revision, can };
}

export function offersOf({ can }: Client): Offer[] | undefined {
  const offers = can.filter((ability) => ability === "sample" || ability === "sample-tools" || ability === "roots");
  return offers.length > 0 ? offers : undefined;
}

/** What a client needs in order to be asked this. */
export function abilityFor({ kind, url, args }: Question): Ability {
  if (kind === "sample") return isObject(args) && args.tools ? "sample-tools" : "sample";
  return kind === "roots" ? kind : url === undefined ? "form" : "url";
}

export function askableBy({ can }: Client, questions: Question[]): Question[] {
  return questions.filter((question) => can.includes(abilityFor(question)));
}

export function lacking(ability: Ability): RpcError {
  const data = { requiredCapabilities: DECLARED_AS[ability] };
  const message = `This needs the client capability ${JSON.stringify(DECLARED_AS[ability])}`;
  return new RpcError(MISSING_CAPABILITY, message, { data, status: 400 });
}

/** The revision that a request names for itself, which only stateless ones do. */
export function revisionIn({ params }: RpcMessage): unknown {
  return metaIn(params, META.revision);
}

export function statelessClient(params: Params): Client {
  const {
    [META.revision]: revision,
    [META.capabilities]: capabilities,
    [META.logLevel]: level,
  } = params._meta as Params;
  if (typeof revision === "string" && revision !== STATELESS) throw unsupportedRevision(revision);
  if (revision !== STATELESS || !isObject(capabilities)) throw missingEnvelope();
  if (level !== undefined && !LOG_LEVELS.includes(level as LogLevel))
    throw new RpcError(INVALID_PARAMS, `The log level must be one of: ${LOG_LEVELS.join(", ")}`);
  return clientWith(revision, capabilities);
}

export function unsupportedRevision(requested: unknown): RpcError {
  const data = { supported: REVISIONS, requested };
  return new RpcError(UNSUPPORTED_REVISION, "Unsupported protocol version", { data, status: 400 });
}

export function missingEnvelope(): RpcError {
  return new RpcError(INVALID_PARAMS, `"_meta" needs "${META.revision}" and "${META.capabilities}"`, { status: 400 });
}

// A session's id holds what the handshake said, so any process can serve it. It grants nothing.

export function newSessionId({ revision, can }: Client): string {
  return `${revision}.${can.join("_")}.${randomUUID()}`;
}

/** A bare revision will do for an id. */
export function clientOfSession(id: string): Client | undefined {
  const [revision = "", can = ""] = id.split(".", 2);
  if (revision === STATELESS || !REVISIONS.includes(revision)) return undefined;
  return { revision, can: can.split("_").filter((ability) => isAbility(ability) && ability !== "tasks") as Ability[] };
}
