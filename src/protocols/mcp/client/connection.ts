import type { ServerCapabilities } from "@modelcontextprotocol/client";
import { causesOf, messageOf, NotSentError } from "../../../core/errors.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import { atMost, noop } from "../../../core/promises.ts";
import type { Root } from "../../../core/sampling.ts";
import type { User } from "../../../core/task.ts";
import { LIST_NAMES, type ListName, type ToolsetHost } from "../../../engine/definitions.ts";
import { INVALID_REQUEST, METHOD_NOT_FOUND, RpcError } from "../../json-rpc.ts";
import { META, metaIn, STATELESS } from "../revisions.ts";
import { backOff, pause } from "./back-off.ts";
import { isFinalRefusal, isNotSent, NotStartedError, refusalIn } from "./errors.ts";
import { Floor } from "./floor.ts";
import { Lists } from "./lists.ts";
import { type Agreement, initialize, negotiate } from "./negotiate.ts";
import type { Settings } from "./options.ts";
import { type Answerer, Rpc, type RpcOwner, type ServerRequest } from "./rpc.ts";
import type { Transport } from "./transport.ts";

/** How long an older stdio server may ignore `server/discover` before it is sent `initialize`. */
const PROBE_MS = 3000;
/** How long the first listing waits for the subscription that would tell of changes to it. */
const SUBSCRIBE_MS = 1000;
const ACKNOWLEDGED = "notifications/subscriptions/acknowledged";

/** Whom a connection is for. */
export interface Identity {
  user?: User;
  headers: Record<string, string>;
  roots?: Root[];
}

/** What a call that follows one of the server's tasks wants to hear of. */
interface TaskListener {
  changed(): void;
  progressed(params: JsonObject): void;
  answer: Answerer;
}

/** One connection to a server, from negotiation to its end. It is never reopened. */
export class Connection implements RpcOwner {
  /** Whether it takes no more work. */
  spent = false;
  /** Whether something else has killed its process, which says nothing about the next one. */
  killed = false;
  /** Whether the server has said that its tools have changed, since they were last looked at. */
  announced = false;
  readonly ready: Promise<void>;
  readonly identity: Identity;
  readonly lists = new Lists(this);
  rpc!: Rpc;
  revision = "";
  capabilities: ServerCapabilities = {};
  info: unknown;
  instructions: string | undefined;
  /** Set for an older server, whose questions may not say which call they belong to. */
  floor: Floor | undefined;
  readonly #settings: Settings;
  readonly #host: ToolsetHost;
  readonly #tasks = new Map<unknown, TaskListener>();
  readonly #closed = new AbortController();
  #closing: Promise<void> | undefined;
  #transport: (Transport & { lastWords?: string }) | undefined;

  constructor(settings: Settings, identity: Identity, host: ToolsetHost) {
    this.#settings = settings;
    this.identity = identity;
    this.#host = host;
    this.ready = this.#open();
  }

  get stateless(): boolean {
    return this.revision === STATELESS;
  }

  offers(list: ListName): boolean {
    return Boolean(this.capabilities[list]);
  }

  /** A request that the server should answer at once, with no question. */
  async ask(method: string, params?: JsonObject): Promise<JsonObject> {
    const { start } = this.#settings.timeouts;
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(new Error(`no reply to ${method} in ${start} ms`)), start);
    try {
      return await this.rpc.request(method, params, { signal: abort.signal });
    } finally {
      clearTimeout(timer);
    }
  }

  /** Tells the listener of a task until the signal aborts. */
  watchTask(taskId: string, listener: TaskListener, signal: AbortSignal): void {
    this.#tasks.set(taskId, listener);
    signal.addEventListener("abort", () => this.#tasks.get(taskId) === listener && this.#tasks.delete(taskId));
    if (!this.stateless) return;
    const listening = new AbortController();
    signal.addEventListener("abort", () => listening.abort());
    const onNotification = (method: string, { notifications: taken }: JsonObject) => {
      if (method !== ACKNOWLEDGED || (isObject(taken) && taken.taskIds)) listener.changed();
      else listening.abort();
    };
    const options = { signal: listening.signal, onNotification };
    // Polling goes on, so a server that will not notify costs only time.
    this.rpc.request("subscriptions/listen", { notifications: { taskIds: [taskId] } }, options).catch(noop);
  }

  /** What went wrong, as a sentence that names the server. A running server's standard error is for the log alone. */
  describe(error: unknown): string {
    const told = causesOf(error).find(isNotSent)?.message;
    const ended = error instanceof RpcError ? undefined : this.#transport?.ended;
    return `MCP server "${this.#settings.name}" ${ended ?? told ?? `failed: ${messageOf(error)}`}`;
  }

  close(): Promise<void> {
    this.spent = true;
    this.#closed.abort();
    this.#closing ??= Promise.resolve(this.#transport?.close()).finally(() => this.rpc?.ended());
    return this.#closing;
  }

  async answer(request: ServerRequest, signal: AbortSignal, own: Answerer | undefined): Promise<object> {
    const { method, params } = request;
    const { name, offered } = this.#settings;
    if (method === "ping") return {};
    if (method === "roots/list" && this.identity.roots) return { roots: this.identity.roots };
    const wanted = { "elicitation/create": offered.elicitation, "sampling/createMessage": offered.sampling }[method];
    if (!wanted) throw new RpcError(METHOD_NOT_FOUND, `This client does not offer ${method}`);
    const related = metaIn(params, META.relatedTask);
    const answer = own ?? (isObject(related) ? this.#tasks.get(related.taskId)?.answer : this.floor?.answerer());
    if (answer) {
      const reply: { _meta?: object } = await answer(request, signal);
      return isObject(related) ? { ...reply, _meta: { ...reply._meta, [META.relatedTask]: related } } : reply;
    }
    this.#host.log("warning", `MCP server "${name}" sent ${method}, which was refused: it is not clear for which call`);
    throw new RpcError(INVALID_REQUEST, "The client cannot tell which call this request belongs to. Call again.");
  }

  notified(method: string, params: JsonObject): void {
    if (method === "notifications/tasks/status") this.#tasks.get(params.taskId)?.changed();
    const related = method === "notifications/progress" && metaIn(params, META.relatedTask);
    if (isObject(related)) this.#tasks.get(related.taskId)?.progressed(params);
    if (method === "notifications/message") {
      this.#host.log("debug", `MCP server "${this.#settings.name}" logged: ${JSON.stringify(params.data)}`);
    }
    const list = LIST_NAMES.find((list) => method === `notifications/${list}/list_changed`);
    if (!list) return;
    this.announced ||= list === "tools";
    this.lists.drop(list);
    this.#host.changed(list);
  }

  complained(message: string): void {
    this.#host.log(
      "warning",
      `MCP server "${this.#settings.name}" sent an error that names no request: ${message.slice(0, 500)}`,
    );
  }

  interrupted(): void {
    this.lists.drop();
  }

  ended(): void {
    const { ended, lastWords = "" } = this.#transport ?? {};
    this.killed ||= !this.#closed.signal.aborted && /^was ended by SIG(KILL|TERM)/.test(ended ?? "");
    // An attempt that failed is followed by another.
    if (!this.revision) return;
    if (ended && !this.#closed.signal.aborted)
      this.#host.log("warning", `MCP server "${this.#settings.name}" ${ended}${lastWords}`);
    this.spent = true;
    this.#closed.abort();
  }

  async #open(): Promise<void> {
    const { timeouts, offered } = this.#settings;
    const late = Promise.withResolvers<never>();
    const tooLate = () => late.reject(new NotSentError(`did not start within ${timeouts.start} ms`));
    const timer = setTimeout(tooLate, timeouts.start);
    try {
      Object.assign(this, await Promise.race([this.#agree(), late.promise]));
      if (this.spent || this.#transport?.ended) throw new Error("it was closed while starting");
    } catch (cause) {
      const [what, words] = [this.describe(cause), this.#transport?.lastWords ?? ""];
      const { exposed } = this.#host.outside;
      if (exposed && words) this.#host.log("warning", what + words);
      const message = exposed ? what : what + words;
      await this.close().catch(noop);
      throw new NotStartedError(message, { cause });
    } finally {
      clearTimeout(timer);
    }
    if (this.stateless) await this.#subscribe();
    else if (offered.elicitation || offered.sampling)
      this.floor = new Floor(!this.rpc.transport.onlyReplies, timeouts.idle);
  }

  async #agree(): Promise<Agreement> {
    const { server, offered, timeouts } = this.#settings;
    if ("app" in server) {
      const { memoryTransport } = await import("./memory-transport.ts");
      const app = this.#settings.inspection?.running ?? (await this.#host.openApp(server.app));
      return negotiate(
        this.#over((rpc) => memoryTransport(app, this.identity.user, rpc)),
        offered,
      );
    }
    if ("url" in server) return this.#agreeOverHttp(new URL(server.url), server.transport);
    const { StdioTransport } = await import("./stdio-transport.ts");
    const launch = () => this.#over((rpc) => new StdioTransport(server, rpc, this.#host.log));
    return negotiate(launch(), offered, Math.min(PROBE_MS, timeouts.start / 2)).catch((error) => {
      // Some older servers exit on a request that they do not know.
      if (!this.#transport?.ended?.startsWith("exited")) throw error;
      return initialize(launch(), offered);
    });
  }

  async #agreeOverHttp(url: URL, transport: "http" | "sse" | undefined): Promise<Agreement> {
    const { offered } = this.#settings;
    const { headers } = this.identity;
    const overSse = async () => {
      const { SseTransport } = await import("./sse-transport.ts");
      return initialize(
        this.#over((rpc) => new SseTransport(url, headers, rpc)),
        offered,
      );
    };
    if (transport === "sse") return overSse();
    const { HttpTransport } = await import("./http-transport.ts");
    const rpc = this.#over((rpc) => new HttpTransport(url, headers, rpc));
    return negotiate(rpc, offered).catch((error) => {
      if (transport || ![400, 404, 405].includes(refusalIn(error)?.status ?? 0)) throw error;
      return overSse().catch(() => Promise.reject(error));
    });
  }

  #over(make: (rpc: Rpc) => Transport): Rpc {
    if (this.spent) throw new Error("it was closed while starting");
    const rpc = new Rpc(this, this.#settings.inspection?.tap);
    rpc.transport = make(rpc);
    this.#transport = rpc.transport;
    this.rpc = rpc;
    return rpc;
  }

  /** Keeps a subscription to list changes open, for as long as the server takes one. */
  async #subscribe(): Promise<void> {
    const changing = LIST_NAMES.filter((list) => this.capabilities[list]?.listChanged);
    if (changing.length === 0) return;
    const notifications = Object.fromEntries(changing.map((list) => [`${list}ListChanged`, true]));
    const { signal } = this.#closed;
    const opened = Promise.withResolvers<void>();
    let failures = 0;
    let since = 0;
    const onNotification = (method: string) => {
      if (method !== ACKNOWLEDGED) return;
      if (since > 0) for (const list of changing) this.notified(`notifications/${list}/list_changed`, {});
      since = Date.now();
      opened.resolve();
    };
    const keepOpen = async () => {
      while (!signal.aborted) {
        const began = Date.now();
        const listening = this.rpc.request("subscriptions/listen", { notifications }, { onNotification });
        const refused = await listening.then(() => since === 0, isFinalRefusal);
        opened.resolve();
        if (refused) return;
        this.lists.drop();
        failures = Date.now() - began > backOff(failures) ? 0 : failures + 1;
        await pause(backOff(failures), signal);
      }
    };
    void keepOpen();
    await atMost(SUBSCRIBE_MS, opened.promise);
  }
}
