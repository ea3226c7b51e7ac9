import type { ToolInfo } from "../core/context.ts";
import { causesOf, HawserError, messageOf, NOT_STARTED } from "../core/errors.ts";
import type { JsonObject } from "../core/json.ts";
import type { Logger } from "../core/log.ts";
import { type DataPart, type Part, toParts } from "../core/parts.ts";
import type { CreatedRecord, Link } from "../core/records.ts";
import { RESULT_ID } from "../core/task.ts";
import { callerTools } from "./caller-tools.ts";
import { callSpec, outputFromAnswer } from "./calls.ts";
import type { Agent, Caller, Kit, RemoteAgent, Served, Tool, ToolsetHost } from "./definitions.ts";
import type { Engine, Submission } from "./engine.ts";
import { hasScopes } from "./guards.ts";
import { LocalPeer } from "./local-peer.ts";
import type { Outside } from "./outside.ts";
import type { Peer } from "./peer.ts";
import type { Run } from "./run.ts";
import type { Step, StepSpec } from "./step.ts";
import { Toolsets } from "./toolsets.ts";

const MESSAGE_SCHEMA: JsonObject = {
  type: "object",
  properties: { message: { type: "string", description: "The whole request. The agent sees nothing else." } },
  required: ["message"],
};

export interface ProgramInit {
  /** The agents and the tools that callers may start. */
  app: Served;
  openApp: ToolsetHost["openApp"];
  /** Makes a remote agent from a link's address. */
  remoteAt(address: string): RemoteAgent;
  outside: Outside;
}

/** An app's code, as one engine runs it: what each name means, and the connections behind them. */
export class Program {
  readonly #engine: Engine;
  readonly #init: ProgramInit;
  readonly #log: Logger;
  readonly #agents = new Map<string, Agent>();
  readonly toolsets: Toolsets;
  /** By conversation: tools that a caller who is connected to this process has handed over. */
  readonly #lent = new Map<string, Kit["tools"]>();
  /** The tools that a task can be of, by name. */
  #tools: Map<string, Tool> | undefined;
  readonly #stopListening: () => void;

  constructor(engine: Engine, init: ProgramInit, log: Logger) {
    this.#engine = engine;
    this.#init = init;
    this.#log = log;
    const values: ToolsetHost["values"] = {
      get: (user, key) => engine.recall(JSON.stringify([user, key])),
      set: (user, key, value) => engine.remember(JSON.stringify([user, key]), value, user),
    };
    this.toolsets = new Toolsets({ log, openApp: init.openApp, outside: init.outside, values });
    const register = (agent: Agent | RemoteAgent) => {
      if (agent.kind === "remote" || this.#isListed(agent)) return;
      this.#agents.set(agent.name, agent);
      [...agent.agents, ...(agent.handoffs ?? [])].forEach(register);
    };
    [...init.app.agents, ...(init.app.workers ?? [])].forEach(register);
    let served = init.app.tools;
    this.#stopListening = init.app.onChange(() => {
      this.#tools = undefined;
      engine.wakeParked().catch((error) => log("error", `Parked tasks cannot be read: ${messageOf(error)}`));
      const kept = new Set([init.app, ...this.#agents.values()].flatMap(({ tools }) => tools));
      for (const entry of served) if (entry.kind === "toolset" && !kept.has(entry)) this.toolsets.drop(entry);
      served = init.app.tools;
    });
  }

  get app(): Served {
    return this.#init.app;
  }

  /** The local agents that can be reached from the app. */
  get agents(): Agent[] {
    return [...this.#agents.values()];
  }

  get engine(): Engine {
    return this.#engine;
  }

  get outside(): Outside {
    return this.#init.outside;
  }

  /** The conversation's agent gets these beside its own, whose names come first. They replace any that were lent before. */
  lend(contextId: string, tools: Kit["tools"]): void {
    for (const entry of this.#lent.get(contextId) ?? []) if (entry.kind === "toolset") this.toolsets.drop(entry);
    this.#lent.set(contextId, tools);
  }

  screen({ kind, name, message }: Submission): void {
    (kind === "tool" ? this.#ownTool(name) : this.#agents.get(name))?.screen?.(message);
  }

  /** What a task runs, or nothing if the app has no such agent. */
  target({
    id,
    contextId,
    kind,
    name,
    message,
    parent,
  }: CreatedRecord): { kit: Kit; spec: StepSpec<unknown> } | undefined {
    if (kind === "tool") {
      // The calls that reach a fronted server are taken for a model's, as those of an MCP host are.
      const own = this.#ownTool(name);
      if (!own && !this.#init.app.tools.some((entry) => entry.kind === "toolset")) return undefined;
      const call = callSpec(own ?? name, (message.parts[0] as DataPart).data, !own);
      const spec: StepSpec<void> = {
        name,
        input: call.input,
        label: call.label,
        span: () => ({
          operation: "execute_tool",
          subject: name,
          kind: "SERVER",
          attributes: { "hawser.task.id": id },
        }),
        body: async (step) => {
          const { parts, artifacts } = await (own ? call.body(step) : this.#fronted(name, call, step));
          for (const { id: _, ...artifact } of artifacts) step.output.artifact(artifact);
          finish(step, parts);
        },
        fromAnswer: async (value, step) => finish(step, (await outputFromAnswer(value, own)).parts),
      };
      return { kit: this.#init.app, spec };
    }
    const agent =
      this.#agents.get(name) ?? (parent ? this.#engine.resident(parent)?.delegates.get(message.id) : undefined);
    if (agent?.kind !== "agent") return undefined;
    const body = async (step: Step) => {
      const { scope } = step;
      const value = await agent.run(step.context);
      scope.close("returns");
      if (value !== "" && value !== step.run.ledger.task.reply?.text)
        finish(step, toParts(value, "The agent's result"));
    };
    const attributes = () => ({ "gen_ai.conversation.id": contextId, "hawser.task.id": id });
    const span = () =>
      ({
        operation: "invoke_agent",
        subject: name,
        kind: parent ? "INTERNAL" : "SERVER",
        attributes: attributes(),
      }) as const;
    const lent = this.#lent
      .get(contextId)
      ?.filter((entry) => ![...agent.tools, ...agent.agents].some(({ name }) => name === entry.name));
    return {
      kit: lent ? { ...agent, tools: [...agent.tools, ...lent] } : agent,
      spec: { name, label: `Agent "${name}"`, body, span },
    };
  }

  /** A server that is down is left out with a warning, so that the rest can be used. */
  async list(kit: Kit, caller: Caller, step?: Step): Promise<ToolInfo[]> {
    const asked = [
      ...kit.tools
        .filter((entry) => entry.kind === "toolset")
        .map((toolset) => this.toolsets.listOrWarn(toolset, "tools", caller, step)),
      ...kit.agents.map((agent) => this.#describe(agent, caller)),
    ];
    const lists: ToolInfo[][] = asked.length > 0 ? await Promise.all(asked) : [];
    const tools: ToolInfo[] = [];
    for (const entry of kit.tools) {
      if (entry.kind === "toolset") for (const tool of lists.shift() ?? []) tools.push(tool);
      else if (!entry.scopes || hasScopes(caller.user, entry)) tools.push(entry);
    }
    for (const described of lists) tools.push(...described);
    const names = new Set<string>();
    for (const { name } of tools) {
      if (names.has(name)) throw new Error(`Two tools are named "${name}". Give one of the servers another prefix.`);
      names.add(name);
    }
    for (const tool of (step && callerTools(step.run)) ?? []) if (!names.has(tool.name)) tools.push(tool);
    return tools;
  }

  /** The app's own names come before the caller's. */
  async find({ run, context: caller }: Step, name: string): Promise<Tool | Agent | RemoteAgent> {
    const { kit } = run;
    const isIt = (entry: Kit["tools" | "agents"][number]) => entry.name === name && entry.kind !== "toolset";
    const own = kit.tools.find(isIt) ?? kit.agents.find(isIt);
    if (own) return own as Tool | Agent | RemoteAgent;
    const tool = await this.toolsets.find(kit, name, caller);
    if (tool) return tool;
    const agent = await this.#findUnnamed(kit, name, caller);
    if (agent) return agent;
    const lent = callerTools(run)?.find(isIt);
    if (lent) return lent;
    const known = (await this.list(kit, caller)).slice(0, 50).map((tool) => tool.name);
    throw new Error(
      `There is no tool "${name}". ${known.length > 0 ? `There are: ${known.join(", ")}` : "There are none"}`,
    );
  }

  async findAgent(kit: Kit, name: string, caller: Caller): Promise<Agent | RemoteAgent> {
    const agent = kit.agents.find((agent) => agent.name === name) ?? (await this.#findUnnamed(kit, name, caller));
    if (!agent) throw new Error(`There is no agent "${name}". List it in "agents".`);
    return agent;
  }

  async connect(agent: Agent | RemoteAgent, step: Step): Promise<Peer> {
    if (agent.kind === "remote" || !this.#isListed(agent)) step.run.delegates.set(step.idempotencyKey, agent);
    return agent.kind === "agent" ? new LocalPeer(this.#engine, agent, step.run) : this.reach(agent, step.context);
  }

  /** Cancels what a step of the run started elsewhere. */
  async cancel(run: Run, step: string, link: Link): Promise<void> {
    const { peer, address } = link;
    const { created } = run.ledger.task;
    const kit = run.kit ?? this.target(created)?.kit;
    const caller = { user: created.user, taskId: created.id, contextId: created.contextId };
    if (link.toolset) return this.toolsets.of(kit, link).cancel?.(link, caller);
    if (address === undefined) return new LocalPeer(this.#engine, { name: peer, description: "" }, run).cancel(link);
    // The app's own definition comes first, as it has today's address and the credentials.
    const known = [...(kit?.agents ?? []), ...((kit as Agent | undefined)?.handoffs ?? [])];
    const listed = known.find((agent) => agent.kind === "remote" && (agent.name ?? agent.address) === peer);
    const remote = (run.delegates.get(run.idempotencyKey(step)) ??
      listed ??
      this.#init.remoteAt(address)) as RemoteAgent;
    return (await this.reach(remote, caller)).cancel(link);
  }

  close(): Promise<void> {
    this.#stopListening();
    return this.toolsets.close();
  }

  /** Why a fronted server will not start is for the operator, and not for its callers. */
  async #fronted<T>(name: string, call: StepSpec<T>, step: Step): Promise<T> {
    try {
      return await call.body(step);
    } catch (error) {
      if (!causesOf(error).some((cause) => "code" in cause && cause.code === NOT_STARTED)) throw error;
      this.#log("warning", messageOf(error));
      throw new Error(`The server of "${name}" is not available now`);
    }
  }

  reach(agent: RemoteAgent, caller: Caller): Promise<Peer> {
    return agent.connect(caller, this.#init.outside);
  }

  #ownTool(name: string): Tool | undefined {
    if (!this.#tools) {
      const { tools, resources, prompts } = this.#init.app;
      const all = [
        ...tools.filter((tool) => tool.kind === "tool"),
        ...[...resources, ...prompts].map(({ tool }) => tool),
      ];
      this.#tools = new Map(all.map((tool) => [tool.name, tool]));
    }
    return this.#tools.get(name);
  }

  #isListed(agent: Agent): boolean {
    const listed = this.#agents.get(agent.name);
    if (listed && listed !== agent) throw new HawserError("invalid", `Two agents are named "${agent.name}"`);
    return listed !== undefined;
  }

  async #describe(agent: Agent | RemoteAgent, caller: Caller): Promise<ToolInfo[]> {
    let { name, description = "Another agent" }: { name?: string; description?: string } = agent;
    try {
      const peer = agent.kind === "remote" ? await this.reach(agent, caller) : agent;
      name ??= peer.name;
      description = peer.description;
    } catch (error) {
      this.#log("warning", messageOf(error));
    }
    return name === undefined ? [] : [{ name, description, inputSchema: MESSAGE_SCHEMA }];
  }

  async #findUnnamed(kit: Kit, name: string, caller: Caller): Promise<RemoteAgent | undefined> {
    for (const agent of kit.agents) {
      if (agent.kind !== "remote" || agent.name !== undefined) continue;
      if ((await this.reach(agent, caller)).name === name) return agent;
    }
    return undefined;
  }
}

function finish(step: Step, parts: Part[]): void {
  if (parts.length > 0) step.output.artifact({ parts }, RESULT_ID);
}
