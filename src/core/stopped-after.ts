import { createContext, Script } from "node:vm";

let box: { work?: () => unknown } | undefined;
const CALL = new Script("work()");

/** Runs code that does not yield, such as a regular expression. Gives nothing if it has to be stopped. */
export function stoppedAfter<T>(timeout: number, work: () => T): T | undefined {
  box ??= createContext();
  box.work = work;
  try {
    return CALL.runInContext(box, { timeout }) as T;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    return undefined;
  } finally {
    box.work = undefined;
  }
}
