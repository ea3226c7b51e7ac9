import { specTypeSchemas } from "@modelcontextprotocol/client";
import type { Served } from "../../../engine/definitions.ts";
import type { Engine } from "../../../engine/engine.ts";
import { PAGES_EXTENSION } from "../../../engine/pages.ts";
import { METHOD_NOT_FOUND, RpcError, type RpcId, type RpcMessage } from "../../json-rpc.ts";
import { HANDSHAKE_REVISIONS, META, REVISIONS, SINCE, STATELESS, TASKS_EXTENSION } from "../revisions.ts";
import { Asker } from "./asker.ts";
import { Catalogue } from "./catalogue.ts";
import type { Channel } from "./channel.ts";
import { clientWith, revisionIn, statelessClient, UNKNOWN_CLIENT } from "./client.ts";
import type { Call } from "./follow-call.ts";
import { Listeners, subscriptionTo } from "./listeners.ts";
import { LISTS, Lists } from "./lists.ts";
import { parse } from "./params.ts";
import { callTool, complete, getPrompt, readResource } from "./primitives.ts";
import { type Result, resourceNotFound } from "./results.ts";
import { awaitTask, cancelTask, getTask, updateTask } from "./task-methods.ts";

type Method = (call: Call, catalogue: Catalogue) => Result | undefined | Promise<Result | undefined>;

// An app can gain resources and prompts while it runs, so it always declares them.
const CAPABILITIES = {
  tools: { listChanged: true },
  resources: { subscribe: true, listChanged: true },
  prompts: { listChanged: true },
  completions: {},
  logging: {},
};
const OLDER_TASKS = { cancel: {}, requests: { tools: { call: {} } } };
const DISCOVERY_TTL_MS = 60_000;

const discover: Method = (_, { served: { instructions } }) => ({
  supportedVersions: REVISIONS,
  capabilities: { ...CAPABILITIES, extensions: { [TASKS_EXTENSION]: {}, ...PAGES_EXTENSION } },
  instructions,
  ttlMs: DISCOVERY_TTL_MS,
  cacheScope: "private",
});

const initialize: Method = ({ channel, params }, { served: { name, version, instructions } }) => {
  const { protocolVersion } = parse(specTypeSchemas.InitializeRequestParams, params);
  const revision = HANDSHAKE_REVISIONS.find((known) => known === protocolVersion) ?? HANDSHAKE_REVISIONS[0];
  channel.session = clientWith(revision, params.capabilities as Record<string, unknown>);
  const capabilities = { ...CAPABILITIES, tasks: revision === SINCE.tasks ? OLDER_TASKS : undefined };
  return { protocolVersion: revision, capabilities, serverInfo: { name, version }, instructions };
};

const setLevel: Method = async ({ channel, params }) => {
  await channel.settings.set("level", parse(specTypeSchemas.SetLevelRequestParams, params).level);
  return {};
};

function subscribe(wanted: boolean): Method {
  return async ({ channel, client, params }, catalogue) => {
    const { uri } = parse(specTypeSchemas.SubscribeRequestParams, params);
    if (wanted && !(await catalogue.resource(uri, { user: channel.user })))
      throw resourceNotFound(uri, client.revision);
    await channel.settings.set(subscriptionTo(uri), wanted ? "yes" : undefined);
    return {};
  };
}

const IN_ALL = {
  "tools/call": callTool,
  "resources/read": readResource,
  "prompts/get": getPrompt,
  "completion/complete": complete,
};
const WITH_HANDSHAKE = {
  ...IN_ALL,
  initialize,
  ping: () => ({}),
  "logging/setLevel": setLevel,
  "resources/subscribe": subscribe(true),
  "resources/unsubscribe": subscribe(false),
};
const TASKS = { "tasks/get": getTask, "tasks/cancel": cancelTask };

/** Each revision's methods, beside the lists and `subscriptions/listen`. */
const METHODS = new Map(
  REVISIONS.map((revision) => {
    const methods: Record<string, Method> =
      revision === STATELESS
        ? { ...IN_ALL, ...TASKS, "tasks/update": updateTask, "server/discover": discover }
        : { ...WITH_HANDSHAKE, ...(revision === SINCE.tasks && { ...TASKS, "tasks/result": awaitTask }) };
    return [revision, new Map(Object.entries(methods))];
  }),
);

/** Answers MCP requests in every revision. It keeps nothing of a client between them, so one serves all callers. */
export class Dispatcher {
  readonly engine: Engine;
  readonly asker: Asker;
  readonly listeners: Listeners;
  readonly #catalogue: Catalogue;
  readonly #lists: Lists;
  readonly #meta: Record<string, unknown>;

  constructor(engine: Engine, served: Served) {
    this.engine = engine;
    this.asker = new Asker(engine);
    this.listeners = new Listeners(engine, served);
    this.#catalogue = new Catalogue(engine, served);
    this.#lists = new Lists(this.#catalogue);
    this.#meta = { [META.serverInfo]: { name: served.name, version: served.version } };
  }

  /** Gives the response, or nothing if the caller stopped first. Throws what belongs in an error response. */
  async respond(request: RpcMessage, channel: Channel): Promise<string | undefined> {
    const { id, method = "", params = {} } = request;
    const client = revisionIn(request) === undefined ? (channel.session ?? UNKNOWN_CLIENT) : statelessClient(params);
    const stateless = client.revision === STATELESS;
    const call: Call = {
      engine: this.engine,
      asker: this.asker,
      channel,
      client,
      params,
      meta: params._meta as Call["meta"],
    };
    const run = METHODS.get(client.revision)?.get(method);
    let json: string | undefined;
    if (run) {
      const result = await run(call, this.#catalogue);
      if (result && stateless) {
        result.resultType ??= "complete";
        result._meta = result._meta ? { ...result._meta, ...this.#meta } : this.#meta;
      }
      json = result && JSON.stringify(result);
    } else if (Object.hasOwn(LISTS, method)) json = await this.#list(LISTS[method as keyof typeof LISTS], call);
    else if (method === "subscriptions/listen" && stateless) json = await this.listeners.listen(id as RpcId, call);
    else
      throw new RpcError(METHOD_NOT_FOUND, `Method not found: ${method.slice(0, 100)}`, {
        status: stateless ? 404 : 200,
      });
    return json && `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${json}}`;
  }

  /** A page may be large and is kept as JSON, so the result is put together around it. */
  async #list(
    member: (typeof LISTS)[keyof typeof LISTS],
    { params, client: { revision }, channel: { user } }: Call,
  ): Promise<string> {
    const { members, ttlMs } = await this.#lists.page({ member, cursor: params.cursor, revision, caller: { user } });
    if (revision !== STATELESS) return `{${members}}`;
    return `{${members},${JSON.stringify({ ttlMs, cacheScope: "private", resultType: "complete", _meta: this.#meta }).slice(1)}`;
  }
}
