import { isObject } from "../../core/json.ts";

/** The revision in which every request stands alone. */
export const STATELESS = "2026-07-28";
/** The revisions that begin with `initialize`, newest first. Revisions are dates, so they compare as strings. */
export const HANDSHAKE_REVISIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"] as const;
export const REVISIONS: readonly string[] = [STATELESS, ...HANDSHAKE_REVISIONS];

/** The first revision with each feature. */
export const SINCE = {
  audio: "2025-03-26",
  forms: "2025-06-18",
  urls: "2025-11-25",
  links: "2025-06-18",
  structuredObjects: "2025-06-18",
  multipleChoice: "2025-11-25",
  titledChoices: "2025-11-25",
  samplingLists: "2025-11-25",
  tasks: "2025-11-25",
  structuredValues: STATELESS,
};

export const META = {
  revision: "io.modelcontextprotocol/protocolVersion",
  capabilities: "io.modelcontextprotocol/clientCapabilities",
  serverInfo: "io.modelcontextprotocol/serverInfo",
  logLevel: "io.modelcontextprotocol/logLevel",
  subscription: "io.modelcontextprotocol/subscriptionId",
  relatedTask: "io.modelcontextprotocol/related-task",
  /** How many agents the request has come through. */
  depth: "hawser/depth",
  /** The same for every try of one call. */
  idempotencyKey: "hawser/idempotencyKey",
  /** How often a person has said to run the call again, although an earlier try may have had its effect. */
  retries: "hawser/retries",
  /** On an elicitation: the question in full, of which the form is only an outline. */
  question: "hawser/question",
  /** On the reply to such an elicitation: the answer as JSON, which a form's fields cannot always hold. */
  answer: "hawser/answer",
  /** On an agent's result: the conversation that the call was a turn of. */
  context: "hawser/context",
} as const;

export function metaIn(params: Record<string, unknown> | undefined, key: string): unknown {
  return isObject(params?._meta) ? params._meta[key] : undefined;
}

export const TASKS_EXTENSION = "io.modelcontextprotocol/tasks";

/** The code for a missing resource before 2026-07-28. */
export const RESOURCE_NOT_FOUND = -32002;
export const HEADER_MISMATCH = -32020;
export const MISSING_CAPABILITY = -32021;
export const UNSUPPORTED_REVISION = -32022;

const ENCODED = /^=\?base64\?(.*)\?=$/s;

export function encodeHeader(value: string): string {
  const plain = /^[!-~]([ -~]*[!-~])?$/.test(value) && !ENCODED.test(value);
  return plain ? value : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}

export function decodeHeader(value: string): string {
  const base64 = value.startsWith("=") ? ENCODED.exec(value)?.[1] : undefined;
  return base64 === undefined ? value : Buffer.from(base64, "base64").toString();
}

/** What a request mirrors in its `Mcp-Name` header. */
export function headerName(method: string, params: Record<string, unknown> | undefined): string | undefined {
  const named = method === "tools/call" || method === "prompts/get";
  const name = named
    ? params?.name
    : method === "resources/read"
      ? params?.uri
      : /^tasks\/(get|update|cancel)$/.test(method)
        ? params?.taskId
        : undefined;
  return typeof name === "string" ? name : undefined;
}
