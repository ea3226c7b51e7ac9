import { existsSync, readFileSync, statSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseEnv } from "node:util";

/** The folder of the nearest `package.json` above a file, or else the file's own. */
function projectOf(file: string): string {
  const found = findPackageJSON(pathToFileURL(file));
  return dirname(found && existsSync(found) ? found : resolve(file));
}

/** Where a file's compiled source may be kept. The system's temporary folder would show it to other users. */
export function cacheFor(file: string): string | false {
  const modules = join(projectOf(file), "node_modules");
  return existsSync(modules) && join(modules, ".cache", "hawser");
}

/**
 * The settings that go with a file, nearest first. The current folder's are not among them, as an editor starts a
 * server in whichever project is open, and that must not choose where keys are sent.
 */
export function envFilesOf(file: string): string[] {
  return [...new Set([dirname(resolve(file)), projectOf(file)])].map((folder) => join(folder, ".env"));
}

/** A variable that is set already keeps its value. A folder of that name is Python's. */
export function loadEnvFiles(paths: string[]): void {
  for (const path of paths) {
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory() !== false) continue;
    const settings = parseEnv(new TextDecoder().decode(readFileSync(path)));
    for (const [name, value] of Object.entries(settings)) process.env[name] ??= value;
  }
}
