import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { setFlagsFromString } from "node:v8";
import { ensure } from "../core/options.ts";
import { atMost, noop } from "../core/promises.ts";
import type { Engine } from "../engine/engine.ts";
import type { Client } from "../protocols/mcp/client/config/clients.ts";
import type { App } from "../runtime/app.ts";
import { MAX_BODY } from "../runtime/handler-options.ts";
import { openEngine } from "../runtime/open-engine.ts";
import { type ServeOptions, serve } from "../runtime/serve.ts";
import { isPostgres } from "../store/open-store.ts";
import { loadApp } from "./load-app.ts";
import { stopRequested } from "./signals.ts";
import { print } from "./terminal.ts";

/** How long calls may go on after the client has closed its end, as when requests are piped in. */
const LAST_CALLS_MS = 3000;

export interface ServeFlags extends ServeOptions {
  console?: boolean;
  scope?: string[];
  json?: boolean;
  stdio?: boolean;
  editor?: boolean;
  server?: string[];
  workspace?: string;
  client?: Client;
}

export async function serveCommand(target: string, flags: ServeFlags): Promise<void> {
  // While a server warms up, V8 comes to take requests' objects for long-lived ones, and from then on collects them dearly.
  setFlagsFromString("--no-allocation-site-pretenuring");
  const { stdio, editor, server: servers, workspace, client, json, scope: scopes, ...options } = flags;
  const load = () => loadApp(target, process.env.HAWSER_TOKEN, { servers, workspace, client });
  if (stdio || editor) return serveStdio(load, options, editor ? overEditor : overMcp);
  const app = await load();
  const stopping = stopRequested();
  // Under `hawser dev`, this has a token that stays the same across reloads.
  const { HAWSER_DEV: dev, HAWSER_CONSOLE_TOKEN: chosen } = process.env;
  const given = chosen || dev;
  const replica = isPostgres(options.store ?? "");
  ensure(options.console || !scopes, "--scope is for the console's user, and needs --console");
  ensure(
    !options.console || given || !replica,
    "Replicas need the same token for their console. Set HAWSER_CONSOLE_TOKEN.",
  );
  const token = options.console ? given || randomBytes(24).toString("base64url") : undefined;
  const server = await serve(app, { ...options, console: token !== undefined && { token, scopes } });
  // A token that the operator chose stays out of the logs.
  const page = token && `${server.url}/console/${chosen && !dev ? "" : `#token=${encodeURIComponent(token)}`}`;
  const ofAgent = (path: string) => (app.agents.length > 0 ? server.url + path : undefined);
  const places = {
    A2A: ofAgent("/a2a"),
    gRPC: server.grpcAddress,
    MCP: `${server.url}/mcp`,
    "AG-UI": ofAgent("/ag-ui"),
    Console: page,
  };
  const serving = { name: app.name, url: server.url, places };
  if (dev && process.send) {
    process.send(serving);
    process.once("disconnect", () => process.kill(process.pid));
  } else announce(serving, json);
  await stopping;
  await server.close();
}

export interface Serving {
  name: string;
  url: string;
  places: Record<string, string | undefined>;
}

export function announce(serving: Serving, json: boolean | undefined): void {
  const lines = Object.entries(serving.places).map(([what, place]) => (place ? `  ${what.padEnd(8)}${place}\n` : ""));
  print(json ? `${JSON.stringify(serving)}\n` : `Serving ${serving.name} at ${serving.url}\n${lines.join("")}`);
}

type Write = typeof process.stdout.write;
/** Resolves once the client has gone. */
type Speak = (engine: Engine, app: App, write: Write) => Promise<void>;

const overMcp: Speak = async (engine, app, write) => {
  const { mcpOverStdio } = await import("../protocols/mcp/server/stdio.ts");
  const { calls } = await mcpOverStdio(engine, app, { input: process.stdin, write, maxBody: MAX_BODY });
  await atMost(LAST_CALLS_MS, calls);
};

const overEditor: Speak = async (engine, app, write) => {
  const [{ serveToEditor }, { ndJsonStream }] = await Promise.all([
    import("../runtime/editor-server.ts"),
    import("@agentclientprotocol/sdk"),
  ]);
  const output = new WritableStream<Uint8Array>({
    write: (chunk) => new Promise((written) => write(chunk, () => written())),
  });
  await serveToEditor(engine, app, ndJsonStream(output, Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>));
};

async function serveStdio(load: () => Promise<App>, { store, retain }: ServeOptions, speak: Speak): Promise<void> {
  // Standard output is the protocol's alone. Whatever else is written there goes to standard error.
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  // A client that was killed has closed these pipes, and a write under way must still finish.
  process.stdout.on("error", noop);
  process.stderr.on("error", noop);

  const app = await load();
  const stopping = stopRequested();
  const engine = await openEngine(app, { store, retain });
  await Promise.race([stopping, speak(engine, app, write)]).finally(() => engine.close());
  await new Promise((flushed) => write("", flushed));
}
