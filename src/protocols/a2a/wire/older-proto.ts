import { asText } from "../../../core/json.ts";
import { LONG_RUNNING } from "./adk.ts";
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
import { toOlderProtoCard } from "./older-card.ts";
import type { Operation } from "./operations.ts";

/**
 * The SDKs for Python, Go and Java fill `fileWithBytes` with a file's base64, as we do, and the one for JavaScript with
 * the file itself. So bytes that are base64 are taken for that.
 */
function readBytes(given: unknown): unknown {
  const inner = typeof given === "string" ? Buffer.from(given, "base64").toString("latin1") : undefined;
  return inner && Buffer.from(inner, "base64").toString("base64") === inner ? inner : given;
}

const read = rewritesOf({
  part({ text, file, data, metadata }) {
    const { fileWithBytes, fileWithUri: url, name: filename, mimeType: mediaType } = fieldsOf(file);
    const value = within(data ?? undefined, (part) => part.data ?? {});
    return { text, raw: readBytes(fileWithBytes), url, filename, mediaType, ...unwrapData(value, metadata) };
  },
  message: ({ content, ...fields }, parts) => ({ ...fields, parts: parts(content) }),
  state: (state) => (state === "TASK_STATE_CANCELLED" ? "TASK_STATE_CANCELED" : state),
});

const write = rewritesOf({
  part({ text, raw, url: fileWithUri, data, filename: name, mediaType: mimeType, metadata }) {
    if (text !== undefined) return { text, metadata };
    const fileWithBytes = typeof raw === "string" ? Buffer.from(raw).toString("base64") : undefined;
    if (data === undefined) return { file: { fileWithBytes, fileWithUri, name, mimeType }, metadata };
    const wrapped = wrapData(data, metadata);
    return { data: { data: wrapped.data }, metadata: wrapped.metadata };
  },
  // The first protobuf file of 0.3 has no metadata on parts. Its readers would refuse ADK's calls, or take them for data.
  message: ({ parts: given, referenceTaskIds: _, ...fields }, parts) => ({
    ...fields,
    content: parts((given as Loose[]).filter(({ metadata }) => !fieldsOf(metadata)[LONG_RUNNING])),
  }),
  state: (state) => (state === "TASK_STATE_CANCELED" ? "TASK_STATE_CANCELLED" : state),
});

/** gRPC names things as `tasks/<id>/pushNotificationConfigs/<id>`. REST has had the ids taken from its path. */
function idsIn(request: Loose): { taskId?: unknown; id?: unknown } {
  const name = request.parent ?? request.name;
  const [, taskId, id] = /^tasks\/([^/]+)(?:\/pushNotificationConfigs(?:\/(.*))?)?$/.exec(asText(name)) ?? [];
  return { taskId: request.taskId ?? taskId, id: request.id ?? id };
}

/** In the protobuf file of 0.3, a history length of 0 means no limit. */
function withLimit({ historyLength, ...fields }: Loose): Loose {
  return historyLength === 0 || historyLength === "0" ? fields : { ...fields, historyLength };
}

function writeConfig(config: Loose): Loose {
  const name = `tasks/${config.taskId}/pushNotificationConfigs/${config.id}`;
  return { name, pushNotificationConfig: writePushConfig(config) };
}

/** A2A 0.3 over REST and gRPC. */
export const OLDER_PROTO: Dialect = {
  version: "0.3",

  readRequest(operation, request) {
    const { taskId, id } = idsIn(request);
    switch (operation) {
      case "SendMessage":
      case "SendStreamingMessage": {
        // ProtoJSON leaves out `false`.
        const configuration = within(request.configuration, (fields) => ({ blocking: false, ...withLimit(fields) }));
        const message = request.message ?? request.request;
        return readSend({ ...request, message, configuration }, read.message, "pushNotification");
      }
      case "GetTask":
      case "CancelTask":
      case "SubscribeToTask":
        return { ...withLimit(request), id: id ?? taskId };
      case "CreateTaskPushNotificationConfig": {
        // Over REST the body is the config, or with some clients the whole request.
        const config = fieldsOf(request.config ?? request);
        const push = readPushConfig(fieldsOf(config.pushNotificationConfig));
        return { ...push, taskId, id: push.id ?? request.configId ?? idsIn({ name: config.name }).id };
      }
      default:
        return { ...request, taskId, id };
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
        return { ...fields, configs: each(fields.configs, writeConfig) };
      case "DeleteTaskPushNotificationConfig":
        return {};
      case "GetExtendedAgentCard":
        return toOlderProtoCard(response as Card);
      default:
        return write.event(withFinal(operation, fields));
    }
  },

  writeRequest(operation, request) {
    const fields = request as Loose;
    if (operation === "CreateTaskPushNotificationConfig") {
      return { parent: `tasks/${fields.taskId}`, configId: fields.id, config: writeConfig(fields) };
    }
    return fields.message ? writeSend(fields, write.message, "pushNotification") : { name: `tasks/${fields.id}` };
  },

  readResponse: (operation, response) =>
    within(response, operation === "GetTask" || operation === "CancelTask" ? read.task : read.event),
};
