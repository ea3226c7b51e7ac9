import type { IncomingMessage } from "node:http";
import { type Authenticate, issuerOf } from "../auth/authenticate.ts";
import { CALLBACK_PATH, type OAuthHost } from "../auth/oauth/host.ts";
import { ensure } from "../core/options.ts";
import type { Agent, Served } from "../engine/definitions.ts";
import type { Engine } from "../engine/engine.ts";
import { type Exchange, queryOf, requireGet, sendJson } from "../http/exchange.ts";
import { directBase, forwardedBase } from "../http/forwarded.ts";
import { takeNotification } from "../protocols/a2a/client/notifications.ts";
import { CARD_PATHS, NOTIFY_PATH } from "../protocols/a2a/extension.ts";
import type { Addresses } from "../protocols/a2a/server/card.ts";
import type { Operations } from "../protocols/a2a/server/operations.ts";
import { type App, app as defineApp } from "./app.ts";
import { cardSecurity, RESOURCE_PATH, resourceMetadata } from "./challenges.ts";
import type { Settings } from "./handler-options.ts";

type Serve = (exchange: Exchange, engine: Engine) => void | Promise<void>;

export interface Route {
  /** Whether it is served without `auth`. */
  open: boolean;
  serve: Serve;
}

/** An agent at one of its places. */
interface Site {
  operations(engine: Engine): Promise<Operations>;
  addresses(request: IncomingMessage): Addresses;
}

export interface Routes {
  /** `path` may have a query. */
  find(path: string, method: string | undefined): Route | undefined;
  /** By agent name. The root's is "". */
  sites: ReadonlyMap<string, Site>;
  /** Starts what goes on without requests. */
  attach(engine: Engine, oauth: { host: OAuthHost; authenticate: Authenticate | undefined }): void;
  /** Where the protected resource metadata of the endpoint at `path` is. */
  metadataUrl(request: IncomingMessage, path: string): string;
}

/** Gives the gRPC address for a caller, if there is one that they can reach. */
export type GrpcAddress = (request: IncomingMessage) => string | undefined;

const ENDPOINT = /^(?:\/agents\/[\w.-]+)?\/(?:a2a|mcp|ag-ui)/;
/** The paths that have all that is beneath them. */
const BRANCH = /^(?:\/agents\/[^/]+(?=\/a2a\/))?\/[^/?]+\//;

/** A protocol's code is loaded by its first request. */
function lazily(load: (engine: Engine) => Promise<(exchange: Exchange) => Promise<void>>, open = false): Route {
  let loading: Promise<(exchange: Exchange) => Promise<void>> | undefined;
  const route: Route = {
    open,
    async serve(exchange, engine) {
      loading ??= load(engine);
      route.serve = await loading;
      await route.serve(exchange, engine);
    },
  };
  return route;
}

function health({ request, response }: Exchange): void {
  requireGet(request);
  sendJson(response, 200, '{"status":"ok"}');
}

/** Reads the agents' cards, so that a faulty one stops the start. */
export async function routesOf(app: App, settings: Settings, grpcAddress?: GrpcAddress): Promise<Routes> {
  const { publicUrl, trustProxy, basePath, guard, signingKey, admitToConsole } = settings;
  const anonymous = app.auth === "none";
  const sign =
    signingKey === undefined
      ? undefined
      : await (await import("../protocols/a2a/wire/signatures.ts")).signer(signingKey);
  const cardOptions = { version: app.version, security: cardSecurity(app), sign };
  const baseOf = (request: IncomingMessage) =>
    publicUrl ?? (trustProxy ? forwardedBase : directBase)(request) + basePath;
  const sites = new Map<string, Site>();
  const routes = new Map<string, Route>([
    ["/health", { open: true, serve: health }],
    [NOTIFY_PATH, { open: true, serve: takeNotification }],
  ]);

  async function add(tenant: string, agent: Agent | undefined, served: Served): Promise<void> {
    const prefix = tenant && `/agents/${tenant}`;
    routes.set(
      `${prefix}/mcp`,
      lazily(async (engine) => (await import("../protocols/mcp/server/http.ts")).mcpOverHttp(engine, served)),
    );
    for (const path of issuerOf(app.auth) ? [`${prefix}/mcp`, `${prefix}/a2a`, `${prefix}/ag-ui`, prefix] : []) {
      const serve = ({ request, response }: Exchange) =>
        sendJson(response, 200, JSON.stringify(resourceMetadata(app, baseOf(request) + path)));
      routes.set(`GET ${RESOURCE_PATH}${path}`, { open: true, serve });
    }
    if (!agent) return;
    routes.set(
      `${prefix}/ag-ui`,
      lazily(async (engine) => (await import("../protocols/ag-ui/run.ts")).serveRun.bind(null, engine, agent.name)),
    );
    ensure(
      cardOptions.security || agent.extendedCard === undefined,
      `The "extendedCard" of agent "${agent.name}" is for callers who are signed in. Set "auth" so that they can be.`,
    );
    const { cardsOf } = await import("../protocols/a2a/server/card.ts");
    const { serveCard } = await import("../protocols/a2a/server/card-route.ts");
    const cards = await cardsOf(agent, cardOptions);
    const path = `${prefix}/a2a`;
    let loading: Promise<Operations> | undefined;
    const site: Site = {
      operations(engine) {
        loading ??= import("../protocols/a2a/server/operations.ts").then(
          ({ Operations }) => new Operations({ engine, agent, cards, guard, anonymous }),
        );
        return loading;
      },
      addresses(request) {
        const address = grpcAddress?.(request);
        return { url: baseOf(request) + path, grpc: address ? { address, tenant: tenant || undefined } : undefined };
      },
    };
    sites.set(tenant, site);

    const card = serveCard(cards);
    const cardRoute: Route = { open: true, serve: (exchange) => card(exchange, site.addresses(exchange.request)) };
    for (const name of CARD_PATHS) routes.set(prefix + name, cardRoute).set(path + name, cardRoute);
    const rpc = lazily(async (engine) => {
      const { serveJsonRpc } = await import("../protocols/a2a/server/json-rpc.ts");
      const operations = await site.operations(engine);
      return (exchange) => serveJsonRpc(operations, exchange, () => site.addresses(exchange.request));
    });
    const rest = lazily(async (engine) => {
      const { serveRest } = await import("../protocols/a2a/server/rest.ts");
      const operations = await site.operations(engine);
      return (exchange) =>
        serveRest(operations, exchange, bare(exchange.path).slice(path.length), () => site.addresses(exchange.request));
    });
    routes.set(`GET ${path}`, cardRoute).set(path, rpc).set(`${path}/*`, rest);
  }

  if (admitToConsole) {
    const load = async (engine: Engine) =>
      (await import("../console/console.ts")).openConsole(app, engine, admitToConsole);
    const route = lazily(load, true);
    routes.set("/console", route).set("/console/*", route);
  }

  await add("", app.agents[0], app);
  for (const agent of app.agents) await add(agent.name, agent, defineApp({ version: app.version, agents: [agent] }));
  for (const [path, { open = false, serve }] of app.protocols.flatMap((one) => Object.entries(one.routes))) {
    ensure(!routes.has(path), `App "${app.name}" would serve ${path} twice`);
    routes.set(path, { open, serve: (exchange, engine) => serve(exchange, { engine, baseOf }) });
  }
  return {
    find: (path, method) =>
      (method === "GET" && routes.get(`GET ${bare(path)}`)) ||
      (routes.get(path) ?? routes.get(bare(path)) ?? routes.get(`${BRANCH.exec(path)?.[0]}*`)),
    sites,
    metadataUrl: (request, path) => baseOf(request) + RESOURCE_PATH + (ENDPOINT.exec(path)?.[0] ?? ""),
    attach(engine, { host, authenticate }) {
      async function serve(exchange: Exchange): Promise<void> {
        const { takeCallback } = await import("../auth/oauth/callback.ts");
        await takeCallback(host, queryOf(exchange), (await authenticate?.(exchange.request))?.id, exchange.response);
      }
      routes.set(`GET ${CALLBACK_PATH}`, { open: true, serve });
      const load = async () => (await import("../protocols/a2a/server/push.ts")).webhookCourier(guard);
      engine.outbox.deliverWith(load);
    },
  };
}

function bare(path: string): string {
  return (path.split("?", 1)[0] as string).replace(/\/$/, "");
}
