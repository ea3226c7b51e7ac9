import { homedir } from "node:os";
import { basename, resolve, sep } from "node:path";
import { ensure } from "../../../../core/options.ts";
import type { Dialect } from "./clients.ts";
import { readText } from "./source.ts";

export interface Scope {
  dialect: Dialect;
  workspace: string | undefined;
  inputs: { given: Record<string, string | undefined>; defaults: Record<string, string | undefined> };
  /** Whether the text goes to a remote server. */
  remote?: boolean;
}

const VARIABLE = /\$\{([^}]*)\}|\$([A-Za-z_]\w*)/g;

/** Throws rather than leave a placeholder. `own` variables come before this process's. A value is not expanded again. */
export function expand(text: string, scope: Scope, own: Record<string, string> = {}): string {
  const { variables } = scope.dialect;
  if (variables === "none") return text;
  return text.replace(VARIABLE, (whole, braced?: string, bare?: string) =>
    bare && variables !== "all" ? whole : lookUp(braced ?? bare ?? "", scope, own),
  );
}

/** Whether text that `expand` leaves alone looks as if it was meant to be a variable. */
export function looksUnexpanded(text: string, { variables }: Dialect): boolean {
  return (
    (variables === "none" && /\$\{.+\}/.test(text)) || (variables !== "all" && /(^| )\$[A-Z_][A-Z\d_]*$/.test(text))
  );
}

export function variable(name: string, own: Record<string, string> = {}, fallback?: string): string {
  const value = [own, process.env].find((values) => Object.hasOwn(values, name))?.[name];
  const chosen = value || (fallback ?? value);
  ensure(chosen !== undefined, `the variable ${name} is not set`);
  return chosen;
}

export function pathIn({ workspace = "." }: Scope, path: string): string {
  return resolve(
    workspace,
    path.replace(/^~(?=$|[/\\])/, () => homedir()),
  );
}

function lookUp(name: string, scope: Scope, own: Record<string, string>): string {
  if (name === "userHome") return homedir();
  if (name === "pathSeparator" || name === "/") return sep;
  if (name === "workspaceFolder" || name === "workspaceFolderBasename") {
    ensure(scope.workspace, `\${${name}} needs a project, and this config is in none. Give "workspace" (--workspace).`);
    return name === "workspaceFolder" ? scope.workspace : basename(scope.workspace);
  }
  if (name.startsWith("input:")) return input(name.slice("input:".length), scope);
  if (name.startsWith("file:")) return readText(pathIn(scope, name.slice("file:".length))).trim();
  const [, key, fallback] = /^(?:env:)?([A-Za-z_][\w()]*)(?::-(.*))?$/s.exec(name) ?? [];
  ensure(key && !fallback?.includes("${"), `\${${name}} is not a kind of variable that Hawser can fill in`);
  ensure(
    !scope.remote || !scope.dialect.withheld?.includes(key),
    `${key} is never sent to a remote server by this file's client. If it is meant for this one, give it another name.`,
  );
  return variable(key, own, fallback);
}

function input(id: string, { inputs }: Scope): string {
  const name = `HAWSER_INPUT_${id.toUpperCase().replace(/\W/g, "_")}`;
  const value = inputs.given[id] ?? process.env[name] ?? inputs.defaults[id];
  ensure(typeof value === "string", `the input "${id}" has no value. Set ${name}, or give it in "inputs".`);
  return value;
}
