import { json } from "node:stream/consumers";
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import {
  AgentEvent,
  DefaultRequestHandler,
  type ExecutionEventBus,
  InMemoryTaskStore,
  JsonRpcTransportHandler,
  type RequestContext,
  ServerCallContext,
} from "@a2a-js/sdk/server";
import { listening } from "./http.ts";

/** One message's handling, with the events that an executor can publish. */
export interface PeerTurn {
  text: string;
  contextId: string;
  /** Whether the message is for a task that exists. */
  answering: boolean;
  /** Publishes the task: a new one, or the stored one as it is. */
  begin(): void;
  status(state: string, text?: string): void;
  artifact(parts: object[], append?: boolean): void;
  reply(text: string): void;
}

interface PeerOptions {
  streaming?: boolean;
  port?: number;
  /** Says whether to drop the connection in place of replying. The request is still carried out. */
  drop?(method: string): boolean;
}

/** An agent on the official SDK's server classes. */
export async function sdkPeer(execute: (turn: PeerTurn) => unknown, options: PeerOptions = {}) {
  const { streaming = true, port, drop } = options;
  const url = await listening(async (request, response) => {
    const asJson = (value: unknown) =>
      response.setHeader("content-type", "application/json").end(JSON.stringify(value));
    if (request.method === "GET") return asJson(card);
    const body = (await json(request)) as { method: string };
    const dropped = drop?.(body.method);
    const reply = await transport.handle(body, new ServerCallContext({ requestedVersion: "1.0" }));
    if (!(Symbol.asyncIterator in reply)) return dropped ? response.destroy() : asJson(reply);
    try {
      for await (const event of reply) {
        if (dropped) response.destroy();
        if (!response.headersSent) response.setHeader("content-type", "text/event-stream");
        response.write(`data: ${JSON.stringify(event)}\n\n`);
      }
      return response.end();
    } catch (error) {
      if (response.headersSent) return response.end();
      return asJson({ ...body, error: JsonRpcTransportHandler.mapToJSONRPCError(error) });
    }
  }, port);

  const card = {
    name: "Their Agent",
    description: "Built on the official SDK",
    version: "1",
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming },
    skills: [{ id: "work", name: "Work" }],
  };
  const canceled: string[] = [];
  const turns = new Map<string, PeerTurn>();
  const executor = {
    async execute(context: RequestContext, bus: ExecutionEventBus) {
      const turn = turnOf(context, bus);
      turns.set(context.taskId, turn);
      await execute(turn);
    },
    async cancelTask(id: string) {
      canceled.push(id);
      turns.get(id)?.status("CANCELED");
    },
  };
  const fresh = () =>
    new JsonRpcTransportHandler(new DefaultRequestHandler(AgentCard.fromJSON(card), new InMemoryTaskStore(), executor));
  let transport = fresh();
  /** Loses every task, as a restart would. */
  const forget = () => {
    transport = fresh();
  };
  return { url, canceled, taskIds: () => [...turns.keys()], forget };
}

function turnOf({ taskId, contextId, task, userMessage }: RequestContext, bus: ExecutionEventBus): PeerTurn {
  const said = (text: string) => ({ messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts: [{ text }], contextId });
  const submitted = Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } });
  return {
    text: userMessage.parts.map(({ content }) => (content?.$case === "text" ? content.value : "")).join(""),
    contextId,
    answering: task !== undefined,
    begin: () => bus.publish(AgentEvent.task(task ?? submitted)),
    status(state, text) {
      const status = { state: `TASK_STATE_${state}`, message: text && said(text) };
      bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
    },
    artifact(parts, append) {
      const update = { taskId, contextId, append, artifact: { artifactId: "out", parts } };
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON(update)));
    },
    reply: (text) => bus.publish(AgentEvent.message(Message.fromJSON(said(text)))),
  };
}
