import type { PgBoss } from "pg-boss";
import { causesOf, HawserError, messageOf } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import { ensure } from "../../core/options.ts";
import { Secrets } from "../secrets.ts";
import type { Store } from "../store.ts";
import { Database } from "./database.ts";
import { startBoss } from "./jobs.ts";
import { Journals } from "./journals.ts";
import { createLeaseQueues, Lease } from "./lease.ts";
import { memoryIn } from "./memory.ts";
import { outboxIn } from "./outbox.ts";
import { prepareSchema } from "./schema.ts";
import { summariesIn } from "./summaries.ts";
import { Timers } from "./timers.ts";
import { transferIn } from "./transfer.ts";
import { upkeepIn } from "./upkeep.ts";
import { valuesIn } from "./values.ts";

const CONNECTIONS = 7;
/** pg-boss has its own, so that a heartbeat never waits behind callers' queries. */
const BOSS_CONNECTIONS = 3;

export async function openPostgres(url: string, log: Logger): Promise<Store> {
  ensure(
    process.env.HAWSER_SECRET,
    "A PostgreSQL store needs HAWSER_SECRET, the key of its tokens, set to the same long random text on every replica",
  );
  // With `?host=`, as for a socket, a user may have no host after it.
  const parsed = URL.parse(url) ?? URL.parse(url.replace(/\/\/[^/?#]*@\//, "///"));
  ensure(parsed, "The store's postgres:// URL is not valid. In a password, write # / ? and % with percent-encoding.");
  const secrets = new Secrets();
  // Until it is open, a failure is told once, by the error.
  let opened = false;
  const logIfOpen: Logger = (...entry) => opened && log(...entry);
  const [db, bossDb] = [new Database(url, CONNECTIONS, logIfOpen), new Database(url, BOSS_CONNECTIONS, logIfOpen)];
  let boss: PgBoss | undefined;
  async function disconnect(): Promise<void> {
    await boss?.stop({ graceful: false });
    await Promise.all([db.close(), bossDb.close()]);
  }
  try {
    await db.transaction((query) => prepareSchema(query, secrets));
    boss = await startBoss(bossDb, log);
    await createLeaseQueues(boss);
  } catch (cause) {
    await disconnect();
    const { host, pathname } = parsed;
    const why = messageOf(causesOf(cause).at(-1));
    throw new HawserError("unavailable", `Cannot open the store postgres://${host}${pathname}: ${why}`, { cause });
  }
  opened = true;

  const timers = new Timers(boss, db);
  const lease = new Lease({ boss, db, timers, log });
  const journals = new Journals({ db, lease, timers });
  let closing: Promise<void> | undefined;
  return {
    append: (appends) => journals.append(appends),
    claim: journals.claim,
    onLoss(listener) {
      lease.onLoss = listener;
    },
    records: (id, from = 0, app) => journals.records({ id, from, app }),
    grown: (lengths) => journals.grown(lengths),
    post: (command) => journals.post(command),
    takeCommands: () => journals.takeCommands(),
    due: (app) => timers.due(app),
    ...summariesIn(db),
    ...outboxIn(db, lease, secrets),
    ...memoryIn(db),
    ...valuesIn(db, secrets),
    ...upkeepIn(db),
    ...transferIn({ db, lease, timers, secrets }),
    close() {
      closing ??= lease.close().then(disconnect);
      return closing;
    },
  };
}
