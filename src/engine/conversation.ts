import { setTimeout as delay } from "node:timers/promises";
import type { Turn } from "../core/context.ts";
import { copyJson } from "../core/json.ts";
import { type Message, partsOf } from "../core/parts.ts";
import { type Deferred, deferred, never } from "../core/promises.ts";
import type { HistoryMark } from "../core/records.ts";
import { isFinal, isSettled } from "../core/task.ts";
import type { Header, Store } from "../store/store.ts";
import { Ledger, stepKey } from "./ledger.ts";
import type { Run } from "./run.ts";

const POLL_MS = 50;

/** A place in a conversation's queue. `ready` is absent once the place is the first. */
export interface Ticket {
  key: string;
  ready?: Deferred<void>;
}

/** Lets one turn of each conversation run at a time in this process, in the order in which they asked. */
export class TurnQueues {
  readonly #queues = new Map<string, Ticket[]>();

  take({ name, user, contextId }: Header): Ticket {
    const ticket: Ticket = { key: `${name}\0${user}\0${contextId}` };
    const queue = this.#queues.get(ticket.key);
    if (queue) {
      ticket.ready = deferred();
      queue.push(ticket);
    } else this.#queues.set(ticket.key, [ticket]);
    return ticket;
  }

  release(ticket: Ticket): void {
    const queue = this.#queues.get(ticket.key) as Ticket[];
    queue.splice(queue.indexOf(ticket), 1);
    ticket.ready?.resolve();
    const [first] = queue;
    if (!first) this.#queues.delete(ticket.key);
    else {
      first.ready?.resolve();
      first.ready = undefined;
    }
  }
}

/** Waits until no earlier turn is running, here or in another process, and says what the history then is. */
export async function awaitTurn(run: Run): Promise<HistoryMark> {
  await run.committed();
  for (;;) {
    await run.turn();
    if (run.stopped) return never();
    const all = await run.host.store.conversation(run.header);
    const earlier = all.slice(
      0,
      all.findIndex(({ id }) => id === run.id),
    );
    if (!earlier.some(({ state, active }) => active && !isSettled(state))) {
      const cuts = earlier.filter(({ state }) => !isFinal(state)).map(({ id, length }) => [id, length]);
      return { turns: earlier.length, cuts: cuts.length > 0 ? Object.fromEntries(cuts) : undefined };
    }
    run.giveWay();
    await delay(POLL_MS);
    if (run.stopped) return never();
  }
}

export async function loadTurns(store: Store, header: Header, { turns, cuts }: HistoryMark): Promise<Ledger[]> {
  const earlier = (await store.conversation(header)).slice(0, turns);
  return Promise.all(earlier.map(async ({ id }) => Ledger.of((await store.records(id)).slice(0, cuts?.[id]))));
}

export function toTurn(ledger: Ledger): Turn {
  const { state, artifacts } = ledger.task.task;
  return {
    message: ledger.task.created.message,
    reply: partsOf(artifacts),
    state,
    outcome(name, count) {
      const outcome = ledger.steps.get(stepKey("", name, count))?.outcome;
      return outcome && copyJson({ value: outcome.value, error: outcome.error });
    },
  };
}

export function toHistory(turns: readonly Turn[]): Message[] {
  return turns.flatMap(({ message, reply }) =>
    reply.length > 0 ? [message, { id: `${message.id}.reply`, role: "agent", parts: reply }] : [message],
  );
}
