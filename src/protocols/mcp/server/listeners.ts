import { isObject } from "../../../core/json.ts";
import { noop } from "../../../core/promises.ts";
import { LIST_NAMES, type ListName, type Served, type Toolset } from "../../../engine/definitions.ts";
import type { Engine } from "../../../engine/engine.ts";
import { INVALID_PARAMS, RpcError, type RpcId } from "../../json-rpc.ts";
import { META } from "../revisions.ts";
import { variablesIn } from "./catalogue.ts";
import { type Channel, notification, type Settings } from "./channel.ts";
import { lacking } from "./client.ts";
import type { Call } from "./follow-call.ts";

type Change = { list: ListName; uri?: undefined } | { uri: string };
type Listener = (change: Change) => unknown;

const MAX_SUBSCRIPTIONS = 1000;

/** While a reader is behind, each change waits once, however often it happens. */
function merging(send: Channel["send"]): (json: string) => void {
  const waiting = new Set<string>();
  let behind: Promise<void> | undefined;
  function tell(json: string): void {
    if (behind) waiting.add(json);
    else behind = send(json)?.then(catchUp);
  }
  function catchUp(): void {
    const all = [...waiting];
    waiting.clear();
    behind = undefined;
    all.forEach(tell);
  }
  return tell;
}

function notify(change: Change, _meta?: object): string {
  if (change.uri !== undefined) return notification("notifications/resources/updated", { uri: change.uri, _meta });
  return notification(`notifications/${change.list}/list_changed`, _meta && { _meta });
}

/** The name of the setting that holds an older client's subscription. */
export function subscriptionTo(uri: string): string {
  return `subscription ${uri}`;
}

/** Tells the clients that listen of what changes. It is attached to the app only while any do. */
export class Listeners {
  readonly #engine: Engine;
  readonly #served: Served;
  readonly #listeners = new Set<Listener>();
  #detach: (() => unknown)[] = [];

  constructor(engine: Engine, served: Served) {
    this.#engine = engine;
    this.#served = served;
  }

  /** An older client hears of every list, and of the resources in its settings. Gives the function that ends it. */
  forSession(settings: Settings, send: Channel["send"]): () => void {
    const tell = merging(send);
    return this.#add(async (change) => {
      if (change.uri === undefined || (await settings.get(subscriptionTo(change.uri)))) tell(notify(change));
    });
  }

  /** `subscriptions/listen`, which goes on until its caller stops or the server does. */
  async listen(id: RpcId, { params, client, channel }: Call): Promise<string | undefined> {
    const filter = params.notifications;
    if (!isObject(filter)) throw new RpcError(INVALID_PARAMS, '"notifications" must be an object');
    if (filter.taskIds && !client.can.includes("tasks")) throw lacking("tasks");
    const lists = LIST_NAMES.filter((list) => filter[`${list}ListChanged`] === true);
    const wanted: unknown[] = Array.isArray(filter.resourceSubscriptions) ? filter.resourceSubscriptions : [];
    if (wanted.length > MAX_SUBSCRIPTIONS)
      throw new RpcError(INVALID_PARAMS, `One request may subscribe to ${MAX_SUBSCRIPTIONS} resources`);
    const { resources } = this.#served;
    const uris = new Set(
      wanted.filter((uri) => typeof uri === "string" && resources.some((one) => variablesIn(one, uri))),
    );
    const notifications = {
      ...Object.fromEntries(lists.map((list) => [`${list}ListChanged`, true])),
      resourceSubscriptions: uris.size > 0 ? [...uris] : undefined,
    };
    const _meta = { [META.subscription]: id };
    void channel.send(notification("notifications/subscriptions/acknowledged", { notifications, _meta }));

    const tell = merging(channel.send);
    const stopped = Promise.withResolvers<void>();
    const { stopping } = this.#engine;
    const end = () => stopped.resolve();
    stopping.addEventListener("abort", end);
    channel.onStop = stopped.resolve;
    const remove = this.#add((change) => {
      if (change.uri === undefined ? lists.includes(change.list) : uris.has(change.uri)) tell(notify(change, _meta));
    });
    if (!channel.stopped) await stopped.promise;
    remove();
    stopping.removeEventListener("abort", end);
    if (channel.stopped) return undefined;
    void channel.send(notification("notifications/cancelled", { requestId: id, _meta }));
    return JSON.stringify({ resultType: "complete", _meta });
  }

  #add(listener: Listener): () => void {
    this.#listeners.add(listener);
    if (this.#listeners.size === 1) this.#attach();
    return () => {
      if (this.#listeners.delete(listener) && this.#listeners.size === 0) this.#attach();
    };
  }

  #attach(): void {
    for (const detach of this.#detach.splice(0)) detach();
    if (this.#listeners.size === 0) return;
    const served = this.#served;
    const fronted = (toolset: Toolset, list: ListName) => served.tools.includes(toolset) && this.#tell({ list });
    const { listeners } = this.#engine.program?.toolsets ?? {};
    listeners?.add(fronted);
    this.#detach = [
      () => listeners?.delete(fronted),
      served.onChange((list) => {
        // Later, as the app is going through its listeners now.
        if (list === "resources") queueMicrotask(() => this.#attach());
        this.#tell({ list });
      }),
      ...served.resources.flatMap((resource) => resource.subscribe?.((uri) => this.#tell({ uri })) ?? []),
    ];
  }

  #tell(change: Change): void {
    // A listener fails only when the store does, which has been logged.
    for (const listener of this.#listeners) Promise.resolve(listener(change)).catch(noop);
  }
}
