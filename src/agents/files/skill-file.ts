import { createRequire } from "node:module";
import { basename, dirname } from "node:path";
import { isObject } from "../../core/json.ts";
import { ensure } from "../../core/options.ts";
import { readText, withPlainSpaces } from "./read.ts";

interface SkillFile {
  name: string;
  description: string;
  /** Its author keeps it from models. */
  hidden: boolean;
  body: string;
}

const FRONT_MATTER = /^(\s*---[ \t]*\n(?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;
const PLAIN_FIELD = /^([\w-]+):[ \t]+([^\s"'|>].*)$/gm;
const LONGEST_DESCRIPTION = 1024;

// `skills()` is synchronous, and few apps need this parser.
const require = createRequire(import.meta.url);

/** As lenient as the Agent Skills guide asks clients to be: a name need not follow the rules, or be there at all. */
export function readSkillFile(path: string): SkillFile {
  const text = readText(path);
  const [whole, front] = FRONT_MATTER.exec(text) ?? [];
  ensure(whole && front, `${path}:1: it must begin with its name and description, between two lines of "---"`);
  const fields = parseFields(path, withPlainSpaces(front));
  const oneLine = (value: unknown) => (typeof value === "string" ? value.replace(/\s+/g, " ").trim() : "");
  const description = oneLine(fields.description).slice(0, LONGEST_DESCRIPTION).toWellFormed();
  ensure(description, `${path}:1: it needs a "description", by which a model knows when to use it`);
  return {
    name: oneLine(fields.name) || basename(dirname(path)),
    description,
    hidden: /^(true|yes)$/i.test(oneLine(fields["disable-model-invocation"])),
    body: text.slice(whole.length).trim(),
  };
}

function parseFields(path: string, front: string): Record<string, unknown> {
  const yaml: typeof import("yaml") = require("yaml");
  const lineCounter = new yaml.LineCounter();
  const options = { schema: "failsafe", prettyErrors: false, logLevel: "error" } as const;
  let document = yaml.parseDocument(front, { ...options, lineCounter });
  const [error] = document.errors;
  if (error) {
    // Other clients accept `description: Use when: …`, so many published skills have such lines.
    document = yaml.parseDocument(front.replace(PLAIN_FIELD, "$1: >-\n $2"), options);
    ensure(document.errors.length === 0, `${path}:${lineCounter.linePos(error.pos[0]).line}: ${error.message}`);
  }
  const fields: unknown = document.toJS();
  return isObject(fields) ? fields : {};
}
