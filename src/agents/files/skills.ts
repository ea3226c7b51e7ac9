import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, extname, join, relative, resolve, sep } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { type Logger, logToStderr } from "../../core/log.ts";
import { checkOptions, ensure } from "../../core/options.ts";
import { file, type Part } from "../../core/parts.ts";
import type { Tool } from "../../engine/definitions.ts";
import { tool } from "../tool.ts";
import { isWithin, readBytes, readText, realFolder } from "./read.ts";
import { readSkillFile } from "./skill-file.ts";

export interface SkillsOptions {
  /** Gets a warning for each skill that is left out. The default is standard error. */
  log?: Logger;
}

interface Skill {
  description: string;
  folder: string;
  path: string;
}

/** A summary of a long conversation does not keep a skill's instructions word for word. */
const RELOAD = "Load it again if you have only a summary of it.";
const DEEPEST = 4;
const MOST_LISTED = 100;
const MEDIA_TYPES: Record<string, string> = {
  ".gif": "image/gif",
  ".jpeg": "image/jpeg",
  ".jpg": "image/jpeg",
  ".pdf": "application/pdf",
  ".png": "image/png",
  ".webp": "image/webp",
};

/**
 * The tools `load_skill` and `read_skill_file`, for the Agent Skills in or beneath these folders. Names and
 * descriptions are read now, and the rest when a model asks for it.
 */
export function skills(folders: string | URL | readonly (string | URL)[], options: SkillsOptions = {}): Tool[] {
  checkOptions("skills()", options, ["log"]);
  const { log = logToStderr } = options;
  const found = discover([folders].flat(), (message) => log("warning", message));
  if (found.size === 0) return [];
  const catalogue = [...found].map(([name, { description }]) => `- ${name}: ${description}`).join("\n");
  const name = { type: "string", enum: [...found.keys()] } as const;
  return [
    tool({
      name: "load_skill",
      description: "Gives a skill's instructions, and the names of its files.",
      instruction: `When a task matches one of these skills, call load_skill first, and follow what it gives. ${RELOAD}\n${catalogue}`,
      input: { type: "object", properties: { name }, required: ["name"] },
      effect: "read",
      run: (args) => load(found.get(args.name) as Skill),
    }),
    tool({
      name: "read_skill_file",
      description: "Reads one of a skill's files, by its path within the skill.",
      input: { type: "object", properties: { name, path: { type: "string" } }, required: ["name", "path"] },
      effect: "read",
      run: (args) => read(found.get(args.name) as Skill, args.path),
    }),
  ];
}

function discover(folders: (string | URL)[], warn: (message: string) => void): Map<string, Skill> {
  const found = new Map<string, Skill>();
  const seen = new Set<string>();

  function add(folder: string, path: string): void {
    const { name, description, hidden } = readSkillFile(path);
    const earlier = found.get(name);
    ensure(!earlier, `${path}: its name, "${name}", is taken by ${earlier?.path}`);
    if (!hidden) found.set(name, { description, folder, path });
  }

  /** Says whether there is a skill there, good or bad. Installers link skills into place, so links are followed. */
  function visit(place: string, depth: number): boolean {
    try {
      if (!statSync(place).isDirectory()) return false;
      const folder = realpathSync(place);
      if (seen.has(folder)) return false;
      seen.add(folder);
      const names = visibleIn(folder).map(({ name }) => name);
      const own = names.find((name) => name.toLowerCase() === "skill.md");
      if (!own) return depth < DEEPEST && names.filter((name) => visit(join(folder, name), depth + 1)).length > 0;
      add(folder, join(folder, own));
    } catch (error) {
      warn(`A skill is left out. ${messageOf(error)}`);
    }
    return true;
  }

  for (const folder of folders.map((one) => realFolder("skills()", one))) {
    if (!seen.has(folder) && !visit(folder, 0)) warn(`There is no SKILL.md in or beneath ${folder}`);
  }
  return found;
}

function isPrivate(name: string): boolean {
  return name.startsWith(".") || name === "node_modules";
}

function visibleIn(folder: string) {
  const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !isPrivate(name));
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

function filesIn(folder: string, depth = 0): string[] {
  return visibleIn(folder).flatMap((entry) => {
    if (!entry.isDirectory()) return [entry.name];
    return depth < DEEPEST ? filesIn(join(folder, entry.name), depth + 1).map((rest) => `${entry.name}/${rest}`) : [];
  });
}

function load({ folder, path }: Skill): string {
  const { body } = readSkillFile(path);
  const files = filesIn(folder).filter((name) => name !== basename(path));
  if (files.length === 0) return body;
  const more = files.length > MOST_LISTED ? [`and ${files.length - MOST_LISTED} more`] : [];
  const list = [...files.slice(0, MOST_LISTED), ...more].map((name) => `- ${name}`).join("\n");
  return `${body}\n\nThis skill's folder is ${folder}. With read_skill_file you can read:\n${list}`;
}

/** A model chose the path, so whatever is outside the skill or hidden in it does not exist, also through a link. */
function read({ folder }: Skill, path: string): string | Part {
  const given = resolve(folder, path.replaceAll("\\", "/"));
  const real = existsSync(given) && realpathSync(given);
  const allowed = real && isWithin(folder, real) && !relative(folder, real).split(sep).some(isPrivate);
  const shown = `${JSON.stringify(path)} in this skill`;
  ensure(allowed, `There is no file ${shown}`);
  const content = readBytes(real, shown);
  const mediaType = MEDIA_TYPES[extname(real).toLowerCase()];
  if (!mediaType && isUtf8(content)) return readText(real, shown);
  return file({ name: basename(real), mediaType: mediaType ?? "application/octet-stream", content });
}
