import { HawserError } from "../core/errors.ts";
import type { Store } from "./store.ts";

/** Opens a SQLite path or `":memory:"`. */
export async function openStore(location: string): Promise<Store> {
  const scheme = /^([a-z][a-z\d+]+):\/\//i.exec(location)?.[1];
  if (scheme || location === "") {
    const given = scheme ? `a ${scheme}:// URL` : "an empty string";
    throw new HawserError("invalid", `The store must be the path of a SQLite file or ":memory:", not ${given}`);
  }
  const { SqliteStore } = await import("./sqlite/sqlite-store.ts");
  return new SqliteStore(location);
}
