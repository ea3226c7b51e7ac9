import { type ChildProcess, fork } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempDisposableSync, watch, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import open from "open";
import { ensure } from "../core/options.ts";
import { noop } from "../core/promises.ts";
import { isUrl } from "./load-app.ts";
import { announce, type Serving } from "./serve.ts";
import { stopRequested } from "./signals.ts";
import { print } from "./terminal.ts";

/** An editor's save is several changes. */
const SETTLE_MS = 100;
/** Other files may be an agent's own data, whose changes must not stop it. */
const SOURCE = /(\.([cm]?[jt]s|ya?ml|html)|(^|[\\/])(SKILL\.md|AGENTS\.md|\.env))$/;
const IGNORED = /(^|[\\/])(node_modules|\.git|\.hawser|\.venv)([\\/]|$)/;

export interface DevFlags {
  port?: number;
  store?: string;
  scope?: string[];
  open: boolean;
  json?: boolean;
}

/** Runs `hawser serve` with the console, and again whenever the source changes. Tasks go on, as after any restart. */
export async function devCommand(target: string, flags: DevFlags): Promise<void> {
  ensure(isUrl(target) || existsSync(target), `There is no file ${resolve(target)}`);
  using folder = mkdtempDisposableSync(join(tmpdir(), "hawser-"));
  const env = {
    ...process.env,
    HAWSER_DEV: randomBytes(24).toString("base64url"),
    ...(flags.store && { HAWSER_STORE: flags.store }),
  };
  const say = (text: string) => print(`${text}\n`, process.stderr);
  let [port, announced] = [flags.port ?? 4000, false];
  let child: ChildProcess | undefined;

  function ready(serving: Serving): void {
    port = Number(new URL(serving.url).port);
    if (announced) {
      say("Reloaded.");
      return;
    }
    announced = true;
    announce(serving, flags.json);
    if (flags.open && process.stdout.isTTY) openPrivately(serving.places.Console as string, folder.path);
  }

  const stopping = stopRequested();
  const failed = Promise.withResolvers<void>();
  function start(): void {
    const args = [
      "serve",
      target,
      "--console",
      "--port",
      `${port}`,
      ...(flags.scope ?? []).map((one) => `--scope=${one}`),
    ];
    // Ctrl-C must reach it once, from us, as a second signal would cut its writes short.
    const started = fork(new URL("./main.js", import.meta.url), args, { env, detached: process.platform !== "win32" });
    child = started.once("message", ready).once("exit", (code) => {
      if (child !== started || code === 0) return;
      child = undefined;
      if (!isUrl(target)) return say("The app has stopped. It starts again when its source changes.");
      process.exitCode = 1;
      failed.resolve();
    });
  }

  async function stop(): Promise<void> {
    const running = child;
    child = undefined;
    if (running?.kill()) await once(running, "exit");
  }

  let [restarting, timer]: [Promise<void>, NodeJS.Timeout?] = [Promise.resolve()];
  const home = dirname(resolve(target));
  const watcher = isUrl(target)
    ? undefined
    : watch(home, { recursive: true, ignore: IGNORED }, (_, name) => {
        if (!name || !(SOURCE.test(name) || name === relative(home, resolve(target)))) return;
        clearTimeout(timer);
        timer = setTimeout(() => {
          restarting = restarting.then(stop).then(start);
        }, SETTLE_MS);
      }).on("error", (error) => say(`Changes may be missed: ${error.message}`));
  start();
  await Promise.race([stopping, failed.promise]);
  watcher?.close();
  clearTimeout(timer);
  await restarting.then(stop);
}

/** Other users can read a browser's arguments, so it is given a file that only we can read. */
function openPrivately(link: string, folder: string): void {
  const page = join(folder, "console.html");
  writeFileSync(page, `<!doctype html><meta http-equiv="refresh" content="0;url=${link}">`);
  open(pathToFileURL(page).href).catch(noop);
}
