import type { ChildProcess, ChildProcessWithoutNullStreams } from "node:child_process";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import spawn from "cross-spawn";
import { isObject } from "../../../core/json.ts";
import { atMost, deferred, noop } from "../../../core/promises.ts";
import { parseLine, readLines } from "../lines.ts";
import { NotSentError } from "./errors.ts";
import type { StdioServer } from "./mcp.ts";

const MAX_MESSAGE = 256 * 2 ** 20;
const STDERR_KEPT = 2000;
/** How long a server has to go after its input closes, and again after SIGTERM. */
const EXIT_MS = 1000;

const running = new Set<ChildProcess>();

/** A server leads its own process group, so that a wrapper such as npx cannot leave the real one behind. */
function signalTree(child: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (process.platform === "win32") child.kill(signal);
    else if (child.pid) process.kill(-child.pid, signal);
  } catch {
    // The group is gone.
  }
}

process.on("exit", () => {
  for (const child of running) signalTree(child, "SIGTERM");
});

export class StdioTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why the server is gone, in words that follow its name. */
  ended: string | undefined;
  readonly #server: StdioServer;
  readonly #onStray: (line: string) => void;
  readonly #closed = deferred();
  #child: ChildProcessWithoutNullStreams | undefined;
  #stderr = "";

  constructor(server: StdioServer, onStray: (line: string) => void) {
    this.#server = server;
    this.#onStray = onStray;
  }

  // The SDK knows a stdio transport by these two members.
  get pid(): number | undefined {
    return this.#child?.pid;
  }

  get stderr(): string {
    return this.#stderr.trim();
  }

  async start(): Promise<void> {
    const { command, args = [], env, cwd } = this.#server;
    const options = { env: { ...getDefaultEnvironment(), ...env }, cwd, detached: process.platform !== "win32" };
    const child = spawn(command, args, { ...options, windowsHide: true }) as ChildProcessWithoutNullStreams;
    this.#child = child;
    running.add(child);
    child.stdin.on("error", noop);
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_KEPT);
    });
    readLines(child.stdout, MAX_MESSAGE, this.#receive, () => {
      this.ended ??= `sent a message of more than ${MAX_MESSAGE} characters`;
      signalTree(child, "SIGKILL");
    });
    child.on("error", ({ code, message }: NodeJS.ErrnoException) => {
      const missing = `the command "${command}"${cwd ? ` or the folder ${cwd}` : ""} was not found`;
      this.ended ??= `could not start: ${code === "ENOENT" ? missing : message}`;
    });
    // What is left of the group would keep the pipes open.
    child.on("exit", () => signalTree(child, "SIGTERM"));
    child.on("close", (code, signal) => {
      running.delete(child);
      const how = signal ? `was ended by ${signal}` : `exited with code ${code}`;
      this.ended ??= this.stderr ? `${how}: ${this.stderr}` : how;
      this.#closed.resolve();
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.ended !== undefined || !this.#child) throw new NotSentError(this.ended);
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    const child = this.#child;
    if (!child || !running.has(child)) return;
    child.stdin.end();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await atMost(EXIT_MS, this.#closed.promise);
      if (running.has(child)) signalTree(child, signal);
    }
    await atMost(EXIT_MS, this.#closed.promise);
  }

  readonly #receive = (line: string): void => {
    const message = parseLine(line);
    if (isObject(message) && message.jsonrpc === "2.0") this.onmessage?.(message as JSONRPCMessage);
    else this.#onStray(line.slice(0, 500));
  };
}
