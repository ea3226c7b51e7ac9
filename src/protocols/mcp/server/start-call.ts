import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { HawserError } from "../../../core/errors.ts";
import { copyJson, type Json } from "../../../core/json.ts";
import type { Part } from "../../../core/parts.ts";
import { noop } from "../../../core/promises.ts";
import { isSettled } from "../../../core/task.ts";
import { readTrail } from "../../../core/trail.ts";
import type { Agent, Tool } from "../../../engine/definitions.ts";
import type { Engine, Submission } from "../../../engine/engine.ts";
import { checkScopes } from "../../../engine/guards.ts";
import type { Watch } from "../../../engine/watch.ts";
import { INVALID_PARAMS, RpcError } from "../../json-rpc.ts";
import { META } from "../revisions.ts";
import { offersOf } from "./client.ts";
import type { Call } from "./follow-call.ts";
import { problemWith, taskIdIn } from "./request-state.ts";

const MAX_RETRIES = 100;

type Arguments = Record<string, unknown>;

/** Finds or makes the task behind a request, or says what is wrong with an agent's arguments. */
export function startCall(call: Call, target: Tool, args: Arguments, stored: boolean): Promise<Watch>;
export function startCall(call: Call, target: Tool | Agent, args: Arguments, stored: boolean): Promise<Watch> | string;
export function startCall(call: Call, target: Tool | Agent, args: Arguments, stored: boolean): Promise<Watch> | string {
  const { engine, meta } = call;
  const { user } = call.channel;
  const { kind, name } = target;
  if (target.kind === "tool") checkScopes(user, target);
  let parts: Part[] = [{ type: "data", data: args as Json }];
  let contextId: string | undefined;
  if (kind === "agent") {
    const { message, context = "" } = args;
    if (typeof message !== "string" || typeof context !== "string" || context.length > 256) {
      return `Invalid arguments for ${name}: message must be a string, and context a string of at most 256 characters`;
    }
    parts = [{ type: "text", text: message }];
    contextId = context || undefined;
  }
  if (call.params.requestState !== undefined) return resume(call, name, parts, contextId);

  const submission: Submission = {
    kind,
    name,
    user,
    contextId,
    offers: offersOf(call.client),
    trail: readTrail(meta?.[META.depth], meta?.traceparent),
    message: { id: randomUUID(), role: "user", parts },
  };
  const key = meta?.[META.idempotencyKey];
  if (key !== undefined && (typeof key !== "string" || key === "" || key.length > 256)) {
    throw new RpcError(INVALID_PARAMS, `"${META.idempotencyKey}" must be a string of 1 to 256 characters`);
  }
  if (key !== undefined) submission.seed = JSON.stringify([user?.id, name, key]);
  // A key can only guard against a repeat if the call is stored, and a read needs no guard.
  if (key !== undefined && (target.kind === "agent" || target.effect !== "read")) {
    return submitOnce(
      engine,
      submission,
      key,
      meta?.[META.retries],
      target.kind === "tool" && target.effect === "idempotent",
    );
  }
  submission.volatile = kind === "tool" && !stored;
  return engine.submit(submission);
}

/** A repeat joins the earlier try. If that one was cut short, a person's word to run it again starts another. */
async function submitOnce(
  engine: Engine,
  submission: Submission,
  key: string,
  retried: unknown,
  idempotent: boolean,
): Promise<Watch> {
  const retries = Number.isInteger(retried) ? Math.min(Math.max(retried as number, 0), MAX_RETRIES) : 0;
  const keyOf = (attempt: number) => `mcp:${attempt}:${key}`;
  for (let attempt = retries; retries > 0 && attempt >= 0; attempt--) {
    const id = await engine.findByKey({ ...submission, key: keyOf(attempt) });
    if (id === undefined) continue;
    const aboutToAsk = engine.resident(id)?.inDoubt;
    const { state, questions } = await engine.get(id);
    const inDoubt = submission.kind === "tool" && (aboutToAsk || questions.some(({ kind }) => kind === "outcome"));
    if (attempt === retries || (state !== "canceled" && !inDoubt)) {
      return engine.submit({ ...submission, key: keyOf(attempt) });
    }
    await engine.cancel(id).catch(noop);
    break;
  }
  // An idempotent call that was cancelled before any write of its own is safe to start again unasked.
  for (let attempt = retries; ; attempt++) {
    const watch = await engine.submit({ ...submission, key: keyOf(attempt) });
    if (!idempotent || watch.task.state !== "canceled" || watch.task.wrote || attempt >= MAX_RETRIES) return watch;
  }
}

async function resume(
  { engine, channel: { user }, params: { requestState } }: Call,
  name: string,
  parts: Part[],
  contextId: string | undefined,
): Promise<Watch> {
  const task = await engine.get(taskIdIn(requestState), { user, name }).catch((error) => {
    if (!(error instanceof HawserError && error.code === "not-found")) throw error;
  });
  const problem = task && problemWith(requestState as string, task);
  if (
    !task ||
    problem === "altered" ||
    (contextId ?? task.contextId) !== task.contextId ||
    !isDeepStrictEqual(task.history[0]?.parts, copyJson(parts))
  ) {
    throw new RpcError(INVALID_PARAMS, "The requestState does not belong to this call");
  }
  if (problem) throw new RpcError(INVALID_PARAMS, `The requestState has expired. Task ${task.id} is ${task.state}.`);
  return engine.watch(task.id, isSettled);
}
