import { isObject } from "../../../../core/json.ts";
import { type Client, clientOf, settingsBeside } from "./clients.ts";
import { Section } from "./section.ts";
import { readSource } from "./source.ts";

export interface Entry {
  name: string;
  section: Section;
  client: Client | undefined;
  enabled: boolean;
}

const SERVER_KEYS = ["mcpServers", "servers", "context_servers", "mcp_servers"];

/** Whether a parsed file has a place for MCP servers. */
export function isConfig(value: unknown): boolean {
  return isObject(value) && [...SERVER_KEYS, "mcp", "projects"].some((key) => isObject(value[key]));
}

/** Every server in a config, wherever its client keeps them. `project` picks among Claude Code's projects. */
export function entriesOf(root: Section, path: string | undefined, project: string): Entry[] {
  const settings = root.section("mcp");
  const local = root.section("projects").section(project);
  const groups: [Section, Client?][] = [
    [root.section("mcpServers")],
    [root.section("servers"), "vscode"],
    [settings.section("servers"), "vscode"],
    [root.section("context_servers"), "zed"],
    [root.section("mcp_servers"), "codex"],
    [local.section("mcpServers"), "claude-code"],
  ];
  const allowed = settings.list("allowed") ?? root.list("allowMCPServers");
  const beside = path?.endsWith(".mcp.json") ? settingsBeside(path) : [];
  const excluded = [
    settings.list("excluded"),
    root.list("excludeMCPServers"),
    local.list("disabledMcpServers"),
    ...beside.map((other) => new Section(readSource(other)).list("disabledMcpjsonServers")),
  ].flat();

  const entries = new Map<string, Entry>();
  for (const [group, known] of groups) {
    // Cline's command line keeps how to reach a server in an object of its own.
    const sections = new Map(group.keys().map((name) => [name, group.section(name, name).hoisting("transport")]));
    const client = known ?? (allowed || settings.peek("excluded") ? "gemini" : clientOf(path, [...sections.values()]));
    for (const [name, section] of sections) {
      const isOff = section.boolean("disabled") === true || section.boolean("enabled") === false;
      const enabled = !isOff && (allowed?.includes(name) ?? true) && !excluded.includes(name);
      // A project's own entry replaces the user's. Any other pair is a mistake.
      if (entries.has(name) && known !== "claude-code") section.fail("the config has two servers of this name");
      entries.set(name, { name, section, client, enabled });
    }
  }
  return [...entries.values()];
}

/** The defaults of VS Code's `inputs`, by id. */
export function inputDefaults(root: Section): Record<string, string> {
  const inputs = [root.peek("inputs"), root.section("mcp").peek("inputs")].flat().filter(isObject);
  return Object.fromEntries(
    inputs.filter((input) => input.default !== undefined).map((input) => [input.id, input.default]),
  );
}
