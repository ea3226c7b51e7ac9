import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import type { Load } from "./load.ts";
import { inBench } from "./paths.ts";
import type { Contender, Work } from "./row.ts";

const PROBE = new URL("probe.js", import.meta.url).href;
/** Not the system's temporary folder, which may be in memory and so make syncing free. */
const SCRATCH = inBench(".hawser");
const STALL_MS = 120_000;

interface ServerOptions {
  profileFolder?: string;
  work?: Work;
  env?: NodeJS.ProcessEnv;
}

export interface Usage {
  /** Microseconds of user and system time so far, over all threads. */
  cpu: number;
  /** Bytes of resident memory: now, and the most that it has had. */
  rss: number;
  peakRss: number;
}

const folders: string[] = [];
process.on("exit", () => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** An empty folder, which is removed at the end. */
export function scratchFolder(): string {
  mkdirSync(SCRATCH, { recursive: true });
  folders.push(mkdtempSync(join(SCRATCH, "run-")));
  return folders.at(-1) as string;
}

/** A contender's process. */
export class Server {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown[]>;
  readonly #removeFolder: () => void;
  #greeting: Promise<string> | undefined;

  constructor(contender: Contender, { profileFolder, work = {}, env: more }: ServerOptions = {}) {
    const folder = scratchFolder();
    this.#removeFolder = () => rmSync(folder, { recursive: true, force: true });
    const env = profiling(profileFolder);
    // `hawser serve` sets this flag for itself, so all get it.
    const flags = ["--no-allocation-site-pretenuring", "--import", PROBE];
    this.#child = spawn(process.execPath, [...flags, ...contender.args(folder)], {
      stdio: ["pipe", "pipe", "inherit", "ipc"],
      env: { ...process.env, NODE_ENV: "production", BENCH_WORK: JSON.stringify(work), ...env, ...more },
    });
    this.#exited = once(this.#child, "exit");
    this.stdin = this.#child.stdin as Writable;
    this.stdout = this.#child.stdout as Readable;
  }

  /** What a server prints once it listens. */
  greeting(): Promise<string> {
    this.#greeting ??= once(this.stdout, "data").then(String);
    return this.#greeting;
  }

  async url(): Promise<string> {
    const printed = await this.greeting();
    const url = /http:\/\/127\.0\.0\.1:\d+/.exec(printed)?.[0];
    if (!url) throw new Error(`Expected a loopback address, but the server printed: ${printed}`);
    return url;
  }

  async usage(): Promise<Usage> {
    this.#child.send("usage");
    const [usage] = await this.watch(once(this.#child, "message"));
    return usage;
  }

  /** Has a library contender apply the load to itself. */
  async drive(inFlight: number, seconds: number): Promise<Load> {
    this.stdin.write(`${inFlight} ${seconds}\n`);
    return JSON.parse(String(await once(this.stdout, "data")));
  }

  /** Waits for work that should take `ms`, and rejects if the server exits or stalls first. */
  watch<T>(work: Promise<T>, ms = 0): Promise<T> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error("The server stopped answering")), ms + STALL_MS).unref();
      this.#exited.then(([code, signal]) => reject(new Error(`The server exited with ${code ?? signal}`)), reject);
      work.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }

  async stop(): Promise<void> {
    if (this.#child.connected) this.#child.disconnect();
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), STALL_MS);
    await this.#exited;
    clearTimeout(timer);
    this.#removeFolder();
  }
}

/** Only the environment reaches Hawser's writing thread. */
function profiling(folder: string | undefined): NodeJS.ProcessEnv {
  return folder === undefined ? {} : { NODE_OPTIONS: `--cpu-prof ${JSON.stringify(`--cpu-prof-dir=${folder}`)}` };
}
