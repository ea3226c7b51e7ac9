import { messageOf } from "../../../core/errors.ts";
import type { Task } from "../../../core/task.ts";
import { type Matcher, matcherFor } from "../../../core/uri-template.ts";
import type { Agent, Caller, ListName, Prompt, Resource, Served, Tool } from "../../../engine/definitions.ts";
import type { Engine } from "../../../engine/engine.ts";
import type { Program } from "../../../engine/program.ts";
import { INTERNAL_ERROR, RpcError } from "../../json-rpc.ts";

interface Entries {
  tools: Tool | Agent;
  resources: Resource;
  prompts: Prompt;
}

const matchers = new WeakMap<Resource, Matcher>();

export function isTemplate({ uri }: Resource): boolean {
  return uri.includes("{");
}

/** The values of the template's variables in `uri`, if it fits. A fronted server's may be one that nothing fits. */
export function variablesIn(resource: Resource, uri: string): Record<string, string> | undefined {
  try {
    if (!matchers.has(resource)) matchers.set(resource, matcherFor(resource.uri));
  } catch {
    matchers.set(resource, () => undefined);
  }
  return matchers.get(resource)?.(uri);
}

/** What an endpoint offers: the app's own, and then that of the servers which it fronts. */
export class Catalogue {
  readonly served: Served;
  readonly engine: Engine;
  readonly #program: Program;
  #byName: { from: Served["tools"]; tools: Map<string, Tool | Agent> } | undefined;

  constructor(engine: Engine, served: Served) {
    this.served = served;
    this.engine = engine;
    this.#program = engine.program as Program;
  }

  get fronts(): boolean {
    return this.served.tools.some(({ kind }) => kind === "toolset");
  }

  /** Whether a caller here could have started the task. */
  owns({ kind, name, parent }: Task): boolean {
    return parent === undefined && (kind === "tool" || this.served.agents.some((agent) => agent.name === name));
  }

  /** Where two have one name, the first is the one that is served. */
  async all<L extends ListName>(list: L, caller: Caller): Promise<Entries[L][]> {
    const toolsets = this.served.tools.filter((entry) => entry.kind === "toolset");
    const fronted = await Promise.all(
      toolsets.map((toolset) => this.#program.toolsets.listOrWarn(toolset, list, caller)),
    );
    const own = list === "tools" ? this.#ownTools.values() : this.served[list];
    const named = new Map<string, Entries[ListName]>();
    for (const entry of [...own, ...fronted.flat()] as Entries[ListName][]) {
      const name = entry.kind === "resource" ? entry.uri : entry.name;
      if (!named.has(name)) named.set(name, entry);
    }
    return [...named.values()] as Entries[L][];
  }

  tool(name: string, caller: Caller): Tool | Agent | Promise<Tool | undefined> {
    return this.#ownTools.get(name) ?? this.#frontedTool(name, caller);
  }

  prompt(name: string, caller: Caller): Promise<Prompt | undefined> {
    return this.#find("prompts", caller, (prompts) => prompts.find((prompt) => prompt.name === name));
  }

  /** The resource with that URI or template, or else the first template that the URI fits. */
  resource(uri: string, caller: Caller): Promise<Resource | undefined> {
    return this.#find(
      "resources",
      caller,
      (resources) => resources.find((one) => one.uri === uri) ?? resources.find((one) => variablesIn(one, uri)),
    );
  }

  async #find<L extends "resources" | "prompts">(
    list: L,
    caller: Caller,
    pick: (from: readonly Entries[L][]) => Entries[L] | undefined,
  ) {
    return (
      pick(this.served[list] as readonly Entries[L][]) ?? (this.fronts ? pick(await this.all(list, caller)) : undefined)
    );
  }

  get #ownTools(): Map<string, Tool | Agent> {
    const { agents, tools } = this.served;
    if (this.#byName?.from !== tools) {
      const own = [...agents, ...tools.filter((tool) => tool.kind === "tool")];
      this.#byName = { from: tools, tools: new Map(own.map((entry) => [entry.name, entry])) };
    }
    return this.#byName.tools;
  }

  /** Why a server is down may hold its standard error, which is for the operator alone. */
  async #frontedTool(name: string, caller: Caller): Promise<Tool | undefined> {
    // The tools behind resources and prompts are not to be called as tools.
    if (/^(resource|prompt):/.test(name)) return undefined;
    try {
      return await this.#program.toolsets.find(this.served, name, caller);
    } catch (error) {
      this.engine.log("warning", messageOf(error));
      const down = this.served.tools.find((entry) => entry.kind === "toolset" && name.startsWith(entry.prefix));
      throw new RpcError(INTERNAL_ERROR, `The tools of "${down?.name}" are not available now`);
    }
  }
}
