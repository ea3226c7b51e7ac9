import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, sep } from "node:path";
import type { Section } from "./section.ts";

/** Where clients give the same text different meanings. */
export interface Dialect {
  /** Which of `${V}` and `$V` are variables. */
  variables: "none" | "braced" | "all";
  /** The milliseconds in one unit of `timeout`, if that is known. */
  unit?: number;
  defaultTimeout?: number;
  /** The variable that tells a stdio server its project's folder. */
  projectVariable?: string;
  /** Variables that the client never puts in a remote server's address or headers. */
  withheld?: string[];
}

export const CLIENTS = {
  "claude-code": {
    variables: "braced",
    unit: 1,
    projectVariable: "CLAUDE_PROJECT_DIR",
    withheld: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "HTTPS_PROXY", "NPM_TOKEN"],
  },
  "claude-desktop": { variables: "none" },
  cline: { variables: "braced", unit: 1000 },
  codex: { variables: "none" },
  cursor: { variables: "braced" },
  gemini: { variables: "all", unit: 1, defaultTimeout: 600_000 },
  vscode: { variables: "braced" },
  windsurf: { variables: "braced" },
  zed: { variables: "none", unit: 1000 },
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

/** The files of settings that Claude Code keeps beside one of its configs. */
export function settingsBeside(path = ""): string[] {
  const names = /\.(mcp|claude)\.json$/.test(path) ? ["settings.json", "settings.local.json"] : [];
  return names.map((name) => join(dirname(path), ".claude", name)).filter((other) => existsSync(other));
}

/** The project that a file belongs to. A user's own settings belong to none: taking the home folder would expose it. */
export function workspaceOf(path: string): string | undefined {
  const folder = dirname(path);
  const isUsers =
    /^(claude_desktop_config|mcp[_-]config|(cline_)?mcp_settings)\.json$/.test(basename(path)) ||
    /^(User|zed)$/.test(basename(folder));
  const workspace = /^\.(vscode|cursor|gemini|zed|codex|roo)$/.test(basename(folder)) ? dirname(folder) : folder;
  return isUsers || workspace === homedir() ? undefined : workspace;
}
