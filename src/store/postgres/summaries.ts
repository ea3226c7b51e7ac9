import type { Filter, Header, Page, Store, Summary } from "../store.ts";
import { batched } from "./batch.ts";
import type { Database } from "./database.ts";
import { keyOf, sameAs, sought } from "./schema.ts";

function conditionsOf(filter: Filter & Partial<Page>): { where: string; values: unknown[] } {
  const { app, name, user, contextId, states, since, undelegated, after } = filter;
  const conditions = ["true"];
  const values: unknown[] = [];
  const add = (value: unknown, condition: (parameter: string) => string) =>
    value !== undefined &&
    conditions.push(condition(`$${values.push(typeof value === "string" ? sought(value) : value)}`));
  add(app, (it) => `app = ${it}`);
  add(name, (it) => `name = ${it}`);
  add(user, (it) => (user ? sameAs('"user"', it) : `"user" = ${it}`));
  add(contextId, (it) => sameAs("context", it));
  add(states, (it) => `state = ANY (${it})`);
  add(since, (it) => `updated_at >= ${it}`);
  add(after?.updatedAt, (it) => `(updated_at, id) < (${it}, $${values.push(sought(after?.id ?? ""))})`);
  if (undelegated) conditions.push("parent IS NULL");
  return { where: `WHERE ${conditions.join(" AND ")}`, values };
}

/** Finding tasks without reading their journals. */
export function summariesIn(db: Database): Pick<Store, "summary" | "findByKey" | "conversation" | "list" | "count"> {
  async function select(rest: string, values: unknown[]): Promise<Summary[]> {
    const rows = await db.query<Summary>(
      `SELECT id, app, name, "user", context AS "contextId", parent, state, length, created_at AS "createdAt",
        updated_at AS "updatedAt", owner IS NOT NULL OR coalesce(wake_at <= $${values.length + 1}, false) AS active
      FROM hawser.tasks ${rest}`,
      [...values, Date.now()],
    );
    return rows.map((row) => ({ ...row, parent: row.parent ?? undefined }));
  }

  const byKey = batched<string, string | undefined>(async (keys) => {
    const rows = await db.query<{ key_digest: string; id: string }>(
      "SELECT key_digest, id FROM hawser.tasks WHERE key_digest = ANY ($1)",
      [keys],
    );
    const ids = new Map(rows.map((row) => [row.key_digest, row.id]));
    return keys.map((key) => ids.get(key));
  });

  return {
    summary: batched(async (ids: string[]) => {
      const found = new Map(
        (await select("WHERE id = ANY ($1)", [ids.map(sought)])).map((summary) => [summary.id, summary]),
      );
      return ids.map((id) => found.get(id));
    }),
    findByKey: ({ app, name, user, key }) => byKey(keyOf(app, name, user, key)),
    conversation: ({ app, name, user, contextId }: Header, after = "") =>
      select(
        `WHERE ${sameAs("context", "$1")} AND "user" = $2 AND name = $3 AND app = $4
        AND n > coalesce((SELECT n FROM hawser.tasks WHERE id = $5), 0) ORDER BY n`,
        [contextId, user, name, app, after],
      ),
    list(filter) {
      const { where, values } = conditionsOf(filter);
      return select(`${where} ORDER BY updated_at DESC, id DESC LIMIT $${values.push(filter.limit)}`, values);
    },
    async count(filter) {
      const { where, values } = conditionsOf(filter);
      const [row] = await db.query<{ count: number }>(`SELECT count(*) FROM hawser.tasks ${where}`, values);
      return row?.count ?? 0;
    },
  };
}
