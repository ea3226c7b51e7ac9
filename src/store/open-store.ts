import { HawserError } from "../core/errors.ts";
import { type Logger, logToStderr } from "../core/log.ts";
import type { Store } from "./store.ts";

export function isPostgres(location: string): boolean {
  return /^postgres(ql)?:\/\//i.test(location);
}

/** Opens a SQLite path, `":memory:"` or a `postgres://` URL. */
export async function openStore(location: string, log: Logger = logToStderr): Promise<Store> {
  if (isPostgres(location)) return (await loadPostgres()).openPostgres(location, log);
  const scheme = /^([a-z][a-z\d+]+):\/\//i.exec(location)?.[1]?.toLowerCase();
  if (scheme || location === "") {
    const given = scheme ? `a ${scheme}:// URL` : "an empty string";
    throw new HawserError(
      "invalid",
      `The store must be the path of a SQLite file, ":memory:" or a postgres:// URL, not ${given}`,
    );
  }
  const { SqliteStore } = await import("./sqlite/sqlite-store.ts");
  return new SqliteStore(location);
}

function loadPostgres() {
  return import("./postgres/open.ts").catch((cause) => {
    if (!/MODULE_NOT_FOUND/.test(cause?.code)) throw cause;
    throw new HawserError("invalid", "A PostgreSQL store needs two more packages. Run: npm install pg@8 pg-boss@12", {
      cause,
    });
  });
}
