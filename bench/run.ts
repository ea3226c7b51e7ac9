import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

// Everything runs as compiled JavaScript, so that no peer pays for a TypeScript loader.
const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const steps = [
  [here("../node_modules/typescript/bin/tsc"), "-p", here(".")],
  [here("dist/main.js"), ...process.argv.slice(2)],
];
for (const args of steps) {
  const { status } = spawnSync(process.execPath, args, { stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}
