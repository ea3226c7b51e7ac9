import { ScopeError } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import type { Output } from "../core/parts.ts";
import type { User } from "../core/task.ts";
import type { Tool } from "./definitions.ts";
import type { Step } from "./step.ts";

export function hasScopes(user: User | undefined, { scopes }: Pick<Tool, "scopes">): boolean {
  return !scopes || scopes.every((scope) => user?.scopes.includes(scope));
}

export function checkScopes(user: User | undefined, tool: Pick<Tool, "name" | "scopes">): void {
  if (!hasScopes(user, tool)) throw new ScopeError(tool.name, tool.scopes ?? []);
}

/** Whether the app's policy wants a person to see a write, which is not so for one that has begun. */
export function isSuspect({ run, entry, key }: Step): boolean {
  const begun = entry?.saved !== undefined || run.ledger.links.has(key);
  return run.program.app.approveAfterUntrusted === true && run.untrusted && !begun;
}

/** Records that the step's task has read untrusted content. */
function taint(step: Step): void {
  if (!step.run.ledger.task.untrusted) step.record({ type: "untrusted" });
}

/** Marks what `work` gives or throws, if `isUntrusted` then holds. */
export async function fromOutside(step: Step, work: Promise<Output>, isUntrusted: () => boolean): Promise<Output> {
  try {
    const output = await work;
    if (!isUntrusted()) return output;
    taint(step);
    return { ...output, untrusted: true };
  } catch (error) {
    if (!isUntrusted() || !isObject(error) || error.name === "RefusedError") throw error;
    taint(step);
    throw Object.assign(error, { untrusted: true });
  }
}
