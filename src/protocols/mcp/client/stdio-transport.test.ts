import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { agent, app, type McpOptions, mcp } from "hawser";
import { scriptedModel } from "hawser/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { linesOf, ROOT, tempFolder } from "../../../../test/support/files.ts";
import { callerOf } from "../../../../test/support/mcp-callers.ts";
import { plainServer } from "../../../../test/support/older-mcp-servers.ts";
import { until } from "../../../../test/support/processes.ts";
import { marked } from "../../../../test/support/prompts.ts";
import { started } from "../../../../test/support/runtimes.ts";

const node = (script: string) => ({ command: process.execPath, args: ["-e", script] });

async function errorOf(options: McpOptions) {
  return (await (await started(callerOf(options))).run("anything")).error;
}

// The start-up deadline is longer than a test may take, so these two cannot have waited for it.
test("a missing command fails at once, and is named (field case 1)", async () => {
  expect(await errorOf({ name: "a", command: "no-such-binary" })).toBe(
    'MCP server "a" could not start: the command "no-such-binary" was not found',
  );
});

test("a server that exits fails at once, with its code and its last words (field case 1)", async () => {
  expect(await errorOf({ name: "b", ...node("console.error('db missing');process.exit(3)") })).toBe(
    'MCP server "b" exited with code 3: db missing',
  );
});

test("a silent server fails at the start-up deadline, and its process is gone (field case 1)", async () => {
  const file = join(tempFolder(), "pids");
  // A shell has written its id long before Node would have started.
  const args = ["-c", 'echo $$ >> "$0"; exec sleep 60', file];
  expect(await errorOf({ name: "c", command: "sh", args, timeout: { start: 100 } })).toBe(
    'MCP server "c" did not start within 100 ms',
  );
  expect(linesOf(file)).toHaveLength(1);
  expect(() => process.kill(Number(linesOf(file)[0]), 0)).toThrow("ESRCH");
});

test("a command that cannot even be tried is an error that names its server (field case 1)", async () => {
  expect(await errorOf({ name: "d", command: tempFolder() })).toMatch(/^MCP server "d" could not start: .*EACCES/);
  expect(await errorOf({ name: "e", ...node("\0") })).toMatch(/^MCP server "e" /);
});

test("a server that dies in a write is not called again, and the next task gets a new one (field case 9)", async () => {
  const { options, heard } = plainServer();
  const runtime = await started(callerOf(options));
  expect((await runtime.run('charge {"cents":500}')).questions).toMatchObject([{ kind: "outcome" }]);
  expect(heard("tools/call")).toHaveLength(1);
  expect((await runtime.run("pid")).state).toBe("completed");
});

test("a call that is safe to repeat gets one more try on a new server (field case 9)", async () => {
  const { options, heard } = plainServer({ effect: { charge: "idempotent" } });
  const logged: string[] = [];
  const runtime = await started(callerOf(options), { log: (level, text) => level === "warning" && logged.push(text) });
  expect((await runtime.run("charge")).error).toBe('The connection was lost: MCP server "plain" exited with code 1');
  expect(logged.slice(0, 2)).toEqual(Array(2).fill('MCP server "plain" exited with code 1: plain is up'));
  expect(heard("tools/call")).toHaveLength(2);
});

test("a cancel reaches the server, whose late reply is dropped, and the connection goes on (field case 34)", async () => {
  const { options, heard } = plainServer({ approve: false });
  const model = scriptedModel([{ calls: [{ name: "plain_slow" }] }, { calls: [{ name: "plain_pid" }] }, "Done"]);
  const runtime = await started(agent({ name: "caller", model, tools: [mcp(options)] }));
  const abort = new AbortController();
  const running = runtime.run("Go", { signal: abort.signal, contextId: "c" });
  const { id } = await until(() => heard("tools/call")[0]);
  abort.abort();
  expect((await running).state).toBe("canceled");
  expect((await until(() => heard("notifications/cancelled")[0])).params.requestId).toBe(id);

  expect((await runtime.run("Again", { contextId: "c" })).text).toBe("Done");
  expect(model.requests.at(-1)?.prompt.at(-1)).toMatchObject({
    content: [{ output: { value: expect.stringMatching(/>\n\d+\n</) } }],
  });
  expect(JSON.stringify(model.requests.at(-1)?.prompt)).not.toContain("late");
  expect(heard("initialize")).toHaveLength(1);
});

test("a write that times out is cancelled, and its outcome is left to a person", async () => {
  const { options, heard } = plainServer({ timeout: 20 });
  const task = await (await started(callerOf(options))).send("slow");
  expect((await task.result()).questions).toMatchObject([{ kind: "outcome" }]);
  await until(() => heard("notifications/cancelled")[0]);
  await task.answer("failed");
  expect((await task.result()).error).toContain("made no progress for 20 ms (timeout.idle)");
});

test("a server gets its own variables and the machine's, but not this process's others", async () => {
  vi.stubEnv("PRIVATE", "ours").stubEnv("SSL_CERT_FILE", "/etc/ours.pem");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { options } = plainServer({ env: { KEY: "abc" } });
  const env = JSON.parse((await (await started(callerOf(options))).run("env")).text);
  expect([env.KEY, env.PATH, env.SSL_CERT_FILE, env.PRIVATE]).toEqual([
    "abc",
    process.env.PATH,
    "/etc/ours.pem",
    undefined,
  ]);
});

test("tools that are not in `only` cannot be called, and a misspelt `approve` guards all writes", async () => {
  const { options } = plainServer({ only: ["pid"], approve: ["pdi"] });
  const runtime = await started(callerOf(options));
  expect((await runtime.run("env")).error).toBe('There is no tool "plain_env". There are: plain_pid');
  expect((await runtime.run("pid")).questions).toMatchObject([{ kind: "approval" }]);
});

test("in an app with auth, what a server says as it fails to start goes to the log and not to the caller", async () => {
  const logged: string[] = [];
  const agents = [callerOf({ name: "s", ...node("console.error('bad password hunter2'); process.exit(3)") })];
  const runtime = await started(app({ agents, auth: "none" }), { log: (_, line) => void logged.push(line) });
  expect((await runtime.run("anything")).error).toBe('MCP server "s" exited with code 3');
  expect(logged.join()).toContain("hunter2");
});

test("a server that is killed while it starts is started again", async () => {
  const cwd = tempFolder();
  const script = `import fs from "node:fs";
    if (!fs.existsSync("began")) fs.writeFileSync("began", ""), process.kill(process.pid, "SIGKILL");
    await import(${JSON.stringify(join(ROOT, "test/support/plain-mcp-server.mjs"))});`;
  writeFileSync(join(cwd, "server.mjs"), script);
  const runtime = await started(callerOf({ name: "s", command: process.execPath, args: ["server.mjs", "log"], cwd }));
  expect(await runtime.run("pid")).toMatchObject({ state: "completed" });
});

test("log lines, split replies and packed replies on standard output do no harm (field case 2)", async () => {
  const { options, heard } = plainServer({ approve: false, env: { NOISY: "1" } });
  const calls = (...names: string[]) => ({ calls: names.map((name) => ({ name: `plain_${name}` })) });
  const model = scriptedModel([calls("split"), calls("pair", "pair"), "Done"]);
  const logged: string[] = [];
  const log = (_: string, message: string) => logged.push(message);
  await (await started(agent({ name: "a", model, tools: [mcp(options)] }), { log })).run("Go");
  const prompt = JSON.stringify(model.requests[2]?.prompt);
  expect(prompt.match(/(?<="value":)".*?[^\\]"/g)?.map((json) => JSON.parse(json))).toEqual(
    ["é", "first", "second"].map(marked),
  );
  expect(prompt).not.toMatch(/ready v1|"hi"/);
  expect(new Set(logged)).toEqual(
    new Set(['MCP server "plain" printed: ready v1', 'MCP server "plain" printed: {"level":"info","msg":"hi"}']),
  );
  expect(heard("initialize")).toHaveLength(1);
});

test("a server that dies, and then fails to start, is used again once it is well (field case 5)", async () => {
  const { options, log } = plainServer({ effect: "read" });
  const runtime = await started(callerOf(options));
  expect((await runtime.run("charge")).error).toMatch(
    /^The connection was lost: MCP server "plain" exited with code 1/,
  );
  writeFileSync(`${log}.broken`, "");
  expect((await runtime.run("pid")).error).toBe('MCP server "plain" exited with code 2: still broken');
  rmSync(`${log}.broken`);
  expect((await runtime.run("pid")).text).toMatch(/^\d+$/);
});

test("an argument with spaces and an ampersand reaches the server unchanged (field case 7)", async () => {
  const { options } = plainServer();
  const path = "C:\\My Files\\R&D";
  const args = [...(options as { args: string[] }).args, path];
  expect((await (await started(callerOf({ ...options, args }))).run("argv")).text).toBe(JSON.stringify([path]));
});

test("a change to the list shows in the model's next request (field case 24)", async () => {
  const { options } = plainServer({ approve: false });
  const unlock = { calls: [{ name: "plain_unlock" }] };
  const model = scriptedModel([unlock, unlock, "Done"]);
  expect((await (await started(agent({ name: "a", model, tools: [mcp(options)] }))).run("Go")).text).toBe("Done");
  const tools = model.requests[1]?.tools ?? [];
  expect(tools.map(({ name }) => name).filter((name) => /export|unlock/.test(name))).toEqual(["plain_export"]);
  expect(tools.find(({ name }) => name === "plain_env")).toMatchObject({ inputSchema: { required: ["key"] } });
  expect(model.requests[2]?.prompt.at(-1)).toMatchObject({ content: [{ output: { type: "error-text" } }] });
});

test("`stderr` gets each line that the server writes there", async () => {
  const lines: string[] = [];
  await (await started(callerOf(plainServer({ stderr: (line) => lines.push(line) }).options))).run("pid");
  expect(await until(() => lines[0])).toBe("plain is up");
});

test("`stderr` gets a last line that has no line break", async () => {
  const lines: string[] = [];
  await errorOf({ name: "s", ...node("process.stderr.write('last words')"), stderr: (line) => lines.push(line) });
  expect(lines).toContain("last words");
});

test("`roots` as a function gives each user a server of their own, with their folders", async () => {
  const { options, heard } = plainServer({ roots: ({ user }) => [`/srv/${user?.id}`] });
  const runtime = await started(callerOf(options));
  for (const user of ["ann", "bob", "ann"]) {
    expect(JSON.parse((await runtime.run("roots", { user })).text)).toEqual({
      roots: [{ uri: `file:///srv/${user}` }],
    });
  }
  expect(heard("initialize")).toHaveLength(2);
});
