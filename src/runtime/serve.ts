import { once } from "node:events";
import { createServer, type Server as HttpServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { HawserError, messageOf } from "../core/errors.ts";
import { checkOptions, ensure } from "../core/options.ts";
import { atMost } from "../core/promises.ts";
import type { Agent } from "../engine/definitions.ts";
import { isLoopback } from "../http/hosts.ts";
import { type App, toApp } from "./app.ts";
import { HANDLER_KEYS, type HandlerOptions, prepareHandler, requireAuth } from "./handler.ts";

const DEFAULT_PORT = 4000;

export interface ServeOptions extends HandlerOptions {
  /** The default is 4000. With 0, any free port. */
  port?: number;
  /** The default is 127.0.0.1. Any address beyond loopback needs `auth`. */
  host?: string;
}

export interface Server {
  url: string;
  /** Cancels nothing: unfinished tasks go on at the next start. */
  close(): Promise<void>;
}

/** Serves an app over MCP and A2A on one port, and takes up its unfinished tasks. */
export async function serve(target: App | Agent, options: ServeOptions = {}): Promise<Server> {
  checkOptions("serve()", options, [...HANDLER_KEYS, "port", "host"]);
  const app = toApp(target);
  const { port = DEFAULT_PORT, host = "127.0.0.1" } = options;
  // Node takes a port that is not a number to be the path of a socket.
  ensure(Number.isInteger(port) && port >= 0 && port <= 65535, '"port" must be a whole number from 0 to 65535');
  const exposed = !isLoopback(host);
  if (exposed) requireAuth(app, `Listening on "${host}"`);
  const open = prepareHandler(app, options, exposed);

  // The port comes first, so that a server which cannot have it takes up no tasks.
  const early: [IncomingMessage, ServerResponse][] = [];
  const server = createServer({ keepAliveTimeout: 65_000 }, (...exchange) => early.push(exchange));
  await once(server.listen(port, host), "listening").catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === "EADDRINUSE" ? "the port is in use" : messageOf(cause);
    throw new HawserError("unavailable", `Cannot listen on ${host}:${port}: ${why}`, { cause });
  });
  const handler = await open().catch(async (error) => {
    await stop(server);
    throw error;
  });
  server.removeAllListeners("request").on("request", handler);
  for (const exchange of early.splice(0)) handler(...exchange);

  const bound = server.address() as AddressInfo;
  const address = ["0.0.0.0", "::"].includes(bound.address) ? "127.0.0.1" : bound.address;
  let closing: Promise<void> | undefined;
  return {
    url: `http://${address.includes(":") ? `[${address}]` : address}:${bound.port}`,
    close() {
      closing ??= stop(server, handler.close());
      return closing;
    },
  };
}

async function stop(server: HttpServer, draining?: Promise<void>): Promise<void> {
  const closed = once(server.close(), "close");
  await draining;
  // Lets the last responses out.
  const sweep = setInterval(() => server.closeIdleConnections(), 5);
  await atMost(250, closed);
  clearInterval(sweep);
  server.closeAllConnections();
}
