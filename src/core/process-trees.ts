import { type ChildProcess, type ChildProcessWithoutNullStreams, spawnSync } from "node:child_process";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import { spawn } from "cross-spawn";
import { noop } from "./promises.ts";
import { beforeEnd } from "./signals.ts";

/** How long servers have between SIGTERM and SIGKILL, when this process is going without having closed them. */
const LAST_MS = 500;

/** What describes the machine, and holds no secret. Without its certificates, `npx` and `uvx` fail on many networks. */
const OF_THE_MACHINE = [
  "TZ",
  "LANG",
  "LC_ALL",
  "TMPDIR",
  "SSL_CERT_FILE",
  "SSL_CERT_DIR",
  "NODE_EXTRA_CA_CERTS",
  "REQUESTS_CA_BUNDLE",
];

const running = new Set<ChildProcess>();
let unhook: (() => void) | undefined;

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

/** Starts a program that is spoken to over its pipes. Beside `env`, it gets only what any program needs. */
export function spawnTree(
  command: string,
  args: readonly string[],
  { env: own, cwd }: { env?: NodeJS.ProcessEnv; cwd?: string },
  graceMs: number,
): ChildProcessWithoutNullStreams {
  const machine = Object.fromEntries(OF_THE_MACHINE.map((name) => [name, process.env[name]]));
  const env = { ...getDefaultEnvironment(), ...machine, ...own };
  const options = { env, cwd, detached: process.platform !== "win32", windowsHide: true };
  const child = spawn(command, args, options) as ChildProcessWithoutNullStreams;
  adopt(child, graceMs);
  child.stdin.on("error", noop);
  return child;
}

/** Makes sure that the child's tree ends with the child, and with this process. */
function adopt(child: ChildProcess, graceMs: number): void {
  let killing: NodeJS.Timeout | undefined;
  if (running.size === 0) unhook = beforeEnd(endAll);
  running.add(child);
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
    if (running.size === 0) unhook?.();
  });
}
