const stepErrors = new WeakSet<object>();
let listening = false;

/**
 * Code may chain on a step, and await the chain only later. If the step fails meanwhile Node would end the process, and
 * as the failure is in the journal, do so again at each start. Other rejections are left to do what they would have.
 */
export function neverFatal(error: Error): void {
  stepErrors.add(error);
  if (listening) return;
  listening = true;
  process.on("unhandledRejection", (reason) => {
    if (!stepErrors.has(reason as object) && process.listenerCount("unhandledRejection") === 1) throw reason;
  });
  // Node would otherwise warn when the chain is awaited.
  process.on("rejectionHandled", () => {});
}
