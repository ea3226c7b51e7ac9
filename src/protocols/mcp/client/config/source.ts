import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Node, ParseError } from "jsonc-parser";
import { HawserError, messageOf } from "../../../../core/errors.ts";

/** A parsed config, which knows where each of its values was written. */
export interface Source {
  /** Absent for a config that was given as an object. */
  path?: string;
  value: unknown;
  /** `file:line` of the value under these keys, or of the nearest one above it. */
  where(keys: readonly string[]): string;
}

// `mcp({ config })` is synchronous, and few apps need these parsers.
const require = createRequire(import.meta.url);

export function readText(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (cause) {
    throw new HawserError("invalid", `${path} cannot be read: ${messageOf(cause)}`, { cause });
  }
}

export function readSource(path: string): Source {
  return (/\.toml$/i.test(path) ? parseToml : parseJson)(path, readText(path));
}

function parseJson(path: string, text: string): Source {
  const jsonc: typeof import("jsonc-parser") = require("jsonc-parser");
  const at = (offset: number) => `${path}:${text.slice(0, offset).split(/\r\n?|\n/).length}`;
  const errors: ParseError[] = [];
  const tree = jsonc.parseTree(text, errors, { allowTrailingComma: true }) as Node;
  const [first] = errors;
  if (first) {
    const what = jsonc.printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
    throw new HawserError("invalid", `${at(first.offset)}: this is not valid JSON: ${what.toLowerCase()}`);
  }
  const where = (keys: readonly string[]): string => {
    const node = jsonc.findNodeAtLocation(tree, [...keys]);
    return node ? at(node.offset) : where(keys.slice(0, -1));
  };
  return { path, value: jsonc.getNodeValue(tree), where };
}

function parseToml(path: string, text: string): Source {
  const toml: typeof import("smol-toml") = require("smol-toml");
  try {
    return { path, value: toml.parse(text), where: (keys) => `${path}:${tomlLine(text, keys)}` };
  } catch (error) {
    if (!(error instanceof toml.TomlError)) throw error;
    // The rest of the message quotes the file, which may hold keys.
    throw new HawserError("invalid", `${path}:${error.line}: ${error.message.split("\n")[0]}`);
  }
}

/** The parser keeps no positions, so this looks for each key in turn, from the line of the one before. */
function tomlLine(text: string, keys: readonly string[]): number {
  const lines = text.split("\n");
  let found = 0;
  for (const key of keys) {
    const pattern = new RegExp(`^([^#=]*[[.]|[^#]*[{,])?\\s*["']?${RegExp.escape(key)}["']?\\s*[\\].=]`);
    const next = lines.findIndex((line, index) => index >= found && pattern.test(line));
    found = Math.max(found, next);
  }
  return found + 1;
}
