import type { Section } from "./section.ts";

/** When a model's call needs approval: by the usual rule, always, never, or unless it only reads. These are Codex's words. */
const MODES = ["auto", "prompt", "approve", "writes"] as const;
type Mode = (typeof MODES)[number];

/** What an entry says about its server's tools, by the server's own names for them. */
export interface Access {
  /** A tool must be in every one of these lists. */
  included: string[][];
  excluded: string[];
  mode: Mode;
  modes: Map<string, Mode>;
}

export function accessOf(entry: Section): Access {
  const lists = (...keys: string[]) => keys.map((key) => entry.list(key)).filter((list) => list !== undefined);
  const toolsIsList = Array.isArray(entry.peek("tools"));
  // Gemini CLI also takes a name with its parameters after it.
  const named = lists("includeTools").map((list) => list.map((tool) => tool.replace(/\(.*/s, "")));
  const included = [...named, ...lists("enabled_tools", ...(toolsIsList ? ["tools"] : []))];
  const excluded = lists("excludeTools", "disabledTools", "disabled_tools").flat();
  const approved = lists("autoApprove", "alwaysAllow").flat();
  const modes = new Map<string, Mode>(approved.map((tool) => [tool, "approve"]));
  const tools = toolsIsList ? undefined : entry.section("tools");
  for (const name of tools?.keys() ?? []) {
    const tool = (tools as Section).section(name);
    const mode = modeOf(tool, "approval_mode");
    if (mode) modes.set(name, mode);
    if (tool.boolean("enabled") === false) excluded.push(name);
    for (const key of tool.unread()) tool.fail(`"${key}" of tool "${name}" cannot be applied`, key);
  }
  const trusted = entry.boolean("trust") || approved.includes("*");
  return {
    included,
    excluded,
    modes,
    mode: modeOf(entry, "default_tools_approval_mode") ?? (trusted ? "approve" : "auto"),
  };
}

export function offers({ included, excluded }: Access, tool: string): boolean {
  const isIn = (list: string[]) => list.includes(tool) || list.includes("*");
  return included.every(isIn) && !isIn(excluded);
}

function modeOf(section: Section, key: string): Mode | undefined {
  const mode = section.string(key);
  if (mode === undefined) return undefined;
  return MODES.find((known) => known === mode) ?? section.fail(`"${key}" must be one of: ${MODES.join(", ")}`, key);
}
