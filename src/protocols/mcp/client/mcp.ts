import { EFFECTS, type Effect } from "../../../core/context.ts";
import { isObject } from "../../../core/json.ts";
import { checkName, checkOptions, ensure } from "../../../core/options.ts";
import { noop } from "../../../core/promises.ts";
import type { OpenToolset, Toolset } from "../../../engine/definitions.ts";
import { httpUrl } from "../../../http/urls.ts";

export interface StdioServer {
  command: string;
  args?: string[];
  /** The server gets these, and only a few of this process's own variables, such as PATH and HOME. */
  env?: Record<string, string | undefined>;
  cwd?: string;
}

export interface HttpServer {
  url: string | URL;
  headers?: Record<string, string>;
}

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
}

export interface Timeouts {
  start: number;
  idle: number;
  total: number;
}

export type McpOptions = MountOptions & (StdioServer | HttpServer);

const MOUNT_KEYS = ["name", "prefix", "only", "approve", "effect", "timeout"];

/** An MCP server's tools. It is started or contacted when they are first needed. */
export function mcp(options: McpOptions): Toolset {
  const byUrl = isObject(options) && "url" in options;
  checkOptions("An MCP server", options, [
    ...MOUNT_KEYS,
    ...(byUrl ? ["url", "headers"] : ["command", "args", "env", "cwd"]),
  ]);
  const { name, prefix = `${name}_`, only = [], approve = false, effect = {}, timeout } = options;
  checkName("An MCP server", name);
  const what = `MCP server "${name}"`;
  if ("url" in options) httpUrl(options.url, `The url of ${what}`);
  else ensure(options.command && typeof options.command === "string", `${what} needs a "command" or a "url"`);
  ensure(Array.isArray(only) || typeof only === "function", `${what}: "only" must be a list or a function`);
  const canApprove = Array.isArray(approve) || ["boolean", "function"].includes(typeof approve);
  ensure(canApprove, `${what}: "approve" must be a boolean, a list or a function`);
  const effects = typeof effect === "string" ? [effect] : Object.values(effect);
  ensure(
    effects.every((one) => EFFECTS.includes(one)),
    `${what}: an effect must be one of: ${EFFECTS.join(", ")}`,
  );
  const timeouts = {
    start: 60_000,
    idle: 60_000,
    total: 3600_000,
    ...(typeof timeout === "number" ? { idle: timeout } : timeout),
  };
  checkOptions(`The timeout of ${what}`, timeouts, ["start", "idle", "total"]);
  ensure(
    Object.values(timeouts).every((ms) => ms > 0 && ms < 2 ** 31),
    `${what}: a timeout must be from 1 ms to 24 days`,
  );

  return {
    kind: "toolset",
    name,
    prefix,
    open({ log }): OpenToolset {
      const mount = import("./mount.ts").then(({ Mount }) => new Mount({ ...options, prefix }, timeouts, log));
      return { tools: async () => (await mount).tools(), close: () => mount.then((open) => open.close(), noop) };
    },
  };
}
