import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isObject } from "../../../../core/json.ts";
import { type Logger, logToStderr } from "../../../../core/log.ts";
import { ensure } from "../../../../core/options.ts";
import { noop } from "../../../../core/promises.ts";
import type { Toolset } from "../../../../engine/definitions.ts";
import { type McpOptions, type McpServer, type MountOptions, mcp as mountServer, type StdioServer } from "../mcp.ts";
import { type Access, offers } from "./access.ts";
import { withApprovals } from "./approvals.ts";
import { CLIENTS } from "./clients.ts";
import { follow } from "./followed.ts";
import { withoutLoop } from "./loops.ts";
import { type ReadOptions, readConfig, type Server } from "./read-config.ts";
import { readSource } from "./source.ts";

/** Options of `mcp` for every server of a config. They replace what it says, except that `only` narrows its filters. */
type Shared = Omit<MountOptions, "name" | "prefix"> & Pick<StdioServer, "stderr">;

export interface McpConfigOptions extends ReadOptions, Shared {
  /** An MCP client's config file, or what such a file holds. */
  config: string | URL | object;
  /** Gets the warnings about what the config says and Hawser does not apply. The default is standard error. */
  log?: Logger;
}

const OF_ONE_SERVER = ["name", "prefix", "command", "args", "env", "cwd", "url", "headers", "transport", "app"];

/** The servers of an MCP client's config. The list can stand in `tools` as it is. */
export function mcp(options: McpConfigOptions): Toolset[];
/** An MCP server's tools, resources and prompts. It is started or contacted when they are first needed. */
export function mcp(options: McpOptions): McpServer;
export function mcp(options: McpOptions | McpConfigOptions): Toolset | Toolset[] {
  return isObject(options) && "config" in options
    ? mountConfig(options as McpConfigOptions)
    : mountServer(options as McpOptions);
}

function mountConfig(options: McpConfigOptions): Toolset[] {
  const { config, log = logToStderr, servers: chosen, inputs, workspace, client, ...shared } = options;
  const misplaced = OF_ONE_SERVER.find((key) => key in shared);
  ensure(!misplaced, `"${misplaced}" is an option of one MCP server, and cannot go with "config"`);
  ensure(config && (typeof config === "string" || isObject(config)), '"config" must be a path or an object');
  ensure(!client || Object.hasOwn(CLIENTS, client), `"client" must be one of: ${Object.keys(CLIENTS).join(", ")}`);
  ensure(!chosen || Array.isArray(chosen), '"servers" must be a list of names');
  ensure(
    !shared.only || Array.isArray(shared.only) || typeof shared.only === "function",
    '"only" must be a list or a function',
  );

  const path = config instanceof URL ? fileURLToPath(config) : typeof config === "string" ? resolve(config) : undefined;
  const source = path ? readSource(path) : { value: config, where: () => "The MCP config" };
  const reading = { servers: chosen, inputs, workspace, client };
  const servers = readConfig(source, reading, (message) => log("warning", message));
  const missing = chosen?.find((key) => !servers.some((server) => server.key === key));
  ensure(missing === undefined, `${path ?? "The MCP config"} has no server "${missing}" that is on and can be used`);

  return servers.map((server) => {
    const started = path ? withoutLoop(server, path) : server;
    const mount = (access: Access) => mountEntry(started, access, shared);
    const { kind, name, prefix, required, open } = server.section.blame(undefined, () => mount(server.access));
    const toolset = { kind, name, prefix, required, open };
    if (!path) return toolset;
    const reread = () => readConfig(readSource(path), { ...reading, servers: [server.key] }, noop)[0];
    return { ...toolset, open: (host) => follow({ path, server, reread, mount }, host) };
  });
}

function mountEntry({ name, launch }: Server, access: Access, options: Shared): Toolset {
  const { only, timeout, stderr, required = launch.required, ...shared } = options;
  const toolset = mountServer({
    ...launch,
    ...shared,
    ...("command" in launch && { stderr }),
    name,
    required,
    timeout: typeof timeout === "number" ? timeout : { ...launch.timeout, ...timeout },
    only: (tool) => offers(access, tool) && (!only || (Array.isArray(only) ? only.includes(tool) : only(tool))),
  });
  return shared.approve === undefined ? withApprovals(toolset, access) : toolset;
}
