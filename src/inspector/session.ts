import { standIn } from "../agents/stand-in.ts";
import type { Context } from "../core/context.ts";
import { messageOf } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import { noop } from "../core/promises.ts";
import type { Agent, ServerFacts, Tap } from "../engine/definitions.ts";
import type { Engine } from "../engine/engine.ts";
import { PAGES_EXTENSION } from "../engine/pages.ts";
import type { Program } from "../engine/program.ts";
import { httpUrl } from "../http/urls.ts";
import { remoteWith } from "../protocols/a2a/client/a2a.ts";
import { toSettings as peerSettings } from "../protocols/a2a/client/options.ts";
import { serverWith } from "../protocols/mcp/client/mcp.ts";
import { type StdioServer, toSettings as serverSettings } from "../protocols/mcp/client/options.ts";
import { allowList } from "../runtime/allow-list.ts";
import { type App, app } from "../runtime/app.ts";
import { openEngine } from "../runtime/open-engine.ts";
import { INSPECTOR, PEER, peerInspector, serverInspector } from "./requests.ts";

const START_MS = 30_000;
const MOST_MESSAGES = 500;
const LONGEST_MESSAGE = 100_000;

export type Target =
  | { url: string; headers: Record<string, string> }
  | { card: object; headers: Record<string, string> }
  | StdioServer
  | { running: { engine: Engine; served: App } };

export interface Logged {
  number: number;
  at: number;
  direction: "sent" | "received" | "note";
  /** JSON, unless it is a note or was too long. */
  text: string;
}

interface SessionOptions {
  /** Whether a person is there to stand in for a model, and to see pages. */
  visual?: boolean;
  allow?: App["allow"];
}

/** A connection to one MCP server or A2A agent, on an engine of its own that stores nothing. */
export class Session {
  protocol: "mcp" | "a2a" = "mcp";
  engine!: Engine;
  /** Why a URL was not taken for an agent's. */
  noCard: string | undefined;
  /** The latest, oldest first. */
  readonly messages: Logged[] = [];

  static async open(target: Target, { visual = false, allow }: SessionOptions = {}): Promise<Session> {
    const session = new Session();
    if ("url" in target) allowList(allow)("The inspector", httpUrl(target.url, "The address"));
    const isPeer = "card" in target || ("url" in target && (await session.#hasCard(target)));
    session.protocol = isPeer ? "a2a" : "mcp";
    const agents = isPeer ? session.#peerAgents(target) : [session.#serverAgent(target, visual)];
    session.engine = await openEngine(app({ name: INSPECTOR, agents, allow }), {
      store: ":memory:",
      log: (level, message) => level === "debug" || message.startsWith("Task ") || session.#log("note", message),
    });
    return session;
  }

  close(): Promise<void> {
    return this.engine.close(0).catch(noop);
  }

  readonly #tap: Tap = (direction, message) => this.#log(direction, JSON.stringify(message));

  #log(direction: Logged["direction"], whole: string): void {
    const text = whole.length > LONGEST_MESSAGE ? `${whole.slice(0, LONGEST_MESSAGE).toWellFormed()}…` : whole;
    const number = (this.messages.at(-1)?.number ?? 0) + 1;
    if (this.messages.push({ number, at: Date.now(), direction, text }) > MOST_MESSAGES) this.messages.shift();
  }

  /** Some servers give their agent's card at any path, so the usual paths of MCP are taken at their word. */
  async #hasCard({ url, headers }: { url: string; headers: Record<string, string> }): Promise<boolean> {
    if (/\/(mcp|sse)\/?$/.test(new URL(url).pathname)) return false;
    try {
      const { download } = await import("../protocols/a2a/client/read-card.ts");
      const json = await download(new URL(url), "The agent", headers);
      const isCard = isObject(json) && ["skills", "supportedInterfaces", "capabilities"].some((key) => key in json);
      if (isCard) this.#tap("received", json);
      return isCard;
    } catch (error) {
      this.noCard = messageOf(error);
      return false;
    }
  }

  #peerAgents(target: Target & { headers: Record<string, string> }): Agent[] {
    const options = { headers: target.headers, timeout: { connect: 0 } };
    const source = "card" in target ? target.card : (target as { url: string }).url;
    const remote = remoteWith({ ...peerSettings(source, options), tap: this.#tap });
    return [peerInspector(remote), standIn(remote, PEER)];
  }

  #serverAgent(target: Target, visual: boolean): Agent {
    const running = "running" in target ? target.running : undefined;
    const settings = serverSettings({
      ...(running ? { app: running.served } : (target as StdioServer)),
      name: "server",
      prefix: "",
      pin: false,
      required: true,
      timeout: { start: START_MS },
      sampling: visual ? { model: "caller", review: false } : undefined,
    });
    const offered = { ...settings.offered, ...(visual && { extensions: PAGES_EXTENSION }) };
    const server = serverWith({ ...settings, offered, inspection: { tap: this.#tap, running } });
    const facts = (ctx: Context) => (this.engine.program as Program).toolsets.open(server).facts?.(ctx);
    return serverInspector(server, facts as (ctx: Context) => Promise<ServerFacts>);
  }
}
