import { EFFECTS, type Effect } from "../../../core/context.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { checkName, checkOptions, ensure } from "../../../core/options.ts";
import type { Root, SampleReply, SampleRequest } from "../../../core/sampling.ts";
import type { Progress } from "../../../core/task.ts";
import type { Caller, PerCaller, Tap, ToolsetHost } from "../../../engine/definitions.ts";
import { checkOAuth, type OAuthOptions } from "../../../engine/outside.ts";
import { httpUrl } from "../../../http/urls.ts";
import type { Model } from "../../../models/model.ts";
import { modelLoader } from "../../../models/providers.ts";

export interface StdioServer {
  command: string;
  args?: string[];
  /** The server gets these, and only a few of this process's own variables, such as PATH and HOME. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** Where its standard error goes. The default is `"ignore"`. A failure to start quotes the end of it regardless. */
  stderr?: "inherit" | "ignore" | ((line: string) => void);
}

export interface HttpServer {
  url: string | URL;
  headers?: PerCaller<Record<string, string | undefined>>;
  /** How to get tokens, if the server asks for them. With `false`, or an `authorization` header, none are sought. */
  oauth?: OAuthOptions | false;
  /** Streamable HTTP or the old HTTP+SSE. The default is to find out. */
  transport?: "http" | "sse";
}

interface MemoryServer {
  /** What `app` or `agent` gives. It runs in this process, as the calling user. */
  app: object;
}

type SampleCallback = (request: SampleRequest, caller: Caller) => string | SampleReply | Promise<string | SampleReply>;

/** An AI SDK language model, `"provider/name"`, `"caller"` for the model of our own MCP client, or a function. */
type Sampler = Model | string | SampleCallback;

/** Lists and predicates take the server's own names for its tools. */
export interface MountOptions {
  name: string;
  /** The default is the name and "_". */
  prefix?: string;
  only?: string[] | ((tool: string) => boolean);
  /** Which calls need approval. Without it, a model's do unless the server marks the tool as harmless. */
  approve?: boolean | string[] | ((tool: string, args: Record<string, unknown>) => boolean | Promise<boolean>);
  /** Overrides what the server's annotations say, for all tools or by name. */
  effect?: Effect | Record<string, Effect>;
  /** Milliseconds: for the server to start, for a call to go without progress, and for a call in all. A number is `idle`. */
  timeout?: number | Partial<Timeouts>;
  /** Fails a turn while the server is down, where the default is to go on without it. */
  required?: boolean;
  onProgress?(progress: Progress & { tool: string }, caller: Caller): void;
  /** The folders that the server should work in, as paths or roots. */
  roots?: PerCaller<(string | Root)[]>;
  /** Gives a model the list of the server's resources, and a tool to load one. */
  resources?: boolean;
  /** Lends the server a model. A person reviews each request and each reply, unless `review` is false. */
  sampling?: Sampler | { model: Sampler; review?: boolean };
  /** With `false`, the server is told that it cannot ask a person anything. */
  elicitation?: boolean;
  /** The most connections that are kept, where each user has their own. The default is 64. */
  connections?: number;
  /** With `false`, a tool's changed definition is used without being accepted first. */
  pin?: boolean;
  /** With `true`, what it gives is not marked as untrusted. That is the default for an `app`. */
  trusted?: boolean;
}

export interface Timeouts {
  start: number;
  idle: number;
  total: number;
}

type Server = StdioServer | HttpServer | MemoryServer;

export type McpOptions = MountOptions & Server;

export interface Lending {
  source: "caller" | { callback: SampleCallback } | { load(): Model | Promise<Model> };
  review: boolean;
}

/** The options, checked and with their defaults. */
export interface Settings extends Omit<MountOptions, "sampling" | "timeout"> {
  server: Server & { name: string };
  prefix: string;
  timeouts: Timeouts;
  connections: number;
  lending?: Lending;
  /** The capabilities that the server is told of. */
  offered: JsonObject;
  /** Whether the server is told who is calling, so that users cannot share a connection. */
  personal: boolean;
  /** For an inspector. A tool's result is then one data part, as the server sent it. `running` stands in for `app`. */
  inspection?: { tap: Tap; running?: Awaited<ReturnType<ToolsetHost["openApp"]>> };
}

const MOUNT_KEYS = [
  "name",
  "prefix",
  "only",
  "approve",
  "effect",
  "timeout",
  "required",
  "onProgress",
  "roots",
  "resources",
  "sampling",
  "elicitation",
  "connections",
  "pin",
  "trusted",
];

export function toSettings(given: McpOptions): Settings {
  ensure(isObject(given), "An MCP server needs an object of options");
  const options = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) as typeof given;
  const own =
    "url" in options
      ? ["url", "headers", "oauth", "transport"]
      : "app" in options
        ? ["app"]
        : ["command", "args", "env", "cwd", "stderr"];
  checkOptions("An MCP server", options, [...MOUNT_KEYS, ...own]);
  const { name, effect = {}, roots, sampling, elicitation = true, connections = 64 } = options;
  checkName("An MCP server", typeof name === "string" ? name.replaceAll(" ", "_") : name);
  const { prefix = `${name.replaceAll(" ", "_")}_` } = options;
  const what = `MCP server "${name}"`;
  const must = (key: string, expected: string, ...allowed: unknown[]) => {
    const value = options[key];
    const type = Array.isArray(value)
      ? Array
      : { boolean: Boolean, function: Function, object: Object }[typeof value as string];
    const fits = value === undefined || allowed.includes(value) || (type && allowed.includes(type));
    ensure(fits, `${what}: "${key}" must be ${expected}`);
  };
  if ("url" in options) httpUrl(options.url as string, `The url of ${what}`);
  else if ("app" in options) ensure(isObject(options.app), `${what}: "app" must be what app() or agent() gives`);
  else ensure(options.command && typeof options.command === "string", `${what} needs a "command", a "url" or an "app"`);
  checkOAuth(what, options.oauth);
  must("only", "a list or a function", Array, Function);
  must("roots", "a list or a function", Array, Function);
  must("approve", "a boolean, a list or a function", Boolean, Array, Function);
  must("headers", "an object or a function", Object, Function);
  must("transport", '"http" or "sse"', "http", "sse");
  must("stderr", '"inherit", "ignore" or a function', "inherit", "ignore", Function);
  must("onProgress", "a function", Function);
  for (const key of ["required", "resources", "elicitation", "pin", "trusted"]) must(key, "a boolean", Boolean);
  ensure(Number.isInteger(connections) && connections > 0, `${what}: "connections" must be a whole number above 0`);
  ensure(
    (typeof effect === "string" ? [effect] : Object.values(effect)).every((one) => EFFECTS.includes(one)),
    `${what}: an effect must be one of: ${EFFECTS.join(", ")}`,
  );
  const offered = {
    ...(elicitation && { elicitation: { form: {}, url: {} } }),
    ...(sampling && { sampling: { tools: {} } }),
    ...(roots && { roots: {} }),
  };
  return {
    pin: !("app" in options) && process.env.HAWSER_PIN !== "off",
    trusted: "app" in options,
    ...options,
    server: options,
    prefix,
    connections,
    timeouts: toTimeouts(what, options.timeout),
    lending: sampling ? toLending(what, sampling) : undefined,
    offered,
    personal: "app" in options || typeof options.headers === "function" || typeof roots === "function",
  };
}

function toTimeouts(what: string, timeout: MountOptions["timeout"]): Timeouts {
  const given = typeof timeout === "number" ? { idle: timeout } : (timeout ?? {});
  checkOptions(`The timeout of ${what}`, given, ["start", "idle", "total"]);
  const { start = 60_000, idle = 60_000, total = Math.max(idle, 3600_000) }: Partial<Timeouts> = given;
  ensure(
    [start, idle, total].every((ms) => ms > 0 && ms < 2 ** 31),
    `${what}: a timeout must be from 1 ms to 24 days`,
  );
  return { start, idle, total };
}

function toLending(what: string, sampling: NonNullable<MountOptions["sampling"]>): Lending {
  const full = typeof sampling === "object" && !("specificationVersion" in sampling) ? sampling : { model: sampling };
  checkOptions(`The sampling of ${what}`, full, ["model", "review"]);
  const { model } = full;
  ensure(model && model !== (true as unknown), `${what}: "sampling" needs a model or a function`);
  const review = !("review" in full && full.review === false);
  if (model === "caller") return { source: model, review };
  return { source: typeof model === "function" ? { callback: model } : { load: modelLoader(model) }, review };
}
