const KEPT_MS = 60_000;
const MOST_KEPT = 1000;

/** Documents that were fetched within the last minute. A failure is not kept. */
export class Kept<T> {
  readonly #entries = new Map<string, { value: Promise<T>; until: number }>();

  get(key: string, fetch: () => Promise<T>): Promise<T> {
    const kept = this.#entries.get(key);
    if (kept && Date.now() <= kept.until) return kept.value;
    if (this.#entries.size >= MOST_KEPT) this.#entries.clear();
    const value = fetch();
    value.catch(() => this.#entries.delete(key));
    this.#entries.set(key, { value, until: Date.now() + KEPT_MS });
    return value;
  }
}
