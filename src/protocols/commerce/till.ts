import { HawserError } from "../../core/errors.ts";
import { digest, isStorable, newId } from "../../core/ids.ts";
import { type Message, toResult } from "../../core/parts.ts";
import { atMost } from "../../core/promises.ts";
import type { User } from "../../core/task.ts";
import type { Engine } from "../../engine/engine.ts";
import { conversationHolder } from "../../engine/holders.ts";
import type { Watch } from "../../engine/watch.ts";
import type { Buyer, Cart, Checkout, Outcome } from "./checkout.ts";

// A checkout is a conversation with the cashier, and each change is a turn of it. So changes happen one at a time
// across processes, a repeated key gives the first result, and a payment that has begun is carried through.

export const CASHIER = "hawser.cashier";
export const STATE_KEY = "checkout";
/** After this long a caller is told how the checkout stands, and can look again. */
const WAIT_MS = 10_000;

export type Operation =
  | { type: "create"; cart: Cart; protocol: Checkout["protocol"]; mandated?: boolean }
  | { type: "update"; cart: Partial<Cart> }
  | { type: "complete"; token: string; buyer?: Buyer; mandate?: { checkout: string; keys: object[] } }
  | { type: "cancel" };

export interface Customer {
  engine: Engine;
  user: User | undefined;
  protocol: Checkout["protocol"];
}

export function asOf(checkout: Checkout, now: number): Checkout {
  const lapsed = now > checkout.expiresAt && checkout.status !== "paying" && checkout.status !== "completed";
  return lapsed ? { ...checkout, status: "canceled" } : checkout;
}

export async function lookUp({ engine, user, protocol }: Customer, id: string): Promise<Outcome> {
  const holder = conversationHolder({ app: engine.app, name: CASHIER, user: user?.id ?? "", contextId: id });
  const [entry] = isStorable(id) ? await engine.store.state(holder, STATE_KEY) : [];
  const checkout = entry && (JSON.parse(entry[1]) as Checkout);
  return { checkout: checkout?.protocol === protocol ? asOf(checkout, Date.now()) : undefined };
}

/** A failure is not kept for its key, so a request that comes again is a fresh turn. */
async function submit(customer: Customer, id: string | undefined, operation: Operation, key?: string): Promise<Watch> {
  const { engine, user, protocol } = customer;
  const message: Message = { id: newId(), role: "user", parts: [{ type: "data", data: operation as never }] };
  const watch = await engine.submit({
    kind: "agent",
    name: CASHIER,
    user,
    contextId: id,
    key: key && digest(JSON.stringify([protocol, operation.type, id, key])),
    message,
  });
  const { id: taskId, state, history } = watch.task;
  if (history[0]?.id === message.id || (state !== "failed" && state !== "canceled")) return watch;
  watch.close();
  return submit(customer, id, operation, taskId);
}

/** `id` is absent only for `"create"`. Throws `KeyReusedError` if the key came with another request. */
export async function perform(
  customer: Customer,
  id: string | undefined,
  operation: Operation,
  key?: string,
): Promise<Outcome> {
  if (id !== undefined && !(await lookUp(customer, id)).checkout) return {};
  const watch = await submit(customer, id, operation, key);
  await atMost(WAIT_MS, watch.ended()).finally(() => watch.close());
  const task = watch.last;
  if (task?.state === "completed") return toResult({ parts: [], artifacts: task.artifacts }).data as Outcome;
  if (task?.state === "failed") throw new Error(`Task ${task.id} of the cashier failed: ${task.error}`);
  const outcome = await lookUp(customer, watch.task.contextId);
  if (outcome.checkout?.status === "paying") return outcome;
  throw new HawserError("unavailable", "The shop is slow to answer. Send the request again, with the same key.");
}
