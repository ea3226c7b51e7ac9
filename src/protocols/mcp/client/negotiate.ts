import type { ServerCapabilities } from "@modelcontextprotocol/client";
import { NotSentError } from "../../../core/errors.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { atMost, handled } from "../../../core/promises.ts";
import { VERSION } from "../../../core/version.ts";
import { RpcError } from "../../json-rpc.ts";
import {
  HANDSHAKE_REVISIONS,
  META,
  metaIn,
  REVISIONS,
  STATELESS,
  TASKS_EXTENSION,
  UNSUPPORTED_REVISION,
} from "../revisions.ts";
import { isPassing } from "./errors.ts";
import type { Rpc } from "./rpc.ts";

const CLIENT_INFO = { name: "hawser", version: VERSION };

export interface Agreement {
  revision: string;
  capabilities: ServerCapabilities;
  info?: unknown;
  instructions?: string;
}

function agreement(revision: string, result: JsonObject): Agreement {
  const { capabilities, instructions, serverInfo: info = metaIn(result, META.serverInfo) } = result;
  return {
    revision,
    capabilities: isObject(capabilities) ? capabilities : {},
    info,
    instructions: typeof instructions === "string" ? instructions : undefined,
  };
}

/** Tries the stateless revision, and then the handshake. An older server may ignore the first for `probeMs`. */
export async function negotiate(rpc: Rpc, offered: JsonObject, probeMs?: number): Promise<Agreement> {
  const envelope = {
    [META.revision]: STATELESS,
    "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
    [META.capabilities]: { ...offered, extensions: { ...(offered.extensions as object), [TASKS_EXTENSION]: {} } },
  };
  const probe = handled(discover(rpc, envelope));
  let silent = probeMs !== undefined;
  const heard = () => {
    silent = false;
  };
  if (probeMs !== undefined) await atMost(probeMs, probe.finally(heard));
  const stateless = (discovered: JsonObject) => {
    rpc.envelope = envelope;
    return agreement(STATELESS, discovered);
  };
  const found = silent ? undefined : await probe;
  if (found) return stateless(found);
  try {
    return await initialize(rpc, offered);
  } catch (error) {
    // A server that was only slow to start has answered the probe by now.
    const late = !silent && error instanceof RpcError && (await probe);
    if (!late) throw error;
    return stateless(late);
  }
}

/** Gives nothing for a server of an older revision. */
async function discover(rpc: Rpc, _meta: JsonObject, again = true): Promise<JsonObject | undefined> {
  try {
    const result = await rpc.request("server/discover", { _meta });
    return hasStateless(result.supportedVersions) && isObject(result.capabilities) ? result : undefined;
  } catch (error) {
    if (error instanceof NotSentError) throw error;
    if (!(error instanceof RpcError)) {
      if (rpc.transport.streams) return undefined;
      throw error;
    }
    if (isPassing(error.status)) throw error;
    const invited = error.code === UNSUPPORTED_REVISION && isObject(error.data) && hasStateless(error.data.supported);
    return invited && again ? discover(rpc, _meta, false) : undefined;
  }
}

/** Throws if the server lists revisions, and we have none of them. */
function hasStateless(revisions: unknown): boolean {
  if (!Array.isArray(revisions) || revisions.length === 0) return false;
  if (!REVISIONS.some((known) => revisions.includes(known))) throw unsupported(revisions);
  return revisions.includes(STATELESS);
}

function unsupported(revision: unknown): NotSentError {
  return new NotSentError(`speaks revision ${JSON.stringify(revision)}, which is not supported`);
}

export async function initialize(rpc: Rpc, offered: JsonObject): Promise<Agreement> {
  const greet = (protocolVersion: string) =>
    rpc.request("initialize", { protocolVersion, capabilities: offered, clientInfo: CLIENT_INFO });
  const [latest, ...earlier] = HANDSHAKE_REVISIONS;
  const result = await greet(latest).catch((error) => {
    // A server should answer in a revision of its own, but the specification also shows a refusal that lists them.
    const supported = error instanceof RpcError && isObject(error.data) && error.data.supported;
    const shared = Array.isArray(supported) && earlier.find((known) => supported.includes(known));
    if (!shared) throw error;
    return greet(shared);
  });
  const { protocolVersion } = result;
  const revision = HANDSHAKE_REVISIONS.find((known) => known === protocolVersion);
  if (!revision) throw unsupported(protocolVersion);
  rpc.transport.agree?.(revision);
  await rpc.notify("notifications/initialized");
  await rpc.transport.listen?.();
  return agreement(revision, result);
}
