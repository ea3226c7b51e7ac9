import type { Effect } from "../../../core/context.ts";
import { messageOf } from "../../../core/errors.ts";
import type { Logger } from "../../../core/log.ts";
import type { Agent, Served, Tool, Toolset } from "../../../engine/definitions.ts";
import type { Program } from "../../../engine/program.ts";
import { INTERNAL_ERROR, RpcError } from "../../json-rpc.ts";

const ANNOTATIONS: Record<Effect, object> = {
  read: { readOnlyHint: true },
  idempotent: { readOnlyHint: false, idempotentHint: true },
  write: { readOnlyHint: false, idempotentHint: false },
};

const AGENT_INPUT = {
  type: "object",
  properties: {
    message: { type: "string", description: "What to ask the agent" },
    context: { type: "string", description: "A name of your choice. Calls with the same one form a conversation." },
  },
  required: ["message"],
};

/** The tools that an endpoint offers: its own, its agents, and those of the servers that it fronts. */
export class Catalogue {
  readonly #program: Program;
  readonly #log: Logger;
  readonly #own: Map<string, Tool | Agent>;
  readonly #toolsets: Toolset[];
  #ownJson: string | undefined;

  constructor(program: Program, { agents, tools }: Served, log: Logger) {
    this.#log = log;
    this.#program = program;
    const own = [...agents, ...tools.filter((tool) => tool.kind === "tool")];
    this.#own = new Map(own.map((entry) => [entry.name, entry]));
    this.#toolsets = tools.filter((tool) => tool.kind === "toolset");
  }

  find(name: string): Tool | Agent | Promise<Tool | undefined> {
    return this.#own.get(name) ?? this.#findFronted(name);
  }

  /** The list, as a JSON array. */
  async json(): Promise<string> {
    const own = () => [...this.#own.values()].map(describe);
    if (this.#toolsets.length > 0) return JSON.stringify([...own(), ...(await this.#fronted()).map(describe)]);
    this.#ownJson ??= JSON.stringify(own());
    return this.#ownJson;
  }

  async #findFronted(name: string): Promise<Tool | undefined> {
    let down: Toolset | undefined;
    for (const toolset of this.#toolsets.filter(({ prefix }) => name.startsWith(prefix))) {
      try {
        const tool = (await this.#program.toolsets.open(toolset).tools({ user: undefined })).find(
          (tool) => tool.name === name,
        );
        if (tool) return tool;
      } catch (error) {
        this.#log("warning", messageOf(error));
        down ??= toolset;
      }
    }
    if (down) throw new RpcError(INTERNAL_ERROR, `The tools of "${down.name}" are not available now`);
    return undefined;
  }

  async #fronted(): Promise<Tool[]> {
    return (await this.#program.list({ tools: this.#toolsets, agents: [] }, { user: undefined })) as Tool[];
  }
}

function describe(entry: Tool | Agent): object {
  const { name, description } = entry;
  if (entry.kind === "agent") return { name, description, inputSchema: AGENT_INPUT };
  return { name, description, inputSchema: entry.inputSchema, annotations: ANNOTATIONS[entry.effect] };
}
