import type { Json, JsonObject, Stored } from "./json.ts";
import type { Memories, State } from "./memory.ts";
import type { Input, Message, Part, Result } from "./parts.ts";
import type { Outcome } from "./records.ts";
import type { Root, SampleOptions, SampleReply } from "./sampling.ts";
import type { Infer, Schema } from "./schema.ts";
import type { LogLevel, Progress, TaskState, User } from "./task.ts";
import type { Usage } from "./usage.ts";

export const EFFECTS = ["read", "idempotent", "write"] as const;
/** What running something again would do. Only a `"write"` is unsafe to repeat. */
export type Effect = (typeof EFFECTS)[number];

/** A tool or an agent, as a model or a client is told of it. */
export interface ToolInfo {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonObject;
}

/** A tool, with the types of its arguments and its data. */
export interface Callable<Args = unknown, Data = unknown> {
  readonly kind: "tool";
  readonly name: string;
  /** Exists in types only. */
  readonly "~types"?: { args: Args; data: Data };
}

export interface Delegate {
  readonly kind: "agent" | "remote";
}

/** An earlier turn of the conversation, as it stood when this one began. */
export interface Turn {
  message: Message;
  reply: Part[];
  state: TaskState;
  /** How the turn's `count`th step of that name finished, if it did. */
  outcome(name: string, count: number): Outcome | undefined;
}

export type NewArtifact = {
  name?: string;
  description?: string;
  metadata?: JsonObject;
  /** It replaces the task's earlier artifact with this key. */
  key?: string;
  /** Keeps it for the app. It is in the result of `runtime.run`, and no remote caller or other agent sees it. */
  private?: boolean;
} & (
  | { parts: Part[] }
  | { text: string; mediaType?: string }
  | { data: unknown }
  | { content: string | Uint8Array; mediaType?: string }
);

interface Patience {
  /** Declines any question that this raises, except an outcome, once it has been open for so many milliseconds. */
  answerWithin?: number;
}

export interface CallOptions extends Patience {
  /** Says that a model chose the call, so that it needs the approvals that a model's calls need. */
  byModel?: boolean;
}

export interface DelegateOptions extends Patience {
  /** Writes the other agent's text as this one's while it arrives. */
  stream?: boolean;
  /** Gives the other agent a conversation of its own, so that it neither sees nor waits for other requests. */
  fresh?: boolean;
  /** Goes with the request. A Hawser agent finds it in `ctx.message.metadata`. */
  metadata?: JsonObject;
}

export interface StepOptions extends Patience {
  /** The default is `"write"`. */
  effect?: Effect;
  /** What the result depends on. If it differs on replay, the task is parked. */
  input?: unknown;
}

export interface AskOptions extends Patience {
  message: string;
  /** A name for the question, in place of `q1`, `q2` and so on. If the task has used it, a number is added. */
  id?: string;
}

/** The same in an agent, in a tool and in a step. */
export interface Context {
  readonly taskId: string;
  readonly contextId: string;
  /** The message that started the task, and its text. */
  readonly message: Message;
  readonly text: string;
  /** The requests and replies of earlier turns. */
  readonly history: Message[];
  readonly turns: readonly Turn[];
  /** Who is calling, if the app has `auth`. */
  readonly user: User | undefined;
  /** Aborts when the task is cancelled or ends, or this process stops running it. */
  readonly signal: AbortSignal;
  /** Differs for each step, and is the same each time that step runs. */
  readonly idempotencyKey: string;

  /** The conversation's values, which the local agents that work for it share. */
  readonly state: State;
  /** The user's values and long-term memory. For a caller who is not signed in, they last for one conversation. */
  readonly userState: State;
  readonly memory: Memories;

  /** Runs `fn` and records its result or its error. Once recorded, it never runs again. */
  step<T>(name: string, fn: (ctx: Context) => T, options?: StepOptions): Promise<Stored<Awaited<T>>>;
  call<Args, Data>(
    tool: Callable<Args, Data>,
    ...args: object extends Args ? [Args?, CallOptions?] : [Args, CallOptions?]
  ): Promise<Result<Data>>;
  call(name: string, args?: unknown, options?: CallOptions): Promise<Result>;
  delegate(agent: Delegate | string, input: Input, options?: DelegateOptions): Promise<Result>;
  /** What `call` can reach at this moment. It is not recorded, so use it inside a step. */
  tools(): Promise<ToolInfo[]>;

  now(): number;
  random(): number;
  /** False in a task that had passed this point before the call was added, and true in all others. */
  patched(id: string): boolean;

  /** Pauses until a person answers. Throws `RefusedError` if they decline. */
  ask(question: string | (AskOptions & { schema?: undefined; url?: undefined })): Promise<string>;
  ask<const S extends Schema>(question: AskOptions & { schema: S }): Promise<Infer<S>>;
  /** Sends the person to a page, for what must not pass through their client, and pauses until they agree to go. */
  ask(question: AskOptions & { url: string }): Promise<void>;
  /** Borrows the caller's model. Like `roots`, it throws `NotOfferedError` unless an MCP client has offered that. */
  sample(request: string | SampleOptions): Promise<SampleReply & { text: string }>;
  roots(): Promise<Root[]>;
  sleep(ms: number): Promise<void>;

  /** Streams text of the reply. A draft is replaced by the next step's draft, and `replace` takes back this step's text. */
  write(text: string, options?: { draft?: boolean; replace?: boolean }): void;
  artifact(artifact: NewArtifact): void;
  progress(progress: string | Progress): void;
  /** Adds a model call to the task's usage. */
  usage(tokens: Partial<Omit<Usage, "calls">>): void;
  /** Goes to the journal, and to an MCP client that called this tool directly. No other remote caller sees it. */
  log(message: string, options?: { level?: LogLevel; data?: Json }): void;
}
