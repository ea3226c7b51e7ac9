import { specTypeSchemas } from "@modelcontextprotocol/server";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { isObject } from "../../../core/json.ts";
import { describeIssues } from "../../../core/schema.ts";
import type { Served } from "../../../engine/definitions.ts";
import type { Engine } from "../../../engine/engine.ts";
import type { Program } from "../../../engine/program.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND, RpcError, type RpcMessage } from "../../json-rpc.ts";
import { HANDSHAKE_REVISIONS, META, REVISIONS, STATELESS, UNSUPPORTED_REVISION } from "../revisions.ts";
import { Catalogue } from "./catalogue.ts";
import type { Channel, Client } from "./channel.ts";
import { CallFollower, type CallResult, errorResult } from "./follow-call.ts";
import { startCall } from "./start-call.ts";

type Params = Record<string, unknown>;

const CAPABILITIES = { tools: {} };
const CACHE_HINT = '"ttlMs":60000,"cacheScope":"private"';
/** A client that skipped the handshake, or whose session was not passed on. */
const UNKNOWN_CLIENT: Client = { revision: "2025-03-26", canAsk: false };

/** The revision that a request names for itself, which only stateless ones do. */
export function revisionIn({ params }: RpcMessage): unknown {
  return isObject(params?._meta) ? params._meta[META.revision] : undefined;
}

export function unsupportedRevision(requested: unknown): RpcError {
  const data = { supported: REVISIONS, requested };
  return new RpcError(UNSUPPORTED_REVISION, "Unsupported protocol version", { data, status: 400 });
}

/** Answers MCP requests in every revision. It keeps nothing of a client between them, so one serves all callers. */
export class Dispatcher {
  readonly engine: Engine;
  readonly #catalogue: Catalogue;
  readonly #follower: CallFollower;
  readonly #serverInfo: { name: string; version: string };
  readonly #meta: Params;

  constructor(engine: Engine, served: Served) {
    this.engine = engine;
    this.#catalogue = new Catalogue(engine.program as Program, served, engine.log);
    this.#follower = new CallFollower(engine);
    this.#serverInfo = { name: served.name, version: served.version };
    this.#meta = { [META.serverInfo]: this.#serverInfo };
  }

  /** Takes a client's response to a request of ours. */
  receive(response: RpcMessage): void {
    this.#follower.receive(response);
  }

  /** Gives the response, or nothing if the caller stopped first. Throws what belongs in an error response. */
  async respond(request: RpcMessage, channel: Channel): Promise<string | undefined> {
    const result = await this.#result(request, channel);
    return result && `{"jsonrpc":"2.0","id":${JSON.stringify(request.id)},"result":${result}}`;
  }

  #result(request: RpcMessage, channel: Channel): string | Promise<string | undefined> {
    const { method, params = {} } = request;
    const client = revisionIn(request) === undefined ? (channel.session ?? UNKNOWN_CLIENT) : statelessClient(params);
    const stateless = client.revision === STATELESS;
    if (method === "tools/call") return this.#callTool(params, client, channel);
    if (method === "tools/list") {
      return this.#catalogue
        .json()
        .then((tools) => (stateless ? this.#cacheable(`"tools":${tools}`) : `{"tools":${tools}}`));
    }
    if (method === "server/discover" && stateless) {
      return this.#cacheable(JSON.stringify({ supportedVersions: REVISIONS, capabilities: CAPABILITIES }).slice(1, -1));
    }
    if (method === "initialize" && !stateless) return this.#initialize(params, channel);
    if (method === "ping" && !stateless) return "{}";
    throw new RpcError(METHOD_NOT_FOUND, `Method not found: ${method?.slice(0, 100)}`, {
      status: stateless ? 404 : 200,
    });
  }

  #cacheable(members: string): string {
    return `{${members},${CACHE_HINT},"resultType":"complete","_meta":${JSON.stringify(this.#meta)}}`;
  }

  #initialize(params: Params, channel: Channel): string {
    const { protocolVersion, capabilities } = parse(specTypeSchemas.InitializeRequestParams, params);
    const revision = HANDSHAKE_REVISIONS.find((known) => known === protocolVersion) ?? HANDSHAKE_REVISIONS[0];
    channel.session = { revision, canAsk: canAsk(capabilities) };
    return JSON.stringify({ protocolVersion: revision, capabilities: CAPABILITIES, serverInfo: this.#serverInfo });
  }

  async #callTool(params: Params, client: Client, channel: Channel): Promise<string | undefined> {
    const { name, _meta: meta } = parse(specTypeSchemas.CallToolRequestParams, params);
    const target = await this.#catalogue.find(name);
    if (!target) throw new RpcError(INVALID_PARAMS, `Unknown tool: ${name.slice(0, 200)}`);
    const { requestState, inputResponses } = params;
    const args = (params.arguments ?? {}) as Params;
    const started = startCall(this.engine, { target, user: channel.user, args, meta, requestState });
    // Without a state nothing has been asked, so there is nothing that a reply could answer.
    const replies = requestState === undefined ? undefined : inputResponses;
    const result: CallResult | undefined =
      typeof started === "string"
        ? errorResult(started)
        : await this.#follower.follow(await started, { channel, client, progressToken: meta?.progressToken, replies });
    if (result && client.revision === STATELESS) {
      result.resultType ??= "complete";
      result._meta = result._meta ? { ...result._meta, ...this.#meta } : this.#meta;
    }
    return result && JSON.stringify(result);
  }
}

function statelessClient(params: Params): Client {
  const { [META.revision]: revision, [META.capabilities]: capabilities } = params._meta as Params;
  if (typeof revision === "string" && revision !== STATELESS) throw unsupportedRevision(revision);
  if (revision !== STATELESS || !isObject(capabilities)) throw missingEnvelope();
  return { revision, canAsk: canAsk(capabilities) };
}

export function missingEnvelope(): RpcError {
  return new RpcError(INVALID_PARAMS, `"_meta" needs "${META.revision}" and "${META.capabilities}"`, { status: 400 });
}

/** A client that names no mode has forms. */
function canAsk({ elicitation }: Params): boolean {
  return isObject(elicitation) && (elicitation.form !== undefined || elicitation.url === undefined);
}

function parse<T>(schema: StandardSchemaV1<unknown, T>, params: Params): T {
  const parsed = schema["~standard"].validate(params) as StandardSchemaV1.Result<T>;
  if (parsed.issues) throw new RpcError(INVALID_PARAMS, `Invalid params: ${describeIssues(parsed.issues)}`);
  return parsed.value;
}
