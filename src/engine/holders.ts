import type { Json } from "../core/json.ts";
import type { Header, Holder, Store } from "../store/store.ts";
import type { Step } from "./step.ts";

export type Conversation = Pick<Header, "app" | "name" | "user" | "contextId">;

export function conversationHolder({ app, name, user, contextId }: Conversation): Holder {
  return { app, user, conversation: `${name}/${contextId}` };
}

/** Callers who are not signed in cannot be told apart, so each of their conversations counts as a user of its own. */
export function userHolder({ app, name, user, contextId }: Conversation): Holder {
  return { app, user, conversation: user === "" ? `guest:${name}/${contextId}` : "" };
}

interface Visit {
  store: Store;
  holder: Holder;
  /** The same each time that this change is tried. */
  once?: string;
  signal?: AbortSignal;
}

/** Does something to one holder's state or memories. `input` is what the result depends on, and that is JSON. */
export type Reach = <T>(
  operation: { name: string; input?: Json; effect: "read" | "idempotent" },
  body: (visit: Visit) => Promise<T>,
) => Promise<T>;

/** From a task, where each operation is a step. */
export function reachInSteps(parent: () => Step, prefix: string, holderOf: (root: Conversation) => Holder): Reach {
  return ({ name, input, effect }, body) =>
    parent().child({
      name: `${prefix}.${name}()`,
      input,
      async body(step) {
        const { host, signal } = step.run;
        await step.enter(effect);
        return body({ store: host.store, holder: holderOf(await rootOf(step)), once: step.idempotencyKey, signal });
      },
    });
}

/** From outside any task. */
export function reachDirectly(store: () => Store, holder: Holder): Reach {
  return async (_, body) => body({ store: store(), holder });
}

/** The conversation that the caller started. Local agents that work for it share what it holds. */
async function rootOf({ run }: Step): Promise<Conversation> {
  let root: Conversation & { parent?: string } = { ...run.header, parent: run.ledger.task.created.parent };
  while (root.parent !== undefined) {
    const above = await run.host.store.summary(root.parent);
    if (!above) throw new Error(`Task ${root.parent}, which delegated this one, is no longer stored`);
    root = above;
  }
  return root;
}
