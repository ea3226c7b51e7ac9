import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, parse, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { standIn } from "../agents/stand-in.ts";
import { HawserError } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import { traceOf } from "../core/log.ts";
import { ensure } from "../core/options.ts";
import type { Agent } from "../engine/definitions.ts";
import type { Program } from "../engine/program.ts";
import { a2a } from "../protocols/a2a/client/a2a.ts";
import { isConfig } from "../protocols/mcp/client/config/entries.ts";
import { mcp } from "../protocols/mcp/client/config/mcp.ts";
import type { ReadOptions } from "../protocols/mcp/client/config/read-config.ts";
import { readSource } from "../protocols/mcp/client/config/source.ts";
import { type App, app, toApp } from "../runtime/app.ts";
import { openEngine } from "../runtime/open-engine.ts";
import { cacheFor } from "./project.ts";

export function isUrl(target: string): boolean {
  return /^https?:\/\//i.test(target);
}

/** The app that a file exports, one that stands in for an A2A agent, or a gateway to the servers of an MCP config. */
export async function loadApp(target: string, token?: string, reading: ReadOptions = {}): Promise<App> {
  const path = resolve(target);
  ensure(isUrl(target) || existsSync(path), `There is no file ${path}`);
  const data = !isUrl(target) && /\.(jsonc?|toml)$/i.test(path) ? readSource(path).value : undefined;
  if (isConfig(data)) {
    // Gateways to different servers of one file share a store, and must not take up each other's tasks.
    const name = [parse(path).name.replace(/^\./, ""), ...(reading.servers?.toSorted() ?? [])].join("-");
    const tools = mcp({ config: path, ...reading });
    ensure(tools.length > 0, `${target} has no MCP server that is on and can be used`);
    return withHome(app({ name, tools }), dirname(path));
  }
  const forConfig = Object.values(reading).some((value) => value !== undefined);
  ensure(!forConfig, `--server, --workspace and --client are for an MCP config, which ${target} is not`);
  if (isUrl(target)) return withHome(await standInFor(target, token), undefined);
  if (/\.ya?ml$/i.test(path)) return withHome((await import("./yaml/build.ts")).yamlApp(path), dirname(path));
  if (data === undefined) return withHome(await exportOf(target, path), dirname(path));
  ensure(
    isCard(data),
    `${target} is neither an MCP config, with "mcpServers", "servers", "context_servers" or "mcp_servers", nor an A2A agent card`,
  );
  return withHome(await standInFor(data, token), dirname(path));
}

/** The agent card that a file holds, if it holds one, with the headers to send that agent. */
export function cardIn(path: string): { card: object; headers: Record<string, string> } | undefined {
  const card = /\.jsonc?$/i.test(path) && existsSync(path) ? readSource(resolve(path)).value : undefined;
  return isCard(card) && !isConfig(card) ? { card, headers: bearer(process.env.HAWSER_TOKEN) } : undefined;
}

export function bearer(token: string | undefined): Record<string, string> {
  return token ? { authorization: `Bearer ${token}` } : {};
}

function isCard(data: unknown): data is object {
  return isObject(data) && "name" in data && ("supportedInterfaces" in data || "url" in data);
}

async function exportOf(target: string, path: string): Promise<App | Agent> {
  ensure(
    /\.[cm]?[jt]s$/.test(path),
    `${target} must be a .ts, .js, .yaml, .json, .jsonc or .toml file, or the URL of an A2A agent`,
  );
  const { createJiti } = await import("jiti");
  // The file gets this copy of the package, wherever it is, as two copies would not know each other's contexts.
  const { exports } = createRequire(import.meta.url)("hawser/package.json") as { exports: object };
  const entries = Object.keys(exports).map((path) => path.replace(".", "hawser"));
  const alias = Object.fromEntries(entries.map((entry) => [entry, fileURLToPath(import.meta.resolve(entry))]));
  const exported = await createJiti(path, { alias, fsCache: cacheFor(path) })
    .import<App | Agent | undefined>(path, { default: true })
    .catch((cause) => {
      const why =
        cause instanceof HawserError ? cause.message : traceOf(cause).replace(/\n +at .*(node_modules|node:).*/g, "");
      throw new HawserError("invalid", `${target} could not be loaded: ${why}`, { cause });
    });
  ensure(
    exported?.kind === "app" || exported?.kind === "agent",
    `${target} must have an app() or an agent() as its default export`,
  );
  return exported;
}

/** The app's lists may change, so it is extended and not copied. */
function withHome(target: App | Agent, home: string | undefined): App {
  return Object.create(toApp(target), { home: { value: home } });
}

async function standInFor(source: string | object, token: string | undefined): Promise<Agent> {
  const remote = a2a(source, { headers: bearer(token) });
  const looking = await openEngine(app({ name: "card" }), { store: ":memory:", lookOnly: true });
  const card = (looking.program as Program).reach(remote, { user: undefined });
  const { name, description } = await card.finally(() => looking.close());
  return standIn(remote, name.replace(/^-/, "_"), description);
}
