import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { app, mcp } from "hawser";
import { expect, onTestFinished, test } from "vitest";
import { linesOf, ROOT, tempProject } from "../../../../test/support/files.ts";
import { mcpClient, textIn } from "../../../../test/support/mcp-clients.ts";
import { olderHttpServer, PLAIN_SERVER, plainServer, saying } from "../../../../test/support/older-mcp-servers.ts";
import { isRunning, launch, until } from "../../../../test/support/processes.ts";
import { served } from "../../../../test/support/runtimes.ts";

const hostOf = (options: object, then: string) => `
import { agent, mcp, start } from "${pathToFileURL(join(ROOT, "dist/index.js"))}";
const tools = [mcp({ name: "s", ...${JSON.stringify(options)} })];
const runtime = await start(agent({ name: "a", tools, run: (ctx) => ctx.call("s_" + ctx.text) }), { store: ":memory:" });
${then}`;

const WRAPPER = `
require("node:fs").appendFileSync("pids", process.pid + "\\n");
require("node:child_process").spawn(process.execPath, ["real.mjs", "heard"], { stdio: "inherit" });`;

const REAL = `
import { appendFileSync } from "node:fs";
appendFileSync("pids", process.pid + "\\n");
process.on("SIGTERM", () => {});
setInterval(() => {}, 1000);
await import("${pathToFileURL(PLAIN_SERVER)}");`;

const ENDINGS: [when: string, code: string, exit: number | string][] = [
  ["the runtime is closed", "await runtime.close();", 0],
  ["the program exits", "process.exit(7);", 7],
  ["it is sent SIGTERM", 'process.kill(process.pid, "SIGTERM");', "SIGTERM"],
  ["it handles SIGTERM itself", 'process.once("SIGTERM", () => runtime.close()).kill(process.pid, "SIGTERM");', 0],
];

// Each waits out a grace period, so they run together.
test("a wrapper and the stubborn server beneath it are gone however their host ends (field case 3)", async () => {
  const ending = ENDINGS.map(async ([when, then, exit]) => {
    const host = hostOf({ command: process.execPath, args: ["wrapper.cjs"] }, `await runtime.run("pid");\n${then}`);
    const cwd = tempProject({ "host.mjs": host, "wrapper.cjs": WRAPPER, "real.mjs": REAL });
    const pids = () => linesOf(join(cwd, "pids"));
    onTestFinished(() => {
      for (const pid of pids().filter(isRunning)) process.kill(Number(pid), "SIGKILL");
    });
    expect(await launch(["host.mjs"], { cwd }).exited, when).toBe(exit);
    expect(pids(), when).toHaveLength(2);
    await expect.poll(() => pids().filter(isRunning), { message: when, timeout: 20_000 }).toEqual([]);
  });
  await Promise.all(ending);
});

test("a server that is removed from its app is ended (field case 3)", async () => {
  const server = mcp(plainServer({ approve: false }).options);
  const front = app({ name: "front", tools: [server] });
  const client = await mcpClient(`${(await served(front)).url}/mcp`, "modern");
  const pid = textIn(await client.callTool({ name: "plain_pid" }));
  expect(isRunning(pid)).toBe(true);
  front.remove(server);
  await until(() => !isRunning(pid));
});

test("a script that listens to an HTTP server ends by itself without close()", async () => {
  const { options, all } = await olderHttpServer({
    GET: ({ event }) => event(),
    "tools/call": ({ reply }) => reply(saying("Done")),
  });
  const host = hostOf({ url: options.url }, 'console.log((await runtime.run("work")).state);');
  const script = launch(["host.mjs"], { cwd: tempProject({ "host.mjs": host }) });
  expect([await script.exited, script.stdout(), all("GET").length]).toEqual([0, "completed\n", 1]);
});
