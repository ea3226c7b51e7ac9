import { resolve } from "node:path";
import { digest } from "../../../../core/ids.ts";
import { type Access, accessOf } from "./access.ts";
import { CLIENTS, type Client, type Dialect, workspaceOf } from "./clients.ts";
import { entriesOf, inputDefaults, isConfig } from "./entries.ts";
import { type Launch, launchOf } from "./launch.ts";
import { obstacleIn, unappliedAround, unappliedIn } from "./limits.ts";
import { Section } from "./section.ts";
import type { Source } from "./source.ts";

export interface ReadOptions {
  /** The entries to use, by their names in the config. The others are not checked. */
  servers?: string[];
  /** The values of `${input:id}`, by id. */
  inputs?: Record<string, string | undefined>;
  /** The project's folder: `${workspaceFolder}`, and where servers start. */
  workspace?: string;
  /** Whose file it is, where its name and fields do not tell. */
  client?: Client;
}

export interface Server {
  /** Its name in the config. */
  key: string;
  /** Its name here, which is fit to begin a tool's. */
  name: string;
  launch: Launch;
  access: Access;
  section: Section;
}

/** The servers that are switched on and can be used. */
export function readConfig(source: Source, options: ReadOptions, warn: (message: string) => void): Server[] {
  const root = new Section(source);
  if (!isConfig(source.value)) root.fail('there is no "mcpServers", "servers", "context_servers" or "mcp_servers"');
  const workspace = options.workspace ? resolve(options.workspace) : source.path && workspaceOf(source.path);
  const entries = entriesOf(root, source.path, workspace ?? process.cwd());
  const keys = entries.map(({ name }) => name);
  const inputs = { given: options.inputs ?? {}, defaults: inputDefaults(root) };
  unappliedAround(source).forEach(warn);

  return entries.flatMap(({ name: key, section, client: found, enabled }) => {
    if (!enabled || options.servers?.includes(key) === false) return [];
    const client = options.client ?? found;
    const obstacle = obstacleIn(section, client);
    if (obstacle) {
      if (section.boolean("required")) section.fail(`it is required, but ${obstacle}`);
      warn(section.about(`it is left out, because ${obstacle}`));
      return [];
    }
    const dialect: Dialect = client ? { ...CLIENTS[client] } : { variables: "braced" };
    const seconds = client === "zed" && root.positive("context_server_timeout");
    if (seconds) dialect.defaultTimeout = Math.ceil(seconds * 1000);
    const launch = launchOf(section, { dialect, workspace, inputs, warn });
    const access = accessOf(section);
    unappliedIn(section).forEach(warn);
    return { key, name: nameFor(key, keys), launch, access, section };
  });
}

/** The same key always gives the same name, unless another key would give it too. */
function nameFor(key: string, all: string[]): string {
  const slug = slugOf(key);
  const isClear = slug !== "" && (slug === key || all.every((other) => other === key || slugOf(other) !== slug));
  return isClear ? slug : `${slug || "server"}_${digest(key).slice(0, 6)}`;
}

function slugOf(key: string): string {
  const plain = key.normalize("NFKD").replace(/\p{M}/gu, "");
  return plain
    .replace(/^\W+|[^\w.-]+$/g, "")
    .replace(/[^\w.-]+/g, "_")
    .slice(0, 64);
}
