import { join } from "node:path";
import { inBench } from "./paths.ts";
import type { Contender } from "./row.ts";

/** `hawser serve` on a file in servers/. */
export function hawser(file: string, over: "http" | "stdio"): Contender {
  const command = [inBench("../dist/cli/main.js"), "serve", inBench(`servers/${file}.ts`)];
  const flags = over === "http" ? ["--port", "0"] : ["--stdio"];
  return { name: "Hawser", args: (folder) => [...command, ...flags, "--store", join(folder, "tasks.db")] };
}

/** A program in servers/. Its one argument is a folder for its files. */
export function peer(name: string, file: string): Contender {
  return { name, args: (folder) => [inBench(`dist/servers/${file}.js`), folder] };
}
