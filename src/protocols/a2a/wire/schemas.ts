import { z } from "zod";
import { asText, isObject, type Json, type JsonObject } from "../../../core/json.ts";

// The objects of A2A 1.0 in its JSON form. Every binding and version is rewritten to this, and checked here once.

/** In the order of their numbers. */
export const STATES = [
  "TASK_STATE_UNSPECIFIED",
  "TASK_STATE_SUBMITTED",
  "TASK_STATE_WORKING",
  "TASK_STATE_COMPLETED",
  "TASK_STATE_FAILED",
  "TASK_STATE_CANCELED",
  "TASK_STATE_INPUT_REQUIRED",
  "TASK_STATE_REJECTED",
  "TASK_STATE_AUTH_REQUIRED",
] as const;
export const ROLES = ["ROLE_UNSPECIFIED", "ROLE_USER", "ROLE_AGENT"] as const;

/** ProtoJSON gives an enum's value by name or by number. */
function enumOf<const Names extends readonly [string, ...string[]]>(names: Names, error: string) {
  const named = (value: unknown) => (/^\d+$/.test(asText(value)) ? names[Number(value)] : value);
  return z.preprocess(named, z.enum(names, { error }));
}

export const id = z.string().max(256);
export const state = enumOf(STATES, "is not a task state");
export const metadata = z.custom<JsonObject>(isObject, "must be an object").optional();
const text = z.string().optional();
const texts = z.array(z.string()).optional();

const part = z
  .object({
    text,
    raw: z
      .string()
      .regex(/^[\w+/-]*={0,2}$/, "must be base64")
      .optional(),
    url: text,
    data: z.custom<Json>().optional(),
    filename: text,
    mediaType: text,
    metadata,
  })
  .refine(
    ({ text, raw, url, data }) => {
      const given = [text, raw, url, data].filter((content) => content != null).length;
      return given === 1 || (given === 0 && data === null);
    },
    { error: "must hold exactly one of text, data, a file's bytes and a file's URL" },
  );

/** ProtoJSON leaves out what is empty, so a reader may not insist on it. */
const message = z.object({
  messageId: text,
  taskId: text,
  contextId: text,
  role: enumOf(ROLES, "is not a role").optional(),
  parts: z.array(part).optional(),
  extensions: texts,
  referenceTaskIds: texts,
  metadata,
});

export const userMessage = message.extend({
  messageId: id.min(1),
  taskId: id.optional(),
  contextId: id.optional(),
  role: enumOf(ROLES, "must be the user's role").refine((role) => role === "ROLE_USER", "must be the user's role"),
  parts: z.array(part).min(1),
});

const artifact = z.object({
  artifactId: text,
  /** From 1.1, in which a client may write artifacts too. */
  role: enumOf(ROLES, "is not a role").optional(),
  name: text,
  description: text,
  parts: z.array(part).optional(),
  metadata,
});
const status = z.object({ state: state.optional(), message: message.optional(), timestamp: text });

const task = z.object({
  id: z.string().min(1),
  contextId: text,
  status,
  artifacts: z.array(artifact).optional(),
  history: z.array(message).optional(),
  metadata,
});

const update = { taskId: z.string().min(1), contextId: text, metadata };
const flag = z.boolean().optional();

export const event = z
  .object({
    task: task.optional(),
    message: message.optional(),
    statusUpdate: z.object({ ...update, status }).optional(),
    artifactUpdate: z.object({ ...update, artifact, append: flag, lastChunk: flag }).optional(),
  })
  .refine((fields) => Object.values(fields).filter(Boolean).length === 1, {
    error: "must be one task, message, status update or artifact update",
  });

/** These go into headers. */
const headerText = z
  .string()
  .max(8192)
  .regex(/^[ -~]*$/, "must be printable ASCII")
  .optional();

export const pushConfig = z.object({
  tenant: text,
  id: id.optional(),
  taskId: id.optional(),
  url: z.string().max(8192),
  token: headerText,
  authentication: z.object({ scheme: headerText, credentials: headerText }).optional(),
});

export type WireState = (typeof STATES)[number];
export type WirePart = z.infer<typeof part>;
export type WireMessage = z.infer<typeof message>;
export type WireArtifact = z.infer<typeof artifact>;
export type WireStatus = z.infer<typeof status>;
export type WireTask = z.infer<typeof task>;
export type WireEvent = z.infer<typeof event>;
export type PushConfig = z.infer<typeof pushConfig>;
