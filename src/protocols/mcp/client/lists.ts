import type { Prompt, Resource, ResourceTemplateType, Tool } from "@modelcontextprotocol/client";
import { isObject, type JsonObject } from "../../../core/json.ts";
import type { ListName } from "../../../engine/definitions.ts";
import { METHOD_NOT_FOUND } from "../../json-rpc.ts";
import { refusalIn } from "./errors.ts";

/** How long a list is used, unless the server says sooner that it has changed, or gives it a shorter life. */
const MAX_AGE_MS = 60_000;
const MIN_AGE_MS = 1000;
const MAX_PAGES = 1000;

export interface Entries {
  tools: Tool;
  resources: Resource;
  resourceTemplates: ResourceTemplateType;
  prompts: Prompt;
}

/** `key` is what an entry is of no use without. */
const KINDS: Record<keyof Entries, { method: string; list: ListName; key: string }> = {
  tools: { method: "tools/list", list: "tools", key: "name" },
  resources: { method: "resources/list", list: "resources", key: "uri" },
  resourceTemplates: { method: "resources/templates/list", list: "resources", key: "uriTemplate" },
  prompts: { method: "prompts/list", list: "prompts", key: "name" },
};

interface Lister {
  offers(list: ListName): boolean;
  ask(method: string, params?: JsonObject): Promise<JsonObject>;
}

/** One connection's lists. */
export class Lists {
  readonly #server: Lister;
  readonly #kept = new Map<keyof Entries, { entries: Promise<unknown[]>; until: number }>();
  readonly #last = new Map<keyof Entries, { entries: unknown[]; json: string }>();

  constructor(server: Lister) {
    this.#server = server;
  }

  /** The same array for as long as the list is the same, so that what is made from it can be kept. */
  get<K extends keyof Entries>(kind: K): Promise<Entries[K][]> {
    let kept = this.#kept.get(kind);
    if (!kept || Date.now() > kept.until) {
      const life = { until: Infinity };
      kept = Object.assign(life, { entries: this.#fetch(kind, life) });
      this.#kept.set(kind, kept);
    }
    return kept.entries as Promise<Entries[K][]>;
  }

  /** Forgets one list, or all. */
  drop(list?: ListName): void {
    for (const kind of this.#kept.keys()) if (!list || KINDS[kind].list === list) this.#kept.delete(kind);
  }

  async #fetch(kind: keyof Entries, life: { until: number }): Promise<unknown[]> {
    const { method, list, key } = KINDS[kind];
    const entries = new Map<unknown, unknown>();
    // Some servers end with an empty cursor, and take that for the first page.
    const cursors = new Set<unknown>();
    let age = MAX_AGE_MS;
    try {
      for (let pages = 0, params: JsonObject | undefined = {}; params && this.#server.offers(list); pages++) {
        if (pages === MAX_PAGES) throw new Error(`its ${method} has more than ${MAX_PAGES} pages`);
        const { [kind]: page, nextCursor, ttlMs }: JsonObject = await this.#server.ask(method, params);
        // Go writes an empty list as `null`.
        if (page !== null && !Array.isArray(page)) throw new Error(`its reply to ${method} has no list`);
        for (const entry of page ?? [])
          if (isObject(entry) && typeof entry[key] === "string") entries.set(entry[key], entry);
        if (typeof ttlMs === "number") age = Math.min(age, Math.max(ttlMs, MIN_AGE_MS));
        params = typeof nextCursor === "string" && !cursors.has(nextCursor) ? { cursor: nextCursor } : undefined;
        cursors.add(nextCursor);
      }
    } catch (error) {
      life.until = 0;
      // Many servers have resources and no templates, or the reverse.
      if (list !== "resources" || refusalIn(error)?.code !== METHOD_NOT_FOUND) throw error;
    }
    life.until = Date.now() + age;
    const json = JSON.stringify([...entries.values()]);
    if (this.#last.get(kind)?.json !== json) this.#last.set(kind, { entries: [...entries.values()], json });
    return this.#last.get(kind)?.entries as unknown[];
  }
}
