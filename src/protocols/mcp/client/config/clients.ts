import { homedir } from "node:os";
import { basename, dirname, sep } from "node:path";
import type { Section } from "./section.ts";

/** Where clients give the same text different meanings. */
export interface Dialect {
  /** Which of `${V}` and `$V` are variables. */
  variables: "none" | "braced" | "all";
  /** The milliseconds in one unit of `timeout`, if that is known. */
  unit?: number;
  defaultTimeout?: number;
}

export const CLIENTS = {
  "claude-code": { variables: "braced", unit: 1 },
  "claude-desktop": { variables: "none" },
  cline: { variables: "braced", unit: 1000 },
  codex: { variables: "none" },
  cursor: { variables: "braced" },
  gemini: { variables: "all", unit: 1, defaultTimeout: 600_000 },
  vscode: { variables: "braced" },
  windsurf: { variables: "braced" },
  zed: { variables: "none" },
} satisfies Record<string, Dialect>;

export type Client = keyof typeof CLIENTS;

const BY_PATH: [RegExp, Client][] = [
  [/\/claude_desktop_config\.json$/, "claude-desktop"],
  [/\/\.(mcp|claude)\.json$/, "claude-code"],
  [/mcp_settings\.json$|\/\.roo\/[^/]*$/, "cline"],
  [/\/\.cursor\/[^/]*$/, "cursor"],
  [/\/mcp_config\.json$/, "windsurf"],
  [/\/settings\.json$/, "gemini"],
];

const BY_FIELD: [string[], Client][] = [
  [["httpUrl", "includeTools", "excludeTools", "trust"], "gemini"],
  [["autoApprove", "alwaysAllow", "transportType"], "cline"],
];

/** Which client wrote a file that has `mcpServers`, the key that most of them share. */
export function clientOf(path: string | undefined, entries: Section[]): Client | undefined {
  const has = (field: string) => entries.some((entry) => entry.peek(field) !== undefined);
  return (
    BY_PATH.find(([pattern]) => pattern.test(path?.replaceAll(sep, "/") ?? ""))?.[1] ??
    BY_FIELD.find(([fields]) => fields.some(has))?.[1] ??
    (entries.some((entry) => entry.peek("type") === "streamableHttp") ? "cline" : undefined)
  );
}

/** The project that a file belongs to. A user's own settings belong to none: taking the home folder would expose it. */
export function workspaceOf(path: string): string | undefined {
  const folder = dirname(path);
  const isUsers =
    /^(claude_desktop_config|mcp_config|(cline_)?mcp_settings)\.json$/.test(basename(path)) ||
    /^(User|zed)$/.test(basename(folder));
  const workspace = /^\.(vscode|cursor|gemini|zed|codex|roo)$/.test(basename(folder)) ? dirname(folder) : folder;
  return isUsers || workspace === homedir() ? undefined : workspace;
}
