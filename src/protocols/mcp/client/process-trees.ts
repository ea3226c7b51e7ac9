import { type ChildProcess, spawnSync } from "node:child_process";

const SIGNALS = ["SIGTERM", "SIGINT", "SIGHUP"] as const;
/** How long servers have between SIGTERM and SIGKILL, when this process is going without having closed them. */
const LAST_MS = 500;

const running = new Set<ChildProcess>();

/** A server leads its own process group, so that a wrapper such as npx cannot leave the real one behind. */
export function signalTree({ pid, exitCode }: ChildProcess, signal: NodeJS.Signals): void {
  if (!pid) return;
  try {
    if (process.platform !== "win32") process.kill(-pid, signal);
    else if (exitCode === null) spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true });
  } catch {
    // The group is gone.
  }
}

/** Blocks, so that no task takes the loss of its server for a failure and records it. */
function endAll(): void {
  for (const child of running) signalTree(child, "SIGTERM");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, LAST_MS);
  for (const child of running) signalTree(child, "SIGKILL");
}

/** A program that handles the signal decides for itself, and its handlers are not shown ours. */
function onSignal(signal: NodeJS.Signals): void {
  process.off(signal, onSignal);
  if (process.listenerCount(signal) > 0) setImmediate(hook);
  else {
    endAll();
    process.kill(process.pid, signal);
  }
}

function hook(): void {
  process.off("exit", endAll);
  for (const signal of SIGNALS) process.off(signal, onSignal);
  if (running.size === 0) return;
  process.on("exit", endAll);
  for (const signal of SIGNALS) process.prependListener(signal, onSignal);
}

/** Makes sure that the child's tree ends with the child, and with this process. */
export function adopt(child: ChildProcess, graceMs: number): void {
  let killing: NodeJS.Timeout | undefined;
  running.add(child);
  hook();
  child.on("exit", () => {
    // What is left of the group would keep the pipes open.
    signalTree(child, "SIGTERM");
    killing = setTimeout(() => {
      signalTree(child, "SIGKILL");
      // So would a process that has left the group, which no signal of ours reaches.
      child.stdout?.destroy();
      child.stderr?.destroy();
    }, graceMs);
  });
  child.on("close", () => {
    clearTimeout(killing);
    signalTree(child, "SIGKILL");
    running.delete(child);
    hook();
  });
}
