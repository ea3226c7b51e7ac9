import type { IncomingMessage, ServerResponse } from "node:http";
import { authenticator } from "../auth/authenticate.ts";
import { logToStderr, traceOf } from "../core/log.ts";
import { checkOptions, ensure } from "../core/options.ts";
import type { Agent } from "../engine/definitions.ts";
import { shareWithOrigin } from "../http/cors.ts";
import { HttpError, sendJson } from "../http/exchange.ts";
import { hostGuard, isLocal } from "../http/hosts.ts";
import { httpUrl, shownUrl } from "../http/urls.ts";
import { type App, toApp } from "./app.ts";
import { openEngine, START_KEYS, type StartOptions } from "./open-engine.ts";
import { type Route, routesOf } from "./routes.ts";

export const MAX_BODY = 16 * 2 ** 20;

export interface HandlerOptions extends StartOptions {
  /** The address that callers use, behind a proxy. It needs `auth`. */
  publicUrl?: string;
  /** More names that callers may put in Host. They need `auth`. */
  allowedHosts?: string[];
  /** Origins whose pages may call. */
  allowedOrigins?: string[];
  /** The most bytes that a request may have. The default is 16 MiB. */
  maxBody?: number;
  /** How often a quiet stream gets a comment, so that proxies keep it open. The default is 15,000 ms. */
  keepAlive?: number;
}

export const HANDLER_KEYS = [...START_KEYS, "publicUrl", "allowedHosts", "allowedOrigins", "maxBody", "keepAlive"];

/** A listener for `node:http`. Given `next`, it passes on requests that are not for its routes. */
export interface Handler {
  (request: IncomingMessage, response: ServerResponse, next?: () => void): void;
  close(): Promise<void>;
}

export function requireAuth(app: App, what: string): void {
  const how = 'Set "auth" on the app, to { tokens }, a function or, to let anyone in, "none".';
  ensure(app.auth !== undefined, `${what} would open app "${app.name}" to other machines. ${how}`);
}

/** The app's routes, for a server of your own. Until `auth` is set, they answer only callers on this machine. */
export async function handler(target: App | Agent, options: HandlerOptions = {}): Promise<Handler> {
  checkOptions("handler()", options, HANDLER_KEYS);
  const app = toApp(target);
  return prepareHandler(app, options, app.auth !== undefined)();
}

/** Checks the options, and gives the function that opens the store. */
export function prepareHandler(app: App, options: HandlerOptions, exposed: boolean): () => Promise<Handler> {
  const { allowedHosts = [], allowedOrigins = [], maxBody = MAX_BODY, keepAlive = 15_000, log = logToStderr } = options;
  ensure(maxBody > 0, '"maxBody" must be a number of bytes');
  ensure(keepAlive > 0 && keepAlive < 2 ** 31, '"keepAlive" must be a number of milliseconds');
  ensure([allowedHosts, allowedOrigins].every(Array.isArray), '"allowedHosts" and "allowedOrigins" must be lists');
  if (options.publicUrl !== undefined) requireAuth(app, "A publicUrl");
  if (allowedHosts.length > 0) requireAuth(app, "allowedHosts");
  const publicUrl = options.publicUrl === undefined ? undefined : httpUrl(options.publicUrl, "The publicUrl");
  const authenticate = authenticator(app.auth);
  const origins = [...allowedOrigins, publicUrl].flatMap((origin) =>
    origin ? httpUrl(origin, "An origin").origin : [],
  );
  const guard = hostGuard({
    hosts: publicUrl ? [publicUrl.hostname, ...allowedHosts] : allowedHosts,
    origins,
    exposed,
    // A page that points its own name at us gains nothing while it lacks a token.
    anyName: authenticate !== undefined && !publicUrl && allowedHosts.length === 0,
  });
  const routes = routesOf(app, publicUrl && shownUrl(publicUrl).replace(/\/$/, ""));

  function refuse(response: ServerResponse, error: unknown): void {
    if (!(error instanceof HttpError)) log("error", `A request failed: ${traceOf(error)}`);
    const { status, message, headers } = error instanceof HttpError ? error : new HttpError(500, "Internal error");
    if (response.headersSent) return void response.destroy();
    for (const [name, value = ""] of Object.entries(headers)) response.setHeader(name, value);
    sendJson(response, status, JSON.stringify({ error: message }));
  }

  return async () => {
    const engine = await openEngine(app, options);

    async function serve(route: Route | undefined, request: IncomingMessage, response: ServerResponse): Promise<void> {
      try {
        if (app.auth === undefined && !isLocal(request.socket)) {
          throw new HttpError(403, 'This server answers only its own machine until "auth" is set');
        }
        guard(request);
        if (origins.includes(request.headers.origin ?? "") && shareWithOrigin(request, response)) return;
        if (!route) throw new HttpError(404, "There is nothing at this path");
        if (engine.closing) throw new HttpError(503, "The server is shutting down");
        const user = authenticate && !route.open ? await authenticate(request) : undefined;
        if (authenticate && !route.open && !user) {
          throw new HttpError(401, "This needs a valid bearer token", { "www-authenticate": "Bearer" });
        }
        await route.serve({ request, response, user, maxBody, keepAlive }, engine);
      } catch (error) {
        refuse(response, error);
      }
    }

    const listener = (request: IncomingMessage, response: ServerResponse, next?: () => void) => {
      const { url = "" } = request;
      const route = routes.get(url) ?? routes.get((url.split("?", 1)[0] as string).replace(/\/$/, ""));
      if (!route && next) next();
      else void serve(route, request, response);
    };
    return Object.assign(listener, { close: () => engine.close(options.grace) });
  };
}
