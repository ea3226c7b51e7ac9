import type { JsonObject } from "../core/json.ts";
import type { Artifact, Part } from "../core/parts.ts";
import type { Answers, Question } from "../core/question.ts";
import type { Link } from "../core/records.ts";
import type { TaskState } from "../core/task.ts";
import type { Trail } from "../core/trail.ts";
import type { Usage } from "../core/usage.ts";

// What a delegation needs of the agent at its other end.

/** A peer's task as last seen. */
export interface PeerTask {
  id: string;
  contextId: string;
  state: TaskState;
  questions: Question[];
  /** Whether the questions must all be answered in one message. */
  together?: boolean;
  artifacts: Artifact[];
  /** Its latest status message, or its whole reply if it made no task. */
  parts: Part[];
  /** Known only of a local agent. */
  usage?: Usage;
  untrusted?: true;
  /** Set when the artifacts have changed only by one gaining this text, which may be none. They may then be stale. */
  appended?: { id?: string; text: string };
}

export type PeerMessage = { id: string; contextId?: string; metadata?: JsonObject; trail?: Trail } & (
  | { parts: Part[] }
  | { taskId: string; answers: Answers }
);

/** An agent that takes tasks, in this process or behind a protocol. Its methods throw `PeerError` for trouble on the way. */
export interface Peer {
  readonly name: string;
  readonly description: string;
  /** Whether sending a message again under the same id is safe. */
  readonly deduplicates: boolean;
  /** Of a remote agent: its card, and how it is spoken to. */
  readonly facts?: { card: JsonObject; url: string; binding: string; version: string };
  /** The first update is the acknowledgement. The updates may stop at any time. */
  send(message: PeerMessage, signal: AbortSignal): AsyncIterable<PeerTask>;
  /** Of a remote agent: one look at a task. */
  get?(taskId: string, signal: AbortSignal): Promise<PeerTask>;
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
