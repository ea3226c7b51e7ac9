import type { Card } from "./card.ts";
import type { Dialect } from "./dialect.ts";
import { each, fieldsOf, type Loose, within } from "./loose.ts";
import {
  readPushConfig,
  readSend,
  rewritesOf,
  unwrapData,
  withFinal,
  wrapData,
  writePushConfig,
  writeSend,
} from "./older.ts";
import { toOlderCard } from "./older-card.ts";
import type { Operation } from "./operations.ts";

export const OLDER_METHODS: Record<Operation, string> = {
  SendMessage: "message/send",
  SendStreamingMessage: "message/stream",
  GetTask: "tasks/get",
  ListTasks: "tasks/list",
  CancelTask: "tasks/cancel",
  SubscribeToTask: "tasks/resubscribe",
  CreateTaskPushNotificationConfig: "tasks/pushNotificationConfig/set",
  GetTaskPushNotificationConfig: "tasks/pushNotificationConfig/get",
  ListTaskPushNotificationConfigs: "tasks/pushNotificationConfig/list",
  DeleteTaskPushNotificationConfig: "tasks/pushNotificationConfig/delete",
  GetExtendedAgentCard: "agent/getAuthenticatedExtendedCard",
};

/** The `kind` of each thing that a stream carries. */
const KINDS = { task: "task", message: "message", statusUpdate: "status-update", artifactUpdate: "artifact-update" };

function readState(state: unknown): unknown {
  if (typeof state !== "string") return state;
  return `TASK_STATE_${state === "unknown" ? "UNSPECIFIED" : state.toUpperCase().replace("-", "_")}`;
}

const read = rewritesOf({
  // Before 0.2 the field was `type`.
  part({ type, kind = type, text, file, data, metadata }) {
    const { bytes: raw, uri: url, name: filename, mimeType: mediaType } = fieldsOf(file);
    const known = kind === undefined || kind === "text" || kind === "file" || kind === "data";
    return known ? { text, raw, url, filename, mediaType, ...unwrapData(data, metadata) } : {};
  },
  message: ({ role, ...fields }, parts) => ({
    ...fields,
    role: typeof role === "string" ? `ROLE_${role.toUpperCase()}` : role,
    parts: parts(fields.parts),
  }),
  state: readState,
});

const write = rewritesOf({
  part({ text, raw: bytes, url: uri, data, filename: name, mediaType: mimeType, metadata }) {
    if (text !== undefined) return { kind: "text", text, metadata };
    if (data !== undefined) return { kind: "data", ...wrapData(data, metadata) };
    return { kind: "file", file: { bytes, uri, name, mimeType }, metadata };
  },
  message: (fields, parts) => ({
    ...fields,
    kind: "message",
    role: fields.role === "ROLE_USER" ? "user" : "agent",
    parts: parts(fields.parts),
  }),
  state: (state) => String(state).replace("TASK_STATE_", "").toLowerCase().replace("_", "-"),
  task: { kind: "task" },
});

function writeEvent(event: Loose): Loose {
  const [field, value] = Object.entries(write.event(event)).find(([, value]) => value) as [keyof typeof KINDS, Loose];
  return { ...value, kind: KINDS[field] };
}

/** Servers from before 0.3 leave out `kind`. */
function readEvent(fields: Loose): Loose {
  const { kind, artifact, status, id, parts } = fields;
  const likely = artifact ? "artifactUpdate" : status ? (id ? "task" : "statusUpdate") : parts ? "message" : undefined;
  const field = Object.entries(KINDS).find(([, name]) => name === kind)?.[0] ?? likely;
  return field ? read.event({ [field]: fields }) : {};
}

function writeConfig(config: Loose): Loose {
  return { taskId: config.taskId, pushNotificationConfig: writePushConfig(config) };
}

/** A2A 0.3 over JSON-RPC. */
export const OLDER_JSON: Dialect = {
  version: "0.3",

  readRequest(operation, request) {
    switch (operation) {
      case "SendMessage":
      case "SendStreamingMessage":
        return readSend(request, read.message, "pushNotificationConfig");
      case "ListTasks":
        return { ...request, status: readState(request.status) };
      case "CreateTaskPushNotificationConfig":
        return { ...readPushConfig(fieldsOf(request.pushNotificationConfig)), taskId: request.taskId };
      case "GetTaskPushNotificationConfig":
        return { taskId: request.id, id: request.pushNotificationConfigId ?? request.id };
      case "DeleteTaskPushNotificationConfig":
      case "ListTaskPushNotificationConfigs":
        return { taskId: request.id, id: request.pushNotificationConfigId };
      default:
        return request;
    }
  },

  writeResponse(operation, response) {
    const fields = response as Loose;
    switch (operation as Operation) {
      case "GetTask":
      case "CancelTask":
        return write.task(fields);
      case "ListTasks":
        return { ...fields, tasks: each(fields.tasks, write.task) };
      case "CreateTaskPushNotificationConfig":
      case "GetTaskPushNotificationConfig":
        return writeConfig(fields);
      case "ListTaskPushNotificationConfigs":
        return each(fields.configs, writeConfig);
      case "DeleteTaskPushNotificationConfig":
        return null;
      case "GetExtendedAgentCard":
        return toOlderCard(response as Card);
      default:
        return writeEvent(withFinal(operation, fields));
    }
  },

  writeRequest(operation, request) {
    const { tenant: _, ...fields } = request as Loose;
    if (operation === "CreateTaskPushNotificationConfig") return writeConfig(fields);
    return fields.message ? writeSend(fields, write.message, "pushNotificationConfig") : fields;
  },

  readResponse: (operation, response) =>
    within(response, operation === "GetTask" || operation === "CancelTask" ? read.task : readEvent),
};
