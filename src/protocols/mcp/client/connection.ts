import { Client, type Tool as ServerTool } from "@modelcontextprotocol/client";
import { causesOf, messageOf } from "../../../core/errors.ts";
import type { Logger } from "../../../core/log.ts";
import { noop } from "../../../core/promises.ts";
import { VERSION } from "../../../core/version.ts";
import { NotSentError } from "./errors.ts";
import type { McpOptions } from "./mcp.ts";
import { StdioTransport } from "./stdio-transport.ts";

/** How long an older stdio server may ignore `server/discover` before it is sent `initialize`. */
const PROBE_MS = 3000;
/** How long a list of tools is used, unless the server says sooner that it has changed. */
const LIST_MS = 60_000;

/** One connection to a server, from negotiation to its end. It is never reopened. */
export class Connection {
  closed = false;
  readonly ready: Promise<void>;
  readonly #options: McpOptions;
  readonly #startMs: number;
  readonly #log: Logger;
  #client!: Client;
  #transport: { close(): Promise<void>; ended?: string } | undefined;
  #list: { tools: Promise<ServerTool[]>; until: number } | undefined;

  constructor(options: McpOptions, startMs: number, log: Logger) {
    this.#options = options;
    this.#startMs = startMs;
    this.#log = log;
    this.ready = this.#open();
  }

  get client(): Client {
    return this.#client;
  }

  /** The same array until the list may have changed. */
  tools(): Promise<ServerTool[]> {
    if (!this.#list || Date.now() > this.#list.until) {
      const listing = this.#client.listTools(undefined, { timeout: this.#startMs, cacheMode: "refresh" });
      const tools = listing.then(({ tools }) => tools);
      this.#list = { tools, until: Date.now() + LIST_MS };
      tools.catch(() => {
        this.#list = undefined;
      });
    }
    return this.#list.tools;
  }

  /** What went wrong, as a sentence that names the server. */
  describe(error: unknown): string {
    const told = causesOf(error).find((cause) => cause instanceof NotSentError)?.message;
    return `MCP server "${this.#options.name}" ${this.#transport?.ended ?? told ?? `failed: ${messageOf(error)}`}`;
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.#transport?.close();
  }

  async #open(): Promise<void> {
    const signal = AbortSignal.timeout(this.#startMs);
    const giveUp = () => void this.close();
    signal.addEventListener("abort", giveUp);
    try {
      await this.#connect(true).catch((error) => {
        // Some older servers exit on a request that they do not know.
        if (this.closed || !this.#transport?.ended?.startsWith("exited")) throw error;
        return this.#connect(false);
      });
      if (this.closed) throw new Error("it was closed while starting");
      this.#client.onclose = () => {
        this.closed = true;
      };
    } catch (cause) {
      const late = `MCP server "${this.#options.name}" did not start within ${this.#startMs} ms`;
      const message = signal.aborted ? late : this.describe(cause);
      await this.close().catch(noop);
      throw new NotSentError(message, { cause });
    } finally {
      signal.removeEventListener("abort", giveUp);
    }
  }

  async #connect(negotiate: boolean): Promise<void> {
    const options = this.#options;
    const onStray = (line: string) => this.#log("info", `MCP server "${options.name}" printed: ${line}`);
    const transport =
      "url" in options
        ? new (await import("./http-transport.ts")).HttpTransport(options)
        : new StdioTransport(options, onStray);
    if (this.closed) return;
    this.#transport = transport;
    const probe = "url" in options ? {} : { timeoutMs: Math.min(PROBE_MS, this.#startMs / 2) };
    const versionNegotiation = negotiate ? { mode: "auto" as const, probe } : undefined;
    this.#client = new Client({ name: "hawser", version: VERSION }, { versionNegotiation });
    this.#client.setNotificationHandler("notifications/tools/list_changed", () => {
      this.#list = undefined;
    });
    await this.#client.connect(transport, { timeout: 2 ** 31 - 1 });
  }
}
