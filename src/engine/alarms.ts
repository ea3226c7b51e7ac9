const MAX_TIMER_MS = 2 ** 31 - 1;

/**
 * Wakes a task's waits in the order of their times, one for each turn of the event loop. After a restart many may be
 * due at once, and a race between them must still go to the earliest.
 */
export class Alarms {
  #waits: { at: number; wake(): void }[] = [];
  #timer: NodeJS.Timeout | undefined;
  #immediate: NodeJS.Immediate | undefined;

  until(at: number): Promise<void> {
    return new Promise((wake) => {
      this.#waits.splice(this.#waits.findLastIndex((wait) => wait.at <= at) + 1, 0, { at, wake });
      this.#arm();
    });
  }

  /** Those who wait are never woken. */
  clear(): void {
    this.#waits = [];
    this.#arm();
  }

  #arm(): void {
    clearTimeout(this.#timer);
    clearImmediate(this.#immediate);
    const [first] = this.#waits;
    if (!first) return;
    const delay = first.at - Date.now();
    if (delay > 0) this.#timer = setTimeout(() => this.#arm(), Math.min(delay, MAX_TIMER_MS));
    else {
      this.#immediate = setImmediate(() => {
        this.#waits.shift()?.wake();
        this.#arm();
      });
    }
  }
}

/** When to look again at something that has not changed since `since`. The longer it has been, the less often. */
export function nextLook(since: number): number {
  const now = Date.now();
  return now + Math.round(Math.min(Math.max((now - since) / 10, 1000), 600_000));
}
