import { pathToFileURL } from "node:url";
import { NotSentError } from "../../../core/errors.ts";
import { digest } from "../../../core/ids.ts";
import { Changes, noop } from "../../../core/promises.ts";
import { type Caller, forCaller, type ToolsetHost } from "../../../engine/definitions.ts";
import type { Protected } from "../../../engine/outside.ts";
import { Connection, type Identity } from "./connection.ts";
import { SessionExpiredError } from "./errors.ts";
import type { Settings } from "./options.ts";

const MOST_KILLS = 4;

/** A server's connections: one for all, or one for each user where the server is told who that is. */
export class Pool {
  readonly settings: Settings;
  readonly host: ToolsetHost;
  /** The least recently used is first. */
  readonly #current = new Map<string, Connection>();
  /** How many requests are using each connection that has not finished closing. */
  readonly #uses = new Map<Connection, number>();
  readonly #freed = new Changes();
  readonly #protected: Protected | undefined;
  #closed = false;

  constructor(settings: Settings, host: ToolsetHost) {
    this.settings = settings;
    this.host = host;
    const { server, name } = settings;
    const label = `MCP server "${name}"`;
    if ("command" in server) host.outside.allow(label, [server.command, ...(server.args ?? [])]);
    if (!("url" in server)) return;
    host.outside.allow(label, new URL(server.url));
    if (server.oauth !== false) this.#protected = { label, url: new URL(server.url), options: server.oauth ?? {} };
  }

  /**
   * Runs `work` on the caller's connection. It takes a new one if the session had expired, or if the server was killed
   * before it was sent anything or while `work` `onlyReads`.
   */
  async use<T>(caller: Caller, work: (connection: Connection) => Promise<T>, onlyReads = false): Promise<T> {
    const identity = await this.identify(caller);
    const key = this.settings.personal ? digest(JSON.stringify(identity)) : "";
    const server = this.#protected;
    if (!server || identity.headers.authorization) return this.#use(key, identity, work, onlyReads);
    return (await this.host.outside.credentials()).use(server, caller, (token) => {
      if (!token) return this.#use(key, identity, work);
      const headers = { ...identity.headers, authorization: `Bearer ${token.value}` };
      return this.#use(key + token.holder, { ...identity, user: caller.user, headers }, work);
    });
  }

  async #use<T>(
    key: string,
    identity: Identity,
    work: (connection: Connection) => Promise<T>,
    onlyReads = false,
  ): Promise<T> {
    for (let tries = 0; ; tries++) {
      let harmless = true;
      let connection = this.#take(key, identity);
      for (; !connection; connection = this.#take(key, identity)) await this.#freed.next();
      // A session outlasts the token that it began with.
      Object.assign(connection.identity.headers, identity.headers);
      try {
        await connection.ready;
        harmless = onlyReads;
        return await work(connection);
      } catch (error) {
        const { cause } = error as Error;
        if (cause instanceof NotSentError) [connection.spent, harmless] = [true, true];
        const again = connection.killed
          ? harmless && tries < MOST_KILLS
          : tries === 0 && cause instanceof SessionExpiredError;
        if (!again) throw error;
      } finally {
        this.#release(connection);
      }
    }
  }

  /** Like `use`, for work that asks nobody. Its errors name the server. */
  read<T>(caller: Caller, work: (connection: Connection) => Promise<T>): Promise<T> {
    return this.use(
      caller,
      (connection) =>
        work(connection).catch((cause) => {
          throw new Error(connection.describe(cause), { cause });
        }),
      true,
    );
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#freed.tell();
    await Promise.allSettled([...this.#uses.keys()].map((connection) => connection.close()));
  }

  async identify(caller: Caller): Promise<Identity> {
    const { server, roots: given, personal } = this.settings;
    const rule = "url" in server ? server.headers : undefined;
    const headers = Object.entries((await forCaller(rule, caller)) ?? {});
    const roots = await forCaller(given, caller);
    return {
      user: personal ? caller.user : undefined,
      headers: Object.fromEntries(headers.flatMap(([name, value]) => (value ? [[name.toLowerCase(), value]] : []))),
      roots: roots?.map((root) => {
        if (typeof root !== "string") return root;
        return { uri: root.startsWith("file://") ? root : pathToFileURL(root).href };
      }),
    };
  }

  /** Gives nothing while as many connections as are allowed are all in use. */
  #take(key: string, identity: Identity): Connection | undefined {
    if (this.#closed) throw new NotSentError(`MCP server "${this.settings.name}" is closed`);
    let connection = this.#current.get(key);
    if (connection?.spent) this.#retire(key, connection);
    else if (!connection && this.#current.size >= this.settings.connections) {
      const idle = [...this.#current].find(([, other]) => !this.#uses.get(other));
      if (!idle) return undefined;
      this.#retire(...idle);
    }
    if (!connection || connection.spent) connection = new Connection(this.settings, identity, this.host);
    this.#current.delete(key);
    this.#current.set(key, connection);
    this.#uses.set(connection, (this.#uses.get(connection) ?? 0) + 1);
    return connection;
  }

  #retire(key: string, connection: Connection): void {
    this.#current.delete(key);
    connection.spent = true;
    this.#closeIfDone(connection);
  }

  #release(connection: Connection): void {
    this.#uses.set(connection, (this.#uses.get(connection) as number) - 1);
    this.#closeIfDone(connection);
    this.#freed.tell();
  }

  #closeIfDone(connection: Connection): void {
    if (!connection.spent || this.#uses.get(connection) !== 0) return;
    void connection
      .close()
      .catch(noop)
      .then(() => this.#uses.delete(connection));
  }
}
