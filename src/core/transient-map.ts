/**
 * A map for entries that come and go with requests. When V8 outgrows a Map's table, the old table points to the new
 * one, so a single old table keeps every entry since alive until a full collection. Starting afresh breaks that chain.
 */
export class TransientMap<K, V> {
  #map = new Map<K, V>();
  #deletes = 0;

  get size(): number {
    return this.#map.size;
  }

  get(key: K): V | undefined {
    return this.#map.get(key);
  }

  has(key: K): boolean {
    return this.#map.has(key);
  }

  set(key: K, value: V): void {
    this.#map.set(key, value);
  }

  delete(key: K): void {
    this.#map.delete(key);
    if (++this.#deletes < 64 + 4 * this.#map.size) return;
    this.#deletes = 0;
    this.#map = new Map(this.#map);
  }

  /** A copy, which later changes do not alter. */
  values(): V[] {
    return [...this.#map.values()];
  }
}
