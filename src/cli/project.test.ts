import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder, tempTree } from "../../test/support/files.ts";
import { hawser } from "../../test/support/processes.ts";
import { APIS, providerServer } from "../../test/support/providers/server.ts";

test("hawser init writes a project that runs, and overwrites nothing", async () => {
  const api = APIS.local;
  const { env } = await providerServer(api, () => "Hello");
  const cwd = tempFolder();
  for (const [folder, flags, entry, reply] of [
    ["My Notes", [], "agent.ts", "Your notes: milk"],
    ["b", ["--model", api.model], "agent.ts", "Hello"],
    ["c", ["--model", api.model, "--yaml"], "agent.yaml", "Hello"],
  ] as const) {
    expect((await hawser(["init", folder, ...flags], { cwd })).code).toBe(0);
    expect((await hawser(["chat", entry, "milk"], { cwd: join(cwd, folder), env })).stdout.trim()).toBe(reply);
  }
  expect(JSON.parse(readFileSync(join(cwd, "My Notes/package.json"), "utf8")).name).toBe("my-notes");
  expect(await hawser(["init", "b"], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already has agent.ts"),
  });
});

test("in a project that is there already, init adds only the agent", async () => {
  const cwd = tempTree({ "package.json": "{}" });
  expect((await hawser(["init"], { cwd })).code).toBe(0);
  expect([readdirSync(cwd), readFileSync(join(cwd, "package.json"), "utf8")]).toEqual([
    ["agent.ts", "package.json"],
    "{}",
  ]);
});

const SETTINGS = `
import { agent } from "hawser";
export default agent({ name: "a", run: () => ["SET", "NEAR", "FAR", "OTHER"].map((name) => process.env[name]).join() });`;

test("the .env files of an app and its project are read, and that of another folder is not", async () => {
  const project = tempTree({
    "package.json": "{}",
    ".env": "\ufeffFAR=project\r\nNEAR=project\r\nHAWSER_STORE=mine.db\r\n",
    "src/.env": 'export NEAR="beside it" # wins\nSET=file',
    "src/agent.ts": SETTINGS,
    "python/agent.ts": SETTINGS,
    "python/.env/pyvenv.cfg": "",
  });
  const [cwd, env] = [tempTree({ ".env": "OTHER=stranger" }), { SET: "shell" }];
  expect((await hawser(["chat", join(project, "src/agent.ts"), "Hi"], { cwd, env })).stdout).toBe(
    "shell,beside it,project,\n",
  );
  expect((await hawser(["chat", "python/agent.ts", "Hi"], { cwd: project })).stdout).toBe(",project,project,\n");
  expect(readdirSync(project)).toContain("mine.db");
  expect(JSON.parse((await hawser(["tasks", "list", "--json"], { cwd: project })).stdout)).toHaveLength(1);
});

test("no copy of an app's source is left where other users can read it", async () => {
  const [cwd, TMPDIR] = [tempTree({ "agent.ts": SETTINGS }), tempFolder()];
  expect((await hawser(["chat", "agent.ts", "Hi"], { cwd, env: { TMPDIR } })).code).toBe(0);
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test("chat acts as the user that it is given, with their scopes, and tells of a failure once", async () => {
  const source = `
import { agent, tool } from "hawser";
const refund = tool({ name: "refund", scopes: ["refunds"], run: (_, { user }) => "Refunded " + user.id });
export default agent({ name: "a", run: async (ctx) => (await ctx.call(refund)).text });`;
  const cwd = tempTree({ "agent.js": source });
  const chat = (...flags: string[]) => hawser(["chat", "agent.js", "Hi", "--user", "ann", ...flags], { cwd });
  expect(await chat("--scope", "refunds")).toEqual({ code: 0, stdout: "Refunded ann\n", stderr: "" });
  expect(await chat()).toEqual({ code: 1, stdout: '[failed] Tool "refund" needs the scope refunds\n', stderr: "" });
});
