import { AgentCard, TaskState } from "@a2a-js/sdk";
import { AgentEvent, type AgentExecutor, DefaultRequestHandler, type TaskStore } from "@a2a-js/sdk/server";
import { echo } from "./echo.ts";

export const card = AgentCard.fromJSON({
  name: echo.name,
  description: echo.description,
  version: "1.0.0",
  capabilities: {},
  supportedInterfaces: [{ url: "http://127.0.0.1/a2a", protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
});

const executor: AgentExecutor = {
  // The SDK saves the task on each event, so one event with the finished task is the least that it can do.
  async execute({ taskId, contextId, userMessage }, bus) {
    const content = userMessage.parts[0]?.content;
    const value = echo.reply(content?.$case === "text" ? content.value : "");
    const part = { content: { $case: "text" as const, value }, filename: "", mediaType: "", metadata: undefined };
    bus.publish(
      AgentEvent.task({
        id: taskId,
        contextId,
        status: { state: TaskState.TASK_STATE_COMPLETED, message: undefined, timestamp: new Date().toISOString() },
        artifacts: [
          { artifactId: "reply", name: "", description: "", parts: [part], extensions: [], metadata: undefined },
        ],
        history: [userMessage],
        metadata: undefined,
      }),
    );
    bus.finished();
  },
  async cancelTask() {},
};

export function requestHandler(store: TaskStore): DefaultRequestHandler {
  return new DefaultRequestHandler(card, store, executor);
}
