import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import {
  client,
  type InitializeResponse,
  type NewSessionResponse,
  ndJsonStream,
  PROTOCOL_VERSION,
  type PromptResponse,
  RequestError,
  type RequestPermissionRequest,
  type SessionUpdate,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import type { Context } from "../../core/context.ts";
import { messageOf, RejectedError, UnknownOutcomeError } from "../../core/errors.ts";
import { withHistory } from "../../core/history.ts";
import { signalTree, spawnTree } from "../../core/process-trees.ts";
import { atMost, noop } from "../../core/promises.ts";
import { fromBlock, toPromptBlock } from "./content.ts";

const START_MS = 60_000;
/** How long it has to stop when asked, and again after SIGTERM. */
const EXIT_MS = 1000;

export interface Launch {
  name: string;
  command: string;
  args?: string[];
  /** It gets these, and only a few of this process's own variables, such as PATH and HOME. */
  env?: Record<string, string | undefined>;
  /** The folder that it works in. */
  cwd: string;
}

/** Says whether a person allows what the agent asks to do. */
export type Approve = (ctx: Context, call: object) => Promise<boolean>;

function show(ctx: Context, update: SessionUpdate): void {
  if (update.sessionUpdate === "agent_message_chunk") {
    const part = fromBlock(update.content);
    if (part.type === "text") ctx.write(part.text);
    else ctx.artifact({ parts: [part] });
  } else if (update.sessionUpdate === "tool_call") ctx.progress(update.title);
  else if (update.sessionUpdate === "plan") {
    const items = update.entries.map(({ content: text, status }) => ({ text, status }));
    ctx.artifact({ key: "plan", name: "plan", parts: [{ type: "data", data: { items }, trace: "plan" }] });
  }
}

/** One turn, in a process of its own. Gives the session, if the agent can load it for the next turn. */
export async function promptAgent(
  launch: Launch,
  ctx: Context,
  earlier: string | undefined,
  approve: Approve,
): Promise<string | undefined> {
  const { name, command, args = [], env, cwd } = launch;
  const child = spawnTree(command, args, { env, cwd }, EXIT_MS);
  let [prompted, lastWords] = [false, ""];
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    lastWords = (lastWords + text).slice(-2000);
  });

  // A request for permission need say no more of its call than has changed since the call was announced.
  const calls = new Map<string, ToolCallUpdate>();
  function note(call: ToolCallUpdate): ToolCallUpdate {
    const given = Object.entries(call).filter(([, value]) => value !== null && value !== undefined);
    return Object.assign(calls.getOrInsert(call.toolCallId, call), Object.fromEntries(given));
  }
  function take(update: SessionUpdate): void {
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") {
      if (update.status === "completed" || update.status === "failed") calls.delete(update.toolCallId);
      else note(update);
    }
    show(ctx, update);
  }
  async function permit({ toolCall, options }: RequestPermissionRequest) {
    const { toolCallId, title, kind, rawInput: input, locations, content } = note(toolCall);
    const paths = locations?.length ? locations.map(({ path }) => path) : undefined;
    const changes = content?.length ? content : undefined;
    const allowed = await approve(ctx, { title: title ?? toolCallId, kind, input, paths, content: changes });
    // An approval holds for one call, so "always" is never chosen.
    const chosen = options.find(({ kind }) => kind === (allowed ? "allow_once" : "reject_once"));
    return {
      outcome: chosen ? { outcome: "selected" as const, optionId: chosen.optionId } : { outcome: "cancelled" as const },
    };
  }
  const connection = client({ name: "hawser" })
    .onRequest("session/request_permission", ({ params }) => permit(params))
    // What comes before the prompt is a loaded session's history.
    .onNotification("session/update", ({ params }) => void (prompted && take(params.update)))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>));
  const { agent } = connection;
  const late = setTimeout(() => connection.close(new Error(`it did not start within ${START_MS} ms`)), START_MS);
  let sessionId: string | undefined;
  const cancel = () => {
    if (sessionId) agent.notify("session/cancel", { sessionId }).catch(noop);
    setTimeout(() => connection.close(), EXIT_MS).unref();
  };
  ctx.signal.addEventListener("abort", cancel);

  try {
    await once(child, "spawn");
    const hello = { protocolVersion: PROTOCOL_VERSION };
    const { protocolVersion: version, agentCapabilities: can } = await agent.request<InitializeResponse>(
      "initialize",
      hello,
    );
    if (version !== PROTOCOL_VERSION) throw new Error(`it speaks version ${version}, and not ${PROTOCOL_VERSION}`);
    const place = { cwd, mcpServers: [] };
    const loading =
      can?.loadSession && earlier ? agent.request("session/load", { ...place, sessionId: earlier }) : undefined;
    const loaded = await loading?.then(() => earlier, noop);
    sessionId = loaded || (await agent.request<NewSessionResponse>("session/new", place)).sessionId;
    clearTimeout(late);
    ctx.signal.throwIfAborted();
    const prompt = withHistory(ctx.message.parts, loaded ? [] : ctx.history).map((part) =>
      toPromptBlock(part, can?.promptCapabilities ?? {}, (message) => ctx.log(message, { level: "warning" })),
    );
    prompted = true;
    const { stopReason } = await agent.request<PromptResponse>("session/prompt", { sessionId, prompt });
    if (stopReason === "refusal") throw new RejectedError(`Agent "${name}" refused the request`);
    if (stopReason !== "end_turn") throw new RequestError(0, `it stopped before it was done (${stopReason})`);
    return can?.loadSession ? sessionId : undefined;
  } catch (cause) {
    if (cause instanceof RejectedError) throw cause;
    if (lastWords) ctx.log(lastWords, { level: "warning" });
    const Failure = prompted && connection.signal.aborted ? UnknownOutcomeError : Error;
    throw new Failure(`Agent "${name}" failed: ${messageOf(cause)}`, { cause });
  } finally {
    clearTimeout(late);
    ctx.signal.removeEventListener("abort", cancel);
    connection.close();
    child.stdin.end();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      if (child.pid && child.exitCode === null && !child.signalCode) await atMost(EXIT_MS, once(child, "exit"));
      signalTree(child, signal);
    }
  }
}
