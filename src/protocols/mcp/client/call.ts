import type { Tool as ServerTool } from "@modelcontextprotocol/client";
import type { Effect } from "../../../core/context.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import type { Output } from "../../../core/parts.ts";
import type { Step } from "../../../engine/step.ts";
import { HEADER_MISMATCH, META } from "../revisions.ts";
import type { Connection } from "./connection.ts";
import { refusalIn } from "./errors.ts";
import { TaskFollower } from "./follow-task.ts";
import { type Mirrored, mirroredIn, paramHeaders } from "./param-headers.ts";
import type { Pool } from "./pool.ts";
import { Replies } from "./replies.ts";
import { outputFor } from "./results.ts";
import { throughRounds } from "./rounds.ts";

interface ServerCall {
  pool: Pool;
  definition: ServerTool;
  mirrored: Mirrored[];
  effect: Effect;
}

/** Calls a server's tool, and follows the task that the server may make of that. */
export async function callServerTool(call: ServerCall, step: Step, args: JsonObject): Promise<Output> {
  const { pool, definition } = call;
  const replies = new Replies(step, pool);
  for (let tries = 0; tries < 2; tries++) {
    const result = await request(call, replies, args);
    const taskId = taskIn(result);
    if (taskId === undefined) return outputFor(pool.settings, definition, result);
    const output = await new TaskFollower(replies, taskId).run();
    if (output) return output;
  }
  throw new Error(`MCP server "${pool.settings.name}" lost the task of "${definition.name}" twice`);
}

async function request(call: ServerCall, replies: Replies, args: JsonObject): Promise<JsonObject> {
  const { pool, definition, effect } = call;
  const { step } = replies;
  const { name } = definition;
  const _meta = {
    [META.idempotencyKey]: step.idempotencyKey,
    [META.depth]: step.trail.depth as number,
    ...(step.traceparent && { traceparent: step.traceparent }),
    ...(step.retries > 0 && { [META.retries]: step.retries }),
  };
  const attempt = (mirrored: Mirrored[]) =>
    throughRounds({
      replies,
      method: "tools/call",
      subject: name,
      effect,
      onResult: (result) => link(call, replies, taskIn(result)),
      prepare: (connection) => ({
        params: { name, arguments: args, _meta, ...(takesAsTask(connection, definition) && { task: {} }) },
        headers: paramHeaders(mirrored, args),
      }),
    });
  try {
    return await attempt(call.mirrored);
  } catch (error) {
    if (refusalIn(error)?.code !== HEADER_MISMATCH) throw error;
    // The tool has changed which arguments it wants in headers.
    const tools = await pool.read(step.context, ({ lists }) => {
      lists.drop("tools");
      return lists.get("tools");
    });
    return attempt(mirroredIn(tools.find((tool) => tool.name === name)?.inputSchema));
  }
}

function taskIn(result: JsonObject): string | undefined {
  const task = result.resultType === "task" ? result : result.task;
  return isObject(task) && typeof task.taskId === "string" ? task.taskId : undefined;
}

function link({ pool, definition, effect }: ServerCall, replies: Replies, taskId: string | undefined): void {
  if (taskId === undefined) return;
  const { step, saved } = replies;
  const outputSchema = definition.outputSchema as JsonObject | undefined;
  const task = { tool: definition.name, write: effect === "write", outputSchema };
  replies.save({ round: saved.round, replied: saved.replied, task });
  if (!step.entry) return;
  const link = { peer: pool.settings.name, toolset: true as const, messageId: step.idempotencyKey, taskId };
  step.run.journal.append({ type: "linked", step: step.key, link });
}

/** In 2025-11-25 the client asks for a task. Later it is the server that decides. */
function takesAsTask({ stateless, capabilities }: Connection, { execution }: ServerTool): boolean {
  const wanted = execution?.taskSupport === "optional" || execution?.taskSupport === "required";
  return wanted && !stateless && Boolean(capabilities.tasks?.requests?.tools?.call);
}
