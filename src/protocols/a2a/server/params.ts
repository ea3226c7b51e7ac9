import { PushNotificationNotSupportedError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { z } from "zod";
import { describeIssues } from "../../../core/schema.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND, RpcError } from "../../json-rpc.ts";
import { NULL_DATA } from "../wire.ts";

// The SDK's decoders turn anything into a string, so requests are checked before they see them. They also read each
// field under its snake_case name, which is checked in the same way.

const id = z.string().max(256);
const metadata = z.record(z.string(), z.unknown()).nullish();
const historyLength = z.union([z.int().min(0), z.string().regex(/^\d+$/)]).nullish();
const text = z.string().nullish();
const texts = z.array(z.string()).nullish();

const part = z
  .object({
    text,
    raw: z
      .string()
      .regex(/^[\w+/-]*={0,2}$/, "must be base64")
      .nullish(),
    url: text,
    data: z.unknown().optional(),
    filename: text,
    mediaType: text,
    media_type: text,
    metadata,
  })
  .refine(
    ({ text, raw, url, data }) => {
      const given = [text, raw, url, data].filter((content) => content != null).length;
      return given === 1 || (given === 0 && data === null);
    },
    { error: "must have exactly one of text, raw, url and data" },
  );

const message = z
  .object({
    messageId: id.nullish(),
    message_id: id.nullish(),
    taskId: id.nullish(),
    task_id: id.nullish(),
    contextId: id.nullish(),
    context_id: id.nullish(),
    role: z.literal(["ROLE_USER", 1], { error: 'must be "ROLE_USER"' }),
    parts: z.array(part).min(1),
    extensions: texts,
    referenceTaskIds: texts,
    reference_task_ids: texts,
    metadata,
  })
  .refine((fields) => fields.messageId ?? fields.message_id, { path: ["messageId"], error: "is required" });

const flag = z.boolean().nullish();
const lengths = { historyLength, history_length: historyLength };
const configuration = z.object({
  ...lengths,
  returnImmediately: flag,
  return_immediately: flag,
  acceptedOutputModes: texts,
  accepted_output_modes: texts,
  taskPushNotificationConfig: metadata,
  task_push_notification_config: metadata,
});
const send = z.object({ tenant: text, message, configuration: configuration.nullish(), metadata });
const task = z.object({ tenant: text, id: id.min(1), ...lengths, metadata });

const SCHEMAS = new Map<string, z.ZodType>([
  ["SendMessage", send],
  ["SendStreamingMessage", send],
  ["GetTask", task],
  ["CancelTask", task],
  ["SubscribeToTask", task],
]);

const PUSH_METHOD = /^((Create|Get|Delete)TaskPushNotificationConfig|ListTaskPushNotificationConfigs)$/;

function refusal(method: string): Error {
  if (PUSH_METHOD.test(method)) return new PushNotificationNotSupportedError();
  if (method === "ListTasks" || method === "GetExtendedAgentCard") {
    return new UnsupportedOperationError(`This agent does not support ${method}`);
  }
  return new RpcError(METHOD_NOT_FOUND, `Method not found: ${method.slice(0, 100)}`);
}

/** Throws unless the method is served and the params fit it, and readies them for the SDK's decoder. */
export function prepareParams(method: string, params: unknown): void {
  const schema = SCHEMAS.get(method);
  if (!schema) throw refusal(method);
  const issues = schema.safeParse(params).error?.issues;
  if (issues) throw new RpcError(INVALID_PARAMS, `Invalid params: ${describeIssues(issues)}`);
  if (schema !== send) return;
  const { message, configuration } = params as z.infer<typeof send>;
  if (configuration?.taskPushNotificationConfig ?? configuration?.task_push_notification_config) {
    throw new PushNotificationNotSupportedError();
  }
  for (const one of message.parts) if (one.data === null) one.data = NULL_DATA;
}
