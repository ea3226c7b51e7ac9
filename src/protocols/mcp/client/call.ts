import {
  type CallToolRequest,
  type CallToolResult,
  isInputRequiredResult,
  ProtocolError,
  SdkHttpError,
  type Tool as ServerTool,
} from "@modelcontextprotocol/client";
import type { Effect } from "../../../core/context.ts";
import { UnknownOutcomeError } from "../../../core/errors.ts";
import { copyJson, isObject, type JsonObject } from "../../../core/json.ts";
import { type Output, toResult } from "../../../core/parts.ts";
import { never } from "../../../core/promises.ts";
import type { Step } from "../../../engine/step.ts";
import { fromToolResult } from "../content.ts";
import { fromElicitation } from "../forms.ts";
import { META } from "../revisions.ts";
import type { Connection } from "./connection.ts";
import { NotSentError, SessionExpiredError } from "./errors.ts";
import type { Mount } from "./mount.ts";

const MAX_ROUNDS = 100;
/** How long to wait before asking again, when a server wants another round but no input. */
const ROUND_MS = 250;

export interface ServerCall {
  mount: Mount;
  step: Step;
  definition: ServerTool;
  effect: Effect;
  args: JsonObject;
}

/** An `input_required` result as the step saves it, so that the call goes on after a restart. */
type Pause = { round: number; requests: JsonObject; state?: string };

class TimeoutError extends UnknownOutcomeError {}

/** Calls a server's tool through as many rounds as it asks for. */
export async function callServerTool(call: ServerCall): Promise<Output> {
  const { step, definition, args } = call;
  for (let pause = step.entry?.saved as Pause | undefined; ; ) {
    const _meta = { [META.idempotencyKey]: step.idempotencyKey, [META.retries]: step.retries || undefined };
    const params = { name: definition.name, arguments: args, _meta, ...(pause && (await answer(step, pause))) };
    await step.enter(call.effect);
    const result = await sendSafely(call, params);
    if (!isInputRequiredResult(result)) {
      const output = copyJson(fromToolResult(result), `Tool "${definition.name}" ran, but its result`);
      if (result.isError) throw new Error(toResult(output).text || `Tool "${definition.name}" reported an error`);
      return output;
    }
    const round = (pause?.round ?? 0) + 1;
    if (round > MAX_ROUNDS)
      throw new Error(`Tool "${definition.name}" asked for more than ${MAX_ROUNDS} rounds of input`);
    pause = copyJson({ round, requests: (result.inputRequests ?? {}) as JsonObject, state: result.requestState });
    step.save(pause);
  }
}

async function answer(step: Step, { round, requests, state }: Pause): Promise<object> {
  const forms = Object.entries(requests).map(([key, request]) => {
    const isForm = isObject(request) && request.method === "elicitation/create" && isObject(request.params);
    const form = isForm ? fromElicitation(request.params as JsonObject) : undefined;
    if (!form) throw new Error("The server asked for something other than a form, which this client does not offer");
    return { key, ...form };
  });
  if (forms.length === 0) await step.run.until(Date.now() + ROUND_MS);
  const replies = forms.map(async ({ key, question, reply }) => [
    key,
    reply(await step.ask(`mcp:${round}:${key}`, question)),
  ]);
  const inputResponses = forms.length > 0 ? Object.fromEntries(await Promise.all(replies)) : undefined;
  return { inputResponses, requestState: state };
}

/** A call that is safe to repeat gets a second try if its connection is lost. A write's outcome is then unknown. */
async function sendSafely(call: ServerCall, params: CallToolRequest["params"]): Promise<CallToolResult> {
  const once = () => call.mount.use((connection) => send(call, connection, params));
  try {
    return await once();
  } catch (error) {
    if (call.effect === "write" || !(error instanceof UnknownOutcomeError) || error instanceof TimeoutError)
      throw error;
    return once();
  }
}

async function send(
  call: ServerCall,
  connection: Connection,
  params: CallToolRequest["params"],
): Promise<CallToolResult> {
  const { step, mount, definition } = call;
  const { signal: stopped } = step.run;
  if (stopped.aborted) return never();
  const { client } = connection;
  const abort = new AbortController();
  // Only a task that has ended cancels its call. One that this process merely stops running will take it up again.
  const onStop = () => step.run.ended && abort.abort(stopped.reason);
  stopped.addEventListener("abort", onStop);
  const { idle, total } = mount.timeouts;
  const idleTimer = setTimeout(() => abort.abort(`made no progress for ${idle} ms (timeout.idle)`), idle);
  const totalTimer = setTimeout(() => abort.abort(`took more than ${total} ms (timeout.total)`), total);
  // Only a stateless server says which call a question belongs to, so only it is told that we take questions.
  const forms = client.getProtocolEra() === "modern" && { [META.capabilities]: { elicitation: { form: {} } } };
  try {
    return await client.callTool(
      { ...params, _meta: { ...params._meta, ...forms } },
      {
        signal: abort.signal,
        timeout: 2 ** 31 - 1,
        allowInputRequired: true,
        onprogress({ message, progress: done, total }) {
          idleTimer.refresh();
          step.record({ type: "progress", at: Date.now(), step: step.key, message, done, total });
        },
      },
    );
  } catch (cause) {
    if (stopped.aborted) return never();
    if (cause instanceof SessionExpiredError) throw cause;
    if (abort.signal.aborted) {
      throw new TimeoutError(
        connection.describe(new NotSentError(`timed out: "${definition.name}" ${abort.signal.reason}`)),
      );
    }
    const refused =
      cause instanceof ProtocolError ||
      cause instanceof NotSentError ||
      (cause instanceof SdkHttpError && cause.status < 500);
    throw refused
      ? new Error(connection.describe(cause), { cause })
      : new UnknownOutcomeError(`The connection was lost: ${connection.describe(cause)}`, { cause });
  } finally {
    clearTimeout(idleTimer);
    clearTimeout(totalTimer);
    stopped.removeEventListener("abort", onStop);
  }
}
