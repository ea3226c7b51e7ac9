import { compare } from "./harness/compare.ts";
import { parseFlags } from "./harness/flags.ts";
import { heading, table } from "./harness/report.ts";
import { sendMessage } from "./rows/a2a-send.ts";
import { mcpHttp, mcpStdio } from "./rows/mcp-call.ts";

const ROWS = [mcpHttp, mcpStdio, sendMessage(32), sendMessage(1)];

// Exiting, unlike dying of the signal, removes the servers' folders.
process.on("SIGINT", () => process.exit(130));

const { rows, settings } = parseFlags(process.argv.slice(2), ROWS);
const comparisons = [];
for (const row of rows) {
  console.error(`Running ${row.id}`);
  comparisons.push(await compare(row, settings));
}
console.log(`\n${heading(settings)}\n\n${table(comparisons)}`);
