import { fileURLToPath } from "node:url";

/** A path relative to bench/, as seen from the compiled harness in bench/dist/harness/. */
export function inBench(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}
