import type { JournalRecord } from "../../core/records.ts";
import { type Append, type Appended, type Claim, type Command, wakeTimeOf } from "../store.ts";
import { batched } from "./batch.ts";
import type { Database, Query } from "./database.ts";
import type { Lease } from "./lease.ts";
import { keyOf, sought } from "./schema.ts";
import type { Timers, Wake } from "./timers.ts";

/** As the type `hawser.append`. */
function toRow(append: Append, index: number): object {
  const { id, header, joins, epoch, from, to, json, state, updatedAt, release } = append;
  const { app, name, user, contextId: context, key, parent } = header ?? {};
  const key_digest = header && key !== undefined ? keyOf(header.app, header.name, header.user, key) : undefined;
  // biome-ignore format: one row
  return { place: index + 1, id, app, name, user, context, key, key_digest, parent, joins, epoch, start: from, length: to, json, state, held: !release, wake_at: wakeTimeOf(append) ?? undefined, at: updatedAt };
}

/** Writing and reading journals, and who may write each. */
export class Journals {
  readonly #db: Database;
  readonly #lease: Lease;
  readonly #timers: Timers;

  constructor({ db, lease, timers }: { db: Database; lease: Lease; timers: Timers }) {
    this.#db = db;
    this.#lease = lease;
    this.#timers = timers;
  }

  async append(appends: Append[]): Promise<Appended[]> {
    const owner = await this.#lease.owner();
    const write = async (query: Query) => {
      const rows = await query<{ places: number[] | null }>("SELECT hawser.append($1, $2) AS places", [
        owner,
        JSON.stringify(appends.map(toRow)),
      ]);
      if (!rows[0]?.places) this.#lease.lose(owner);
      return new Set(rows[0]?.places);
    };
    const writeWithTimers = async (query: Query) => {
      const places = await write(query);
      const ids = appends
        .filter(({ release }, index) => release?.wakeAt !== undefined && places.has(index + 1))
        .map(({ id }) => id);
      await this.#timers.set(
        query,
        await query<Wake>('SELECT id, app, wake_at AS "wakeAt" FROM hawser.tasks WHERE id = ANY ($1)', [ids]),
      );
      return places;
    };
    const timed = appends.some(({ release }) => release?.wakeAt !== undefined);
    const places = await (timed ? this.#db.transaction(writeWithTimers) : write(this.#db.query));
    if (!(await this.#lease.isStill(owner))) return appends.map(() => "fenced");
    return appends.map(({ header }, index) => (places.has(index + 1) ? "ok" : header ? "duplicate" : "fenced"));
  }

  /** Rows are locked in one order, so that two replicas which want the same tasks cannot deadlock. */
  readonly claim = batched<string, Claim | undefined>(async (ids) => {
    const owner = await this.#lease.owner();
    const rows = await this.#db.query<Claim & { id: string }>(
      `UPDATE hawser.tasks t SET owner = $1, epoch = epoch + 1, orphaned = false, wake_at = NULL
      FROM (
        SELECT id, orphaned FROM hawser.tasks
        WHERE id = ANY ($2) AND coalesce(owner, $1) = (SELECT id FROM hawser.owners WHERE id = $1 FOR KEY SHARE)
        ORDER BY id FOR NO KEY UPDATE
      ) free
      WHERE t.id = free.id RETURNING t.id, epoch, free.orphaned`,
      [owner, ids],
    );
    if (!(await this.#lease.isStill(owner))) return [];
    const claims = new Map(rows.map(({ id, ...claim }) => [id, claim]));
    await this.#timers.taken(ids, claims);
    return ids.map((id) => claims.get(id));
  });

  readonly records = batched<{ id: string; from: number; app: string | undefined }, JournalRecord[]>(async (asks) => {
    const rows = await this.#db.query<{ place: number; json: string }>(
      `SELECT place::int, json FROM unnest($1::text[], $2::int[], $3::text[]) WITH ORDINALITY ask (id, start, app, place),
      LATERAL (
        SELECT position, json FROM hawser.records
        WHERE task = (SELECT n FROM hawser.tasks WHERE id = ask.id AND app = coalesce(ask.app, app)) AND position >= start
        ORDER BY position
      ) found ORDER BY place, position`,
      [asks.map(({ id }) => sought(id)), asks.map(({ from }) => from), asks.map(({ app }) => app)],
    );
    const found = asks.map((): JournalRecord[][] => []);
    for (const { place, json } of rows) found[place - 1]?.push(JSON.parse(json));
    return found.map((appends) => appends.flat());
  });

  async grown(lengths: [string, number][]): Promise<string[]> {
    const rows = await this.#db.query<{ id: string }>(
      "SELECT id FROM unnest($1::text[], $2::int[]) seen (id, length) WHERE length < (SELECT length FROM hawser.tasks WHERE id = seen.id)",
      [lengths.map(([id]) => id), lengths.map(([, length]) => length)],
    );
    return rows.map(({ id }) => id);
  }

  async post({ id, record }: Command): Promise<void> {
    const json = JSON.stringify(record);
    await this.#db.query("INSERT INTO hawser.commands VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", [
      keyOf(id, json),
      id,
      json,
    ]);
  }

  async takeCommands(): Promise<Command[]> {
    const rows = await this.#db.query<{ task: string; json: string }>(
      "DELETE FROM hawser.commands WHERE (SELECT coalesce(owner, $1) = $1 FROM hawser.tasks WHERE id = task) RETURNING task, json",
      [await this.#lease.owner()],
    );
    return rows.map(({ task, json }) => ({ id: task, record: JSON.parse(json) as Command["record"] }));
  }
}
