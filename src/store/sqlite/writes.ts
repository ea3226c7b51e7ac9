import { type Append, type Appended, wakeTimeOf } from "../store.ts";
import { type Database, transaction } from "./database.ts";
import { type MemoryWrite, prepareMemoryWrites } from "./memory.ts";
import { type OutboxWrite, prepareOutboxWrites } from "./outbox.ts";
import { prepareTally } from "./tally.ts";
import { prepareUpkeep, type UpkeepWrite } from "./upkeep.ts";

export type Write =
  | { op: "append"; appends: Append[] }
  | { op: "claim"; id: string; epoch: number }
  | { op: "post"; id: string; json: string }
  | { op: "set"; app: string; key: string; value: string | undefined; user: string }
  | { op: "take" }
  | MemoryWrite
  | OutboxWrite
  | UpkeepWrite;

/** Gives a function that makes any number of writes in one transaction, and so with one sync. */
export function prepareWrites(db: Database, owner: string): (writes: Write[]) => unknown[] {
  const insertTask = db.prepare(`
    INSERT OR IGNORE INTO tasks
      (id, app, name, user, context, key, parent, state, length, owner, epoch, wake_at, created_at, updated_at)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`);
  const updateTask = db.prepare(`
    UPDATE OR FAIL tasks SET state = ?, length = ?, owner = ?, wake_at = ?, updated_at = ?
    WHERE id = ? AND epoch = ? AND owner = ?`);
  // Most appends change no more than this, which is in no index.
  const lengthen = db.prepare(
    "UPDATE OR FAIL tasks SET length = ? WHERE id = ? AND epoch = ? AND owner = ? AND state = ? AND updated_at = ?",
  );
  const insertRecords = db.prepare(
    "INSERT OR IGNORE INTO records VALUES (((SELECT n FROM tasks WHERE id = ?) << 30) + ?, ?)",
  );
  const insertFirst = db.prepare("INSERT INTO records VALUES (last_insert_rowid() << 30, ?)");
  const anyHook = db.prepare("SELECT 1 FROM hooks LIMIT 1");
  const hooksBehind = db.prepare("UPDATE hooks SET due_at = ? WHERE task = ? AND due_at IS NULL");
  const claim = db.prepare("UPDATE tasks SET owner = ?, epoch = epoch + 1, wake_at = NULL WHERE id = ? AND epoch = ?");
  const post = db.prepare("INSERT OR IGNORE INTO commands VALUES (?, ?)");
  const set = db.prepare("INSERT OR REPLACE INTO shared_values VALUES (?, ?, ?, ?, ?)");
  const unset = db.prepare("DELETE FROM shared_values WHERE app = ? AND key = ?");
  const take = db.prepare(`
    DELETE FROM commands WHERE (SELECT coalesce(owner, ?1) = ?1 FROM tasks WHERE id = task) RETURNING task, json`);
  const tally = prepareTally(db);
  const memory = prepareMemoryWrites(db);
  const upkeep = prepareUpkeep(db);
  const outbox = prepareOutboxWrites(db, owner);

  function append(given: Append): Appended {
    const { id, header, epoch, from, to, json, state, updatedAt: at, release } = given;
    const holder = release ? null : owner;
    const wakeAt = wakeTimeOf(given);
    if (header) {
      const { app, name, user, contextId, key = null, parent = null } = header;
      const row = [id, app, name, user, contextId, key, parent, state, to, holder, epoch, wakeAt, at, at];
      const { changes, lastInsertRowid } = insertTask.run(...row);
      if (changes === 0) return "duplicate";
      insertFirst.run(json);
      tally.made(lastInsertRowid);
      return "ok";
    }
    const same = !release && lengthen.run(to, id, epoch, owner, state, at).changes === 1;
    if (!same && updateTask.run(state, to, holder, wakeAt, at, id, epoch, owner).changes === 0) return "fenced";
    if (to > from) insertRecords.run(id, from, json);
    return "ok";
  }

  function appendAll(appends: Append[]): Appended[] {
    const later = appends.filter(({ header }) => !header);
    if (later.length > 0 && anyHook.get()) for (const { id, updatedAt } of later) hooksBehind.run(updatedAt, id);
    return appends.map(append);
  }

  function apply(write: Write): unknown {
    switch (write.op) {
      case "append":
        return appendAll(write.appends);
      case "claim":
        return claim.run(owner, write.id, write.epoch).changes === 1;
      case "post":
        return post.run(write.id, write.json).changes;
      case "set": {
        const { app, key, user, value } = write;
        return (value === undefined ? unset.run(app, key) : set.run(app, key, user, value, Date.now())).changes;
      }
      case "take":
        return take.all(owner);
      case "change":
        return memory(write);
      case "put-secret":
      case "prune":
      case "erase":
        return upkeep(write);
      default:
        return outbox(write);
    }
  }

  return (writes) => transaction(db, () => writes.map(apply));
}
