import type { Readable } from "node:stream";

/**
 * Reads newline-delimited text. `node:readline` will not do: it has no limit, and it also breaks lines at U+2028,
 * which JSON leaves unescaped. A line past the limit is dropped, and reported once.
 */
export function readLines(
  input: Readable,
  limit: number,
  onLine: (line: string) => void,
  onOverflow: () => void,
): void {
  let held = "";
  let dropping = false;
  input.setEncoding("utf8").on("data", (chunk: string) => {
    const pieces = chunk.split("\n");
    for (const [index, piece] of pieces.entries()) {
      if (!dropping) held += piece;
      if (held.length > limit) {
        [held, dropping] = ["", true];
        onOverflow();
      }
      if (index === pieces.length - 1) break;
      const line = held;
      [held, dropping] = ["", false];
      if (line.trim() !== "") onLine(line);
    }
  });
  input.on("end", () => held.trim() !== "" && onLine(held));
}
