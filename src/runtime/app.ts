import { checkKit } from "../agents/agent.ts";
import { callerFolder } from "../agents/caller-folder.ts";
import { type Auth, authenticator } from "../auth/authenticate.ts";
import { checkOptions, ensure } from "../core/options.ts";
import type { Agent, Tool, Toolset } from "../engine/definitions.ts";

export interface AppOptions {
  /** Stored tasks belong to the app of this name. The default is the first agent's. */
  name?: string;
  version?: string;
  /** The agents that callers may use. The first one has the root routes. */
  agents?: readonly Agent[];
  /** The tools that callers may use, over MCP. An agent's own tools stay private unless they are listed here too. */
  tools?: readonly (Tool | Toolset)[];
  resources?: readonly never[];
  prompts?: readonly never[];
  auth?: Auth;
}

export interface App {
  readonly kind: "app";
  readonly name: string;
  readonly version: string;
  readonly agents: readonly Agent[];
  readonly tools: readonly (Tool | Toolset)[];
  readonly auth: Auth | undefined;
  /** The folder of the file that defined it. */
  readonly home: string | undefined;
}

/** What the outside may see, and who may see it. */
export function app(options: AppOptions): App {
  checkOptions("An app", options, ["name", "version", "agents", "tools", "resources", "prompts", "auth"]);
  const { agents = [], tools = [], name = agents[0]?.name, version = "1.0.0", auth } = options;
  ensure(typeof name === "string" && name !== "", 'An app needs a "name"');
  checkKit(`App "${name}"`, { agents, tools });
  ensure(
    agents.every(({ kind }) => kind === "agent"),
    `App "${name}" can serve only its own agents. To front a remote one, delegate to it from one of them.`,
  );
  ensure(!options.resources?.length && !options.prompts?.length, "This release cannot serve resources or prompts");
  authenticator(auth);
  return { kind: "app", name, version, agents, tools, auth, home: callerFolder(app) };
}

/** One agent stands for the app that serves it alone. */
export function toApp(target: App | Agent): App {
  ensure(target?.kind === "app" || target?.kind === "agent", "Expected what app() or agent() gives");
  return target.kind === "app" ? target : { ...app({ agents: [target] }), home: target.home };
}
