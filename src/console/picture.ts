import { messageOf } from "../core/errors.ts";
import type { User } from "../core/task.ts";
import { type Kit, type Tool, usedBy } from "../engine/definitions.ts";
import { SignInError } from "../engine/outside.ts";
import type { Program } from "../engine/program.ts";
import { reportOn } from "../inspector/report.ts";

export interface PictureNode {
  id: number;
  kind: "app" | "agent" | "tool" | "server" | "peer";
  name: string;
  detail: string;
  /** The ids of what it uses. */
  uses: number[];
}

export interface Health {
  state: "up" | "down" | "sign-in" | "off";
  detail: string;
}

type Entry = Kit["tools" | "agents"][number];

/** What an app is made of. The app is node 0, and each thing that it reaches is there once. */
export class Picture {
  readonly nodes: PictureNode[];
  readonly #program: Program;
  readonly #entries: Entry[] = [];

  constructor(program: Program) {
    const { app } = program;
    this.#program = program;
    this.nodes = [{ id: 0, kind: "app", name: app.name, detail: `Version ${app.version}`, uses: [] }];
    const ids = new Map<Entry, number>();
    const add = (entry: Entry): number => {
      if (!ids.has(entry)) {
        const node: PictureNode = { id: this.nodes.length, ...described(entry), uses: [] };
        ids.set(entry, node.id);
        this.nodes.push(node);
        this.#entries[node.id] = entry;
        if (entry.kind === "agent") node.uses = usedBy(entry).map(add);
      }
      return ids.get(entry) as number;
    };
    (this.nodes[0] as PictureNode).uses = usedBy(app).map(add);
  }

  /** Asks a server or a peer, as a task of that user's would. */
  async health(id: number, user: User | undefined): Promise<Health | undefined> {
    const entry = this.#entries[id];
    if (entry?.kind !== "toolset" && entry?.kind !== "remote") return undefined;
    try {
      const report = await reportOn(this.#program, entry, user);
      if (!report) return { state: "off", detail: "It is switched off in its config" };
      if (report.protocol === "mcp")
        return { state: "up", detail: `MCP ${report.revision}, ${report.tools.length} tools` };
      const error = report.problems.find(({ level }) => level === "error");
      return error
        ? { state: "down", detail: error.message }
        : { state: "up", detail: `A2A ${report.version}, ${report.binding}` };
    } catch (error) {
      return { state: error instanceof SignInError ? "sign-in" : "down", detail: messageOf(error) };
    }
  }
}

function described(entry: Entry): Pick<PictureNode, "kind" | "name" | "detail"> {
  if (entry.kind === "toolset") return { kind: "server", name: entry.name, detail: "" };
  if (entry.kind === "remote") return { kind: "peer", name: entry.name ?? entry.address, detail: entry.address };
  const rules = (tool: Tool) => `${tool.effect}${tool.needsApproval ? ", with approval" : ""}`;
  return { kind: entry.kind, name: entry.name, detail: entry.kind === "tool" ? rules(entry) : entry.description };
}
