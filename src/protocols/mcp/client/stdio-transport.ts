import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { messageOf, NotSentError } from "../../../core/errors.ts";
import { isObject, parseJson } from "../../../core/json.ts";
import type { Logger } from "../../../core/log.ts";
import { printable } from "../../../core/printable.ts";
import { signalTree, spawnTree } from "../../../core/process-trees.ts";
import { atMost, noop } from "../../../core/promises.ts";
import type { RpcMessage } from "../../json-rpc.ts";
import { readLines } from "../lines.ts";
import type { StdioServer } from "./options.ts";
import type { Inbox, Transport } from "./transport.ts";

const MAX_MESSAGE = 256 * 2 ** 20;
const MAX_STDERR_LINE = 2 ** 20;
const STDERR_KEPT = 2000;
/** How long a server has to go after its input closes, and again after SIGTERM. */
const EXIT_MS = 1000;

export class StdioTransport implements Transport {
  readonly streams = false;
  ended: string | undefined;
  readonly #closed = Promise.withResolvers<void>();
  readonly #child: ChildProcessWithoutNullStreams;
  #running = true;
  #stderr = "";

  constructor(server: StdioServer & { name: string }, inbox: Inbox, log: Logger) {
    const { name, command, args = [], env, cwd, stderr = "ignore" } = server;
    const child = spawnTree(command, args, { env, cwd }, EXIT_MS);
    this.#child = child;
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_KEPT);
      if (stderr === "inherit") process.stderr.write(printable(text));
    });
    if (typeof stderr === "function") {
      const failed = (error: unknown) => log("warning", `"stderr" of MCP server "${name}" threw: ${messageOf(error)}`);
      readLines(child.stderr, MAX_STDERR_LINE, (line) => void (async () => stderr(line))().catch(failed), noop);
    }
    const receive = (line: string) => {
      const message = parseJson(line);
      if ([message].flat().some((one) => isObject(one) && one.jsonrpc === "2.0")) inbox.receive(message);
      else log("info", `MCP server "${name}" printed: ${line.slice(0, 500)}`);
    };
    readLines(child.stdout, MAX_MESSAGE, receive, () => {
      this.ended ??= `sent a message of more than ${MAX_MESSAGE} characters`;
      signalTree(child, "SIGKILL");
    });
    child.on("error", ({ code, message }: NodeJS.ErrnoException) => {
      const missing = `the command "${command}"${cwd ? ` or the folder ${cwd}` : ""} was not found`;
      this.ended ??= `could not start: ${code === "ENOENT" ? missing : message}`;
    });
    child.on("close", (code, signal) => {
      this.#running = false;
      this.ended ??= signal ? `was ended by ${signal}` : `exited with code ${code}`;
      this.#closed.resolve();
      inbox.ended();
    });
  }

  /** The end of its standard error, to follow a sentence about it. */
  get lastWords(): string {
    const words = this.#stderr.trim();
    return words && `: ${words}`;
  }

  async send(message: RpcMessage): Promise<void> {
    if (this.ended !== undefined) throw new NotSentError(this.ended);
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    this.#child.stdin.end();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await atMost(EXIT_MS, this.#closed.promise);
      if (this.#running) signalTree(this.#child, signal);
    }
    await atMost(EXIT_MS, this.#closed.promise);
  }
}
