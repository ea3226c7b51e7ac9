import type { IncomingMessage } from "node:http";
import type { Agent, Served } from "../engine/definitions.ts";
import type { Engine } from "../engine/engine.ts";
import { type Exchange, HttpError, sendJson } from "../http/exchange.ts";
import { CARD_PATH } from "../protocols/a2a/extension.ts";
import { cardOf } from "../protocols/a2a/server/card.ts";
import { type App, app as defineApp } from "./app.ts";

type Serve = (exchange: Exchange, engine: Engine) => void | Promise<void>;

export interface Route {
  /** Whether it is served without `auth`. */
  open: boolean;
  serve: Serve;
}

/** A protocol's code is loaded by its first request. */
function lazily(load: (engine: Engine) => Promise<(exchange: Exchange) => Promise<void>>): Route {
  let loading: Promise<(exchange: Exchange) => Promise<void>> | undefined;
  const route: Route = {
    open: false,
    async serve(exchange, engine) {
      loading ??= load(engine);
      route.serve = await loading;
      await route.serve(exchange, engine);
    },
  };
  return route;
}

function document(json: (request: IncomingMessage) => object): Route {
  return {
    open: true,
    serve({ request, response }) {
      if (request.method !== "GET" && request.method !== "HEAD") throw new HttpError(405, "Use GET", { allow: "GET" });
      sendJson(response, 200, JSON.stringify(json(request)));
    },
  };
}

/** The address that the caller used, with the path at which Express has mounted us. Its Host has been checked. */
function baseOf(request: IncomingMessage & { baseUrl?: string }): string {
  return `${"encrypted" in request.socket ? "https" : "http"}://${request.headers.host}${request.baseUrl ?? ""}`;
}

export function routesOf(app: App, publicUrl: string | undefined): Map<string, Route> {
  const routes = new Map<string, Route>([["/health", document(() => ({ status: "ok" }))]]);
  const cardOptions = { version: app.version, secured: app.auth !== undefined && app.auth !== "none" };

  function add(prefix: string, agent: Agent | undefined, served: Served): void {
    routes.set(
      `${prefix}/mcp`,
      lazily(async (engine) => (await import("../protocols/mcp/server/http.ts")).mcpOverHttp(engine, served)),
    );
    if (!agent) return;
    const cardAt = (base = "") => cardOf(agent, `${base}${prefix}/a2a`, cardOptions);
    const card = document((request) => cardAt(publicUrl ?? baseOf(request)));
    routes.set(prefix + CARD_PATH, card).set(`${prefix}/.well-known/agent.json`, card);
    routes.set(
      `${prefix}/a2a`,
      lazily(async (engine) =>
        (await import("../protocols/a2a/server/http.ts")).a2aOverHttp(engine, agent.name, cardAt(publicUrl)),
      ),
    );
  }

  add("", app.agents[0], app);
  for (const agent of app.agents) {
    add(`/agents/${agent.name}`, agent, defineApp({ version: app.version, agents: [agent] }));
  }
  return routes;
}
