import type { Tool as ServerTool } from "@modelcontextprotocol/client";
import type { Effect } from "../../../core/context.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import type { Logger } from "../../../core/log.ts";
import type { OpenToolset, Tool } from "../../../engine/definitions.ts";
import { callServerTool } from "./call.ts";
import { Connection } from "./connection.ts";
import { NotSentError, SessionExpiredError } from "./errors.ts";
import type { McpOptions, Timeouts } from "./mcp.ts";

/** A server as a set of tools, over one connection that is replaced when it ends. */
export class Mount implements OpenToolset {
  readonly timeouts: Timeouts;
  readonly #options: McpOptions & { prefix: string };
  readonly #log: Logger;
  #connection: Connection | undefined;
  #mapped: { from: ServerTool[]; tools: Tool[] } | undefined;
  #closed = false;

  constructor(options: McpOptions & { prefix: string }, timeouts: Timeouts, log: Logger) {
    this.timeouts = timeouts;
    this.#options = options;
    this.#log = log;
  }

  async tools(): Promise<Tool[]> {
    const from = await this.use((connection) =>
      connection.tools().catch((cause) => {
        throw cause instanceof SessionExpiredError ? cause : new Error(connection.describe(cause), { cause });
      }),
    );
    if (this.#mapped?.from !== from) this.#mapped = { from, tools: this.#map(from) };
    return this.#mapped.tools;
  }

  /** Runs `request` on a live connection, and once more on a new one if its session had expired. */
  async use<T>(request: (connection: Connection) => Promise<T>): Promise<T> {
    for (let first = true; ; first = false) {
      const connection = this.#connect();
      await connection.ready;
      try {
        return await request(connection);
      } catch (error) {
        if (!(error instanceof SessionExpiredError)) throw error;
        connection.closed = true;
        if (!first) throw new NotSentError(connection.describe(error), { cause: error });
      }
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection?.close();
  }

  #connect(): Connection {
    if (this.#closed) throw new NotSentError(`MCP server "${this.#options.name}" is closed`);
    if (!this.#connection || this.#connection.closed) {
      this.#connection = new Connection(this.#options, this.timeouts.start, this.#log);
    }
    return this.#connection;
  }

  #map(listed: ServerTool[]): Tool[] {
    const { name: server, prefix, only, effect: override } = this.#options;
    const needsApproval = this.#approvalRule(listed);
    const offered = listed.filter(({ name }) => !only || (Array.isArray(only) ? only.includes(name) : only(name)));
    return offered.map((definition) => {
      const { name, description = "", inputSchema } = definition;
      const set = typeof override === "string" ? override : override && Object.hasOwn(override, name) && override[name];
      const effect = set || effectOf(definition);
      return {
        kind: "tool",
        name: prefix + name,
        description,
        inputSchema: inputSchema as JsonObject,
        effect,
        // The server is the judge of its own schema.
        check: (value) => (isObject(value) ? { value } : { problem: `"${server}" takes an object` }),
        needsApproval: (args, _, byModel) => needsApproval(definition, args as JsonObject, byModel),
        invoke: (step, args) => callServerTool({ mount: this, step, definition, effect, args: args as JsonObject }),
      };
    });
  }

  #approvalRule(
    listed: ServerTool[],
  ): (tool: ServerTool, args: JsonObject, byModel: boolean) => boolean | Promise<boolean> {
    const { name: server, approve } = this.#options;
    if (approve === undefined) return (tool, _, byModel) => byModel && !isHarmless(tool);
    if (typeof approve === "boolean") return () => approve;
    if (typeof approve === "function") return ({ name }, args) => approve(name, args);
    // A misspelt name would leave the tool that was meant unguarded.
    const unknown = approve.find((name) => !listed.some((tool) => tool.name === name));
    if (unknown !== undefined) {
      const problem = `"approve" names "${unknown}", which MCP server "${server}" does not have`;
      this.#log("warning", `${problem}. Until it does, all its tools that are not read-only need approval.`);
    }
    return ({ name, annotations }) => approve.includes(name) || (unknown !== undefined && !annotations?.readOnlyHint);
  }
}

function effectOf({ annotations }: ServerTool): Effect {
  return annotations?.readOnlyHint ? "read" : annotations?.idempotentHint ? "idempotent" : "write";
}

/** MCP takes a tool with no hints to be destructive. */
function isHarmless({ annotations }: ServerTool): boolean {
  return annotations?.readOnlyHint === true || annotations?.destructiveHint === false;
}
