// Runs the stdio server in argv[3…], and appends each line that passes either way to the file in argv[2].
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [log, command, ...args] = process.argv.slice(2);
const server = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });

function pass(from, input, output) {
  return createInterface({ input }).on("line", (line) => {
    appendFileSync(log, `${JSON.stringify({ from, json: line })}\n`);
    output.write(`${line}\n`);
  });
}

pass("client", process.stdin, server.stdin).on("close", () => server.stdin.end());
pass("server", server.stdout, process.stdout);
server.on("close", (code) => process.exit(code ?? 1));
process.on("SIGTERM", () => server.kill());
