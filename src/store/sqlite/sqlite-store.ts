import { realpathSync, writeFileSync } from "node:fs";
import { newId } from "../../core/ids.ts";
import type { Memory } from "../../core/memory.ts";
import type { JournalRecord } from "../../core/records.ts";
import { inUse, type Row } from "../rows.ts";
import { Secrets } from "../secrets.ts";
import type {
  Append,
  Appended,
  Change,
  Claim,
  Command,
  Delivery,
  DueHook,
  Embedding,
  Filter,
  Header,
  Holder,
  Hook,
  Page,
  SecretName,
  Store,
  Summary,
} from "../store.ts";
import { type Database, openDatabase, type Statement } from "./database.ts";
import { conditionsOf } from "./filter.ts";
import { matchVector, matchWords, readHolders, readMemories, readState } from "./memory.ts";
import { Owners } from "./owners.ts";
import { countTasks } from "./tally.ts";
import { dumpRows, loadRows } from "./transfer.ts";
import { WriteThread } from "./write-thread.ts";
import { prepareWrites, type Write } from "./writes.ts";

const SUMMARY = `
  SELECT id, app, name, user, context AS contextId, parent, state, length,
    created_at AS createdAt, updated_at AS updatedAt,
    owner IS NOT NULL OR coalesce(wake_at <= unixepoch('subsec') * 1000, 0) AS active
  FROM tasks`;
const DUE_AT_ONCE = 1000;

/** Reads on the calling thread, where WAL mode never makes them wait. */
export class SqliteStore implements Store {
  readonly #owner = newId();
  readonly #db: Database;
  readonly #owners: Owners | undefined;
  readonly #writer: Pick<WriteThread, "writeAll" | "close">;
  readonly #secrets: Secrets;
  readonly #statements = new Map<string, Statement>();
  #closing: Promise<void> | undefined;
  #reads = 0;
  #sharing = false;
  #queued: { write: Write; done: PromiseWithResolvers<unknown> }[] = [];

  constructor(path: string) {
    this.#db = openDatabase(path);
    if (path === ":memory:") {
      const writeAll = prepareWrites(this.#db, this.#owner);
      this.#writer = { writeAll: async (writes) => writeAll(writes), close: async () => {} };
      this.#secrets = new Secrets();
    } else {
      const real = realpathSync(path);
      this.#owners = new Owners(this.#db, real, this.#owner);
      this.#writer = new WriteThread(real, this.#owner);
      this.#secrets = new Secrets(`${real}-key`);
    }
  }

  append(appends: Append[]): Promise<Appended[]> {
    return this.#write({ op: "append", appends });
  }

  async claim(id: string): Promise<Claim | undefined> {
    const row = this.#sql("SELECT owner, epoch FROM tasks WHERE id = ?").get(id);
    if (!row) return undefined;
    const orphaned = row.owner !== null && row.owner !== this.#owner;
    if (orphaned && this.#isAlive(row.owner)) return undefined;
    return (await this.#write({ op: "claim", id, epoch: row.epoch })) ? { epoch: row.epoch + 1, orphaned } : undefined;
  }

  /** A lock is lost only with its process. */
  onLoss(): void {}

  async summary(id: string): Promise<Summary | undefined> {
    return this.#summaries("WHERE id = ?", id)[0];
  }

  async records(id: string, from = 0, app?: string): Promise<JournalRecord[]> {
    const rows = this.#sql(`
      SELECT json FROM tasks JOIN records ON position >= (n << 30) + ? AND position < (n + 1) << 30
      WHERE id = ? AND app = coalesce(?, app) ORDER BY position`).all(from, id, app ?? null);
    return rows.length === 1
      ? JSON.parse(rows[0].json)
      : rows.flatMap((row) => JSON.parse(row.json) as JournalRecord[]);
  }

  async findByKey({
    app,
    name,
    user,
    key,
  }: Required<Omit<Header, "contextId" | "parent">>): Promise<string | undefined> {
    const find = this.#sql("SELECT id FROM tasks WHERE key = ? AND user = ? AND name = ? AND app = ?");
    return find.get(key, user, name, app)?.id;
  }

  async conversation({ app, name, user, contextId }: Header, after = ""): Promise<Summary[]> {
    const where = `WHERE context = ? AND user = ? AND name = ? AND app = ?
      AND n > coalesce((SELECT n FROM tasks WHERE id = ?), 0) ORDER BY n`;
    return this.#summaries(where, contextId, user, name, app, after);
  }

  async list(filter: Filter & Page): Promise<Summary[]> {
    const { where, values } = conditionsOf(filter);
    return this.#summaries(`${where} ORDER BY updated_at DESC, id DESC LIMIT ?`, ...values, filter.limit);
  }

  async count(filter: Filter): Promise<number> {
    return countTasks(this.#sql, filter);
  }

  async due(app: string): Promise<string[]> {
    const dead: string[] = [];
    const nextOwner = this.#sql("SELECT min(owner) AS owner FROM tasks WHERE owner > ?");
    for (let { owner } = nextOwner.get(""); owner !== null; { owner } = nextOwner.get(owner)) {
      if (!this.#isAlive(owner)) dead.push(owner);
    }
    const rows = this.#sql(`
      SELECT n, id FROM tasks INDEXED BY tasks_wake WHERE app = ?1 AND wake_at <= ?2
      UNION ALL
      SELECT n, id FROM tasks INDEXED BY tasks_owner
      WHERE owner IN (SELECT value FROM json_each(?3)) AND owner IS NOT NULL AND app = ?1
      LIMIT ${DUE_AT_ONCE}`).all(app, Date.now(), JSON.stringify(dead));
    return rows.sort((a, b) => a.n - b.n).map((row) => row.id);
  }

  async grown(lengths: [string, number][]): Promise<string[]> {
    const rows = this.#sql(`
      SELECT tasks.id FROM json_each(?) AS seen JOIN tasks ON tasks.id = seen.value ->> 0
      WHERE tasks.length > seen.value ->> 1`).all(JSON.stringify(lengths));
    return rows.map((row) => row.id);
  }

  async post({ id, record }: Command): Promise<void> {
    await this.#write({ op: "post", id, json: JSON.stringify(record) });
  }

  async takeCommands(): Promise<Command[]> {
    const any = this.#sql("SELECT 1 FROM commands CROSS JOIN tasks ON id = task WHERE owner = ? LIMIT 1");
    if (!any.get(this.#owner)) return [];
    const rows = await this.#write<{ task: string; json: string }[]>({ op: "take" });
    return rows.map(({ task, json }) => ({ id: task, record: JSON.parse(json) as Command["record"] }));
  }

  async putHook(task: string, id: string, value: string): Promise<void> {
    await this.#write({ op: "put-hook", task, id, sealed: this.#secrets.seal(value) });
  }

  async removeHook(task: string, id: string): Promise<void> {
    await this.#write({ op: "remove-hook", task, id });
  }

  async hooks(task: string): Promise<Hook[]> {
    const rows = this.#sql("SELECT id, sealed FROM hooks WHERE task = ? ORDER BY n").all(task);
    return rows.map(({ id, sealed }) => ({ task, id, value: () => this.#secrets.open(sealed) }));
  }

  async takeHooks(app: string, limit: number): Promise<DueHook[]> {
    const held = this.#sql("SELECT DISTINCT owner FROM hooks WHERE owner IS NOT NULL").all();
    const dead = held.flatMap(({ owner }) => (this.#isAlive(owner) ? [] : [owner]));
    const rows = this.#sql(`
      SELECT n, task, id, sealed, owner FROM hooks
      WHERE app = ? AND due_at <= ? AND (owner IS NULL OR owner IN (SELECT value FROM json_each(?)))
      ORDER BY due_at LIMIT ?`).all(app, Date.now(), JSON.stringify(dead), limit);
    const claims = rows.map(async ({ n, task, id, sealed, owner }): Promise<DueHook[]> => {
      const json = await this.#write<string | undefined>({ op: "claim-hook", n, from: owner });
      if (json === undefined) return [];
      const save: DueHook["save"] = (delivery, release) => this.#write({ op: "move-hook", n, delivery, release });
      return [{ task, id, value: () => this.#secrets.open(sealed), delivery: JSON.parse(json) as Delivery, save }];
    });
    return (await Promise.all(claims)).flat();
  }

  change(holder: Holder, change: Change, once?: string): Promise<number> {
    return this.#write({ op: "change", holder, change, once });
  }

  async state(holder: Holder, key?: string): Promise<[string, string][]> {
    return readState(this.#sql, holder, key);
  }

  async memories(holder: Holder, limit: number, offset: number): Promise<Memory[]> {
    return readMemories(this.#sql, holder, limit, offset);
  }

  async searchMemories(holder: Holder, query: string | Embedding, limit: number): Promise<Memory[]> {
    return typeof query === "string"
      ? matchWords(this.#sql, holder, query, limit)
      : matchVector(this.#sql, holder, query, limit);
  }

  async holders(filter: { app?: string; user?: string }): Promise<Holder[]> {
    return readHolders(this.#sql, filter);
  }

  async getValue(app: string, key: string): Promise<string | undefined> {
    return this.#sql("SELECT value FROM shared_values WHERE app = ? AND key = ?").get(app, key)?.value;
  }

  async setValue(app: string, key: string, value: string | undefined, user = ""): Promise<void> {
    await this.#write({ op: "set", app, key, value, user });
  }

  async secret({ app, user, name }: SecretName): Promise<{ text: string; version: number } | undefined> {
    const row = this.#sql("SELECT sealed, version FROM secrets WHERE app = ? AND user = ? AND name = ?").get(
      app,
      user,
      name,
    );
    return row && { text: this.#secrets.open(row.sealed), version: row.version };
  }

  putSecret(name: SecretName, text: string | undefined, version?: number): Promise<boolean> {
    const sealed = text === undefined ? undefined : this.#secrets.seal(text);
    return this.#write({ op: "put-secret", ...name, sealed, version });
  }

  async prune(before: number, app?: string): Promise<number> {
    let total = 0;
    for (let after: number | undefined = 0; after !== undefined;) {
      const batch: { removed: number; next?: number } = await this.#write({ op: "prune", app, before, after });
      total += batch.removed;
      after = batch.next;
    }
    return total;
  }

  async erase(user: string, app?: string): Promise<number> {
    const count = await this.#write<number>({ op: "erase", app, user });
    this.#endSnapshot();
    this.#db.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    return count;
  }

  async backup(path: string): Promise<void> {
    writeFileSync(path, "", { mode: 0o600, flag: "wx" });
    this.#endSnapshot();
    this.#db.prepare("VACUUM INTO ?").run(path);
  }

  async *dump(): AsyncIterable<Row> {
    if (this.#owners?.alone === false) throw inUse();
    this.#endSnapshot();
    yield* dumpRows(this.#db, this.#secrets);
  }

  load(rows: AsyncIterable<Row>): Promise<void> {
    this.#endSnapshot();
    return loadRows(this.#db, this.#secrets, rows);
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    this.#flush();
    await this.#writer.close();
    this.#owners?.close();
    this.#endSnapshot();
    this.#db.close();
  }

  #isAlive(owner: string): boolean {
    return this.#owners?.isAlive(owner) ?? true;
  }

  /** Reads that follow each other with no wait between them share a snapshot, whose locks cost more than a lookup. */
  readonly #sql = (sql: string): Statement => {
    if (this.#owners && this.#reads++ === 0) queueMicrotask(this.#afterMicrotasks);
    else if (this.#reads === 2 && !this.#db.isTransaction) {
      this.#prepared("BEGIN").run();
      this.#sharing = true;
    }
    return this.#prepared(sql);
  };

  readonly #afterMicrotasks = (): void => process.nextTick(this.#endSnapshot);

  readonly #endSnapshot = (): void => {
    if (this.#sharing) this.#prepared("COMMIT").run();
    [this.#reads, this.#sharing] = [0, false];
  };

  #prepared(sql: string): Statement {
    return this.#statements.get(sql) ?? this.#statements.getOrInsert(sql, this.#db.prepare(sql));
  }

  #summaries(where: string, ...values: unknown[]): Summary[] {
    const rows = this.#sql(`${SUMMARY} ${where}`).all(...values);
    return rows.map((row) => ({
      ...row,
      parent: row.parent ?? undefined,
      active: row.active === 1,
    }));
  }

  /** Writes that are asked for together, such as the claims at start, share a transaction. */
  #write<T>(write: Write): Promise<T> {
    const done = Promise.withResolvers<unknown>();
    if (this.#queued.push({ write, done }) === 1) queueMicrotask(() => this.#flush());
    return done.promise as Promise<T>;
  }

  #flush(): void {
    const queued = this.#queued;
    if (queued.length === 0) return;
    this.#queued = [];
    this.#writer.writeAll(queued.map(({ write }) => write)).then(
      (results) => {
        for (const [index, { done }] of queued.entries()) done.resolve(results[index]);
      },
      (error) => {
        for (const { done } of queued) done.reject(error);
      },
    );
  }
}
