import type { Callable, Context, Effect, ToolInfo } from "../core/context.ts";
import type { Json } from "../core/json.ts";
import type { Logger } from "../core/log.ts";
import type { Artifact, Output, Part } from "../core/parts.ts";
import type { Answers, Question } from "../core/question.ts";
import type { Link } from "../core/records.ts";
import type { Checked } from "../core/schema.ts";
import type { TaskState } from "../core/task.ts";
import type { Step } from "./step.ts";

// What the engine runs. Agents and protocols implement these; the engine knows nothing else of them.

export interface Tool<Args = unknown, Data = unknown> extends Callable<Args, Data>, ToolInfo {
  readonly effect: Effect;
  check(args: Json): Checked | Promise<Checked>;
  /** Absent where no call needs approval. */
  needsApproval?(args: unknown, step: Step, byModel: boolean): boolean | Promise<boolean>;
  /** Must call `step.enter` just before it has any effect. */
  invoke(step: Step, args: unknown): Promise<Output>;
}

/** Tools that live elsewhere, such as an MCP server's. Each runtime opens it once. */
export interface Toolset {
  readonly kind: "toolset";
  readonly name: string;
  /** What the names of its tools start with. */
  readonly prefix: string;
  open(log: Logger): OpenToolset;
}

export interface OpenToolset {
  tools(): Promise<Tool[]>;
  close(): Promise<void>;
}

/** What code can reach by name. */
export interface Kit {
  readonly tools: readonly (Tool | Toolset)[];
  readonly agents: readonly (Agent | RemoteAgent)[];
}

export interface Agent extends Kit {
  readonly kind: "agent";
  readonly name: string;
  readonly description: string;
  /** The folder of the file that defined it. */
  readonly home?: string;
  run(ctx: Context): unknown;
}

export interface RemoteAgent {
  readonly kind: "remote";
  /** Without one, the agent goes by the name that it gives itself. */
  readonly name?: string;
  readonly address: string;
  /** How long to keep trying an agent that has not yet been given the message, in milliseconds. */
  readonly timeout: number;
  connect(): Promise<Peer>;
}

/** A peer's task as last seen. */
export interface PeerTask {
  id: string;
  contextId: string;
  state: TaskState;
  questions: Question[];
  artifacts: Artifact[];
  /** Its latest status message, or its whole reply if it made no task. */
  parts: Part[];
  /** Set when the artifacts have changed only by gaining this text, which may be none. They may then be stale. */
  appended?: string;
}

export type PeerMessage = { id: string; contextId?: string } & (
  | { parts: Part[] }
  | { taskId: string; question: Question; answers: Answers }
);

/** An agent that takes tasks, in this process or behind a protocol. Its methods throw `PeerError` for trouble on the way. */
export interface Peer {
  readonly name: string;
  readonly description: string;
  /** Whether sending a message again under the same id is safe. */
  readonly deduplicates: boolean;
  /** The first update is the acknowledgement. The updates may stop at any time. */
  send(message: PeerMessage, signal: AbortSignal): AsyncIterable<PeerTask>;
  /** Starts with the task as it is now. The updates may stop at any time. */
  watch(taskId: string, signal: AbortSignal): AsyncIterable<PeerTask>;
  /** Resolves also when the task is over or unknown. */
  cancel(link: Link): Promise<void>;
}

/** `"unreachable"`: the request surely did not arrive. `"lost"`: it may have. `"gone"`: the peer has no such task. */
export type Trouble = "unreachable" | "lost" | "gone";

export class PeerError extends Error {
  override name = "PeerError";
  readonly trouble: Trouble;

  constructor(trouble: Trouble, message: string, options?: ErrorOptions) {
    super(message, options);
    this.trouble = trouble;
  }
}
