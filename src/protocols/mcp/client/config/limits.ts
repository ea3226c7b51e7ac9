import { asText, isObject } from "../../../../core/json.ts";
import { type Client, settingsBeside } from "./clients.ts";
import { ADDRESS_KEYS } from "./launch.ts";
import type { Section } from "./section.ts";
import { readText, type Source } from "./source.ts";

// What a config can say and Hawser cannot honour. None of it may pass in silence.

/** Fields that change nothing about how a server runs, or that are dealt with here. */
const IGNORED = [
  "name",
  "description",
  "source",
  "gallery",
  "version",
  "dev",
  "remote",
  "settings",
  "sandbox",
  "sandboxEnabled",
];
const RESTRICTS = /allow|deny|block|[ie][nx]clu|disab|enab|permi|approv|sandbox|read_?only|tools$/i;

/** Settings outside the servers' entries with which a client limits tools. */
const OUTER_RULES = [
  ["excludeTools"],
  ["tools", "exclude"],
  ["permissions"],
  ["agent", "profiles"],
  ["agent", "tool_permissions"],
];

/** Why a valid entry cannot be used at all. */
export function obstacleIn(entry: Section, client: Client | undefined): string | undefined {
  if (entry.boolean("sandboxEnabled") ?? entry.peek("sandbox")) return "it asks for a sandbox, and Hawser has none";
  if (entry.peek("headersHelper")) return 'Hawser does not run a "headersHelper"';
  if (client === "claude-code" && entry.peek("type") === "ws") return "Hawser does not speak MCP over WebSocket";
  if (client === "claude-code" && entry.peek("url") === "" && !entry.peek("command")) return 'its "url" is empty';
  const address = ADDRESS_KEYS.map((key) => entry.peek(key)).find(Boolean);
  if (/^(unix|pipe):/.test(asText(address))) return "Hawser does not connect to sockets or pipes";
  const isExtension = entry.peek("settings") || entry.peek("source") === "extension";
  return isExtension && !address && !entry.peek("command") ? "only its editor's extension can start it" : undefined;
}

/** Call this once all else has been read. A field that may be a restriction is an error, and any other a warning. */
export function unappliedIn(entry: Section): string[] {
  return entry
    .unread()
    .filter((key) => !IGNORED.includes(key))
    .map((key) =>
      RESTRICTS.test(key) && key !== "supports_parallel_tool_calls"
        ? entry.fail(`"${key}" may limit what the server can do, and Hawser cannot apply it`, key)
        : entry.about(`"${key}" is not applied`, key),
    );
}

export function unappliedAround({ path, value, where }: Source): string[] {
  const inFile = OUTER_RULES.filter((keys) => keys.reduce((at, key) => (isObject(at) ? at[key] : undefined), value));
  const others = settingsBeside(path).filter((other) => /mcp__|enabledMcpjsonServers/.test(readText(other)));
  return [
    ...inFile.map((keys) => `${where(keys)}: the rules in "${keys.join(".")}" are not applied`),
    ...others.map((other) => `${other}: its rules for MCP servers and tools are not applied`),
  ];
}
