import type { Callable, Context, Effect, ToolInfo } from "../core/context.ts";
import type { Json, JsonObject } from "../core/json.ts";
import type { Logger } from "../core/log.ts";
import type { Message, Output, Part } from "../core/parts.ts";
import type { Link } from "../core/records.ts";
import type { Checked } from "../core/schema.ts";
import type { User } from "../core/task.ts";
import type { Engine } from "./engine.ts";
import type { CallMiddleware } from "./middleware.ts";
import type { Outside } from "./outside.ts";
import type { Peer } from "./peer.ts";
import type { Step } from "./step.ts";

// What the engine runs. Agents and protocols implement these; the engine knows nothing else of them.

/** Text for a model's system prompt. A function runs once in each turn, inside a step, and its text is recorded. */
export type Instruction = string | ((ctx: Context) => string | Promise<string>);

export interface Tool<Args = unknown, Data = unknown> extends Callable<Args, Data>, ToolInfo {
  readonly effect: Effect;
  /** Added to the instruction of a model agent that lists it. */
  readonly instruction?: Instruction;
  /** More of what MCP clients are told of it, in MCP's own form: `title`, `annotations`, `outputSchema` and so on. */
  readonly listing?: JsonObject;
  /** Whether an MCP client that can take a task handle gets one at once, and whether any other is refused. */
  readonly task?: "optional" | "required";
  /** What the caller's token must have. */
  readonly scopes?: readonly string[];
  /** Whether what it gives comes from outside. */
  readonly untrusted?: boolean;
  /** The page that shows its result, which is served with it. */
  readonly page?: Resource;
  /** Who may call it, of `"model"` and `"app"`, which is a page. The default is both. */
  readonly visibility?: readonly unknown[];
  /** Throws to turn a caller's request down before anything of it is stored. */
  screen?(message: Message): void;
  check(args: Json): Checked | Promise<Checked>;
  /** Throws unless the value fits its output schema. Absent where it has none. */
  checkOutput?(value: unknown): Promise<Part[]>;
  /** Absent where no call needs approval. */
  needsApproval?(args: unknown, step: Step, byModel: boolean): boolean | Promise<boolean>;
  /** Must call `step.enter` just before it has any effect. */
  invoke(step: Step, args: unknown): Promise<Output>;
}

/** Whom something is done for. Within a task it is the whole context. */
export type Caller = Pick<Context, "user"> & Partial<Context>;

/** A setting, or a function that gives each caller their own. */
export type PerCaller<T> = T | ((caller: Caller) => T | Promise<T>);

export function forCaller<T>(setting: PerCaller<T>, caller: Caller): T | Promise<T> {
  return typeof setting === "function" ? (setting as (caller: Caller) => T)(caller) : setting;
}

/** Suggests values for an argument, given what has been typed and the arguments so far. */
export type Completer = (
  typed: string,
  context: Caller & { args: Record<string, string> },
) => string[] | Promise<string[]>;

interface Completable {
  complete(argument: string, ...rest: Parameters<Completer>): ReturnType<Completer>;
}

export interface ResourceInfo {
  /** For a `Resource` itself, this may be a template. */
  readonly uri: string;
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
  readonly mediaType?: string;
}

export interface Resource extends ResourceInfo, Completable {
  readonly kind: "resource";
  /** Named `resource:<uri>`. Takes `{ uri, variables }`, and gives the contents as parts, or none if it is missing. */
  readonly tool: Tool;
  /** How long a client may keep what it read, in milliseconds. */
  readonly ttl?: number;
  list?(caller: Caller): ResourceInfo[] | Promise<ResourceInfo[]>;
  /** Gives the function that ends the subscription. */
  subscribe?(listener: (uri: string) => void): () => void;
}

export type PromptMessage = { role: "user" | "assistant"; parts: Part[] };

export interface Prompt extends Completable {
  readonly kind: "prompt";
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
  readonly arguments: { name: string; description?: string; required?: boolean }[];
  /** Named `prompt:<name>`. Takes the arguments, and gives one data part, `{ messages: PromptMessage[] }`. */
  readonly tool: Tool;
}

export const LIST_NAMES = ["tools", "resources", "prompts"] as const;

export type ListName = (typeof LIST_NAMES)[number];

/** Tools that live elsewhere, such as an MCP server's. Each runtime opens it once. */
export interface Toolset {
  readonly kind: "toolset";
  readonly name: string;
  /** What the names of its tools start with. */
  readonly prefix: string;
  /** Whether listing fails while it is down, where the default is to go on without it. */
  readonly required?: boolean;
  open(host: ToolsetHost): OpenToolset;
}

export interface ToolsetHost {
  log: Logger;
  outside: Outside;
  /** Small values that the app's processes share. `user` is empty for those of no user. */
  values: {
    get(user: string, key: string): Promise<Json | undefined>;
    set(user: string, key: string, value: Json): Promise<void>;
  };
  /** Says that one of its lists has changed. */
  changed(list: ListName): void;
  /** Runs another app in this process, on the same store. It is closed with this one. */
  openApp(app: object): Promise<{ engine: Engine; served: Served }>;
}

/** A tool whose definition is no longer the one that was pinned. */
export interface ToolChange {
  server: string;
  tool: string;
  before: Json;
  after: Json;
}

/** What a server says of itself, in its own form. */
export interface ServerFacts {
  revision: string;
  info?: Json;
  instructions?: string;
  capabilities: JsonObject;
  tools: JsonObject[];
  resources: JsonObject[];
  resourceTemplates: JsonObject[];
  prompts: JsonObject[];
}

/** Hears each message that is sent to a server or an agent, and each that comes back. */
export type Tap = (direction: "sent" | "received", message: unknown) => void;

export interface OpenToolset {
  /** Asks the server afresh. Gives nothing for one that has been switched off. */
  facts?(caller: Caller): Promise<ServerFacts | undefined>;
  /** With `accept`, the new definitions are pinned. */
  changes?(caller: Caller, accept: boolean): Promise<ToolChange[]>;
  tools(caller: Caller): Promise<Tool[]>;
  resources?(caller: Caller): Promise<Resource[]>;
  prompts?(caller: Caller): Promise<Prompt[]>;
  /** Follows the task of a link that the step recorded earlier. Gives nothing if the call has to be made again. */
  rejoin?(step: Step, link: Link): Promise<Output | undefined>;
  /** Cancels the task of a link that one of its tools recorded. Resolves also when that is over or unknown. */
  cancel?(link: Link, caller: Caller): Promise<void>;
  close(): Promise<void>;
}

/** What an endpoint offers. A list that changes is replaced, never altered. */
export interface Served extends Kit {
  readonly name: string;
  readonly version: string;
  readonly instructions?: string;
  readonly agents: readonly Agent[];
  readonly resources: readonly Resource[];
  readonly prompts: readonly Prompt[];
  /** The most entries in one page of a list. */
  readonly pageSize: number;
  /** Whether a write needs approval once its conversation has read untrusted content. */
  readonly approveAfterUntrusted?: boolean;
  /** Agents that do a protocol's work, and that no caller can reach by name. */
  readonly workers?: readonly Agent[];
  /** Gives the function that stops listening. */
  onChange(listener: (list: ListName) => void): () => void;
}

/** What code can reach by name. */
export interface Kit {
  readonly tools: readonly (Tool | Toolset)[];
  readonly agents: readonly (Agent | RemoteAgent)[];
  /** The traces that its callers may see. Any other is left out of its output. */
  readonly share?: readonly Share[];
  readonly middleware?: readonly CallMiddleware[];
}

export const SHARES = ["thoughts", "tools"] as const;

export type Share = (typeof SHARES)[number];

/** An agent card or a part of one, in A2A's JSON, or the path of a file that holds it. */
export type CardInput = string | URL | object;

/** How an agent appears to A2A callers. */
export interface Appearance {
  /** Fields that replace those of the card which is built from the agent. */
  readonly card?: CardInput;
  /** More fields, for callers who are signed in. */
  readonly extendedCard?: CardInput | ((user: User | undefined) => object | Promise<object>);
  /** Whether it answers with a task, which is the default, with a message, or with whichever fits the turn. */
  readonly replies?: "task" | "message" | "either";
  /** With `false`, a message is a new one even if its id has been used, for callers that reuse ids. */
  readonly deduplicate?: boolean;
}

export interface Agent extends Kit, Appearance {
  readonly kind: "agent";
  readonly name: string;
  readonly description: string;
  /** The folder of the file that defined it. */
  readonly home?: string;
  /** The agents that its model may hand the conversation to. */
  readonly handoffs?: Kit["agents"];
  /** As a tool's. */
  screen?(message: Message): void;
  /** The headers of an A2A request that go into its message's metadata, in lower case. */
  readonly headers?: readonly string[];
  run(ctx: Context): unknown;
}

/** All that an app or an agent lists, each once. */
export function usedBy(kit: Kit & Pick<Agent, "handoffs">): Kit["tools" | "agents"][number][] {
  return [...new Set([...kit.agents, ...(kit.handoffs ?? []), ...kit.tools])];
}

export interface RemoteAgent {
  readonly kind: "remote";
  /** Without one, the agent goes by the name that it gives itself. */
  readonly name?: string;
  readonly address: string;
  /** In milliseconds: how long to keep trying to give it the message, and how long it may then work. */
  readonly timeouts: { connect: number; total?: number };
  readonly trusted?: boolean;
  connect(caller: Caller, outside: Outside): Promise<Peer>;
}
