import { spawn } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream, type SessionUpdate } from "@agentclientprotocol/sdk";
import { agent, app, file, tool } from "hawser";
import { codingAgent } from "hawser/editor";
import { expect, onTestFinished, test } from "vitest";
import { linesOf, tempProject } from "../../../test/support/files.ts";
import { CLI, hawser, until } from "../../../test/support/processes.ts";
import { code, served, started } from "../../../test/support/runtimes.ts";

const AGENT = `
import { appendFileSync, existsSync } from "node:fs";
import { agent, plan, tool } from "hawser";
import { scriptedModel } from "hawser/testing";

const deploy = tool({ name: "deploy", approve: true, run: () => appendFileSync("deploys", "one\\n") });
const jobs = {
  ask: async (ctx) => "Hello " + (await ctx.ask("Name?")),
  both: async (ctx) => (await Promise.all([ctx.ask("Name?"), ctx.ask("City?")])).join(" of "),
  agree: (ctx) => ctx.ask({ message: "Notes?", schema: { type: "object", properties: { notes: { type: "string" } } } }).then(() => "Noted"),
  link: (ctx) => ctx.call("read_text_file", { path: "link/secret" }).then(() => "Read", (error) => error.message),
  async later(ctx) {
    ctx.write("Waiting. ");
    while (!(await ctx.step("look", () => existsSync("go"), { effect: "read" }))) await ctx.sleep(50);
    ctx.write(await jobs.deploy(ctx));
  },
  yes: () => " Yes to what?",
  count: (ctx) => "Turn " + (ctx.turns.length + 1),
  deploy: (ctx) => ctx.call(deploy, {}).then(() => "Deployed", (error) => error.message),
  wait: (ctx) => (ctx.write("Waiting"), ctx.signal.addEventListener("abort", () => appendFileSync("stopped", "yes\\n")), ctx.sleep(60000)),
  crash: (ctx) => ctx.step("die", () => process.kill(process.pid, "SIGKILL")),
  fail: () => Promise.reject(new Error("Out of order")),
};
const model = scriptedModel([
  { thought: "Hm", calls: [{ name: "update_plan", args: { items: [{ text: "Edit", status: "in_progress" }] } }, { name: "read_text_file", args: { path: "a.txt" } }, { name: "my_server_add" }] },
  ({ prompt }) => ({ calls: [{ name: "write_text_file", args: { path: "b.txt", content: JSON.stringify(prompt.at(-1)) } }, { name: "read_text_file", args: { path: "../outside" } }] }),
  "Done",
]);
export default process.env.MODEL
  ? agent({ name: "coder", model, tools: [plan()], share: ["thoughts", "tools"] })
  : agent({ name: "coder", run: (ctx) => jobs[ctx.text.split("\\n").at(-1)](ctx) });`;

/** An editor on the official SDK, with `hawser serve --editor` as its agent. */
async function editorIn(
  cwd: string,
  { target = "agent.ts", can = {}, env = {}, allow = (_title: string) => true } = {},
) {
  const child = spawn(process.execPath, [CLI, "serve", target, "--editor"], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["pipe", "pipe", "ignore"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [updates, files] = [[] as SessionUpdate[], new Map<string, string>()];
  const { agent } = client()
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", ({ params: { toolCall, options } }) => {
      const wanted = allow(toolCall.title) ? "allow_once" : "reject_once";
      const { optionId } = options.find(({ kind }) => kind === wanted);
      return { outcome: { outcome: "selected", optionId } };
    })
    .onRequest("elicitation/create", ({ params }) => ({
      action: "accept",
      content: params.message === "Name?" ? { answer: "Grace" } : null,
    }))
    .onRequest("fs/read_text_file", ({ params }) => ({ content: `Unsaved text of ${params.path}` }))
    .onRequest("fs/write_text_file", ({ params }) => void files.set(params.path, params.content))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request("initialize", { protocolVersion: 1, clientCapabilities: can });
  const said = (kind = "agent_message_chunk") =>
    updates.map((update) => (update.sessionUpdate === kind ? update.content.text : "")).join("");
  async function prompt(sessionId: string, text: string) {
    updates.length = 0;
    const { stopReason } = await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
    return [stopReason, said().trim()];
  }
  const open = async (mcpServers = []) => (await agent.request("session/new", { cwd, mcpServers })).sessionId;
  return { child, agent, updates, files, said, prompt, open };
}

test("a model plans, and uses the editor's files and servers, with permission for what needs it", async () => {
  const cwd = tempProject({ "agent.ts": AGENT });
  const server = await served(
    app({
      name: "s",
      auth: { tokens: { key: "me" } },
      tools: [tool({ name: "add", effect: "read", run: () => "Forty-two" })],
    }),
  );
  const asked: string[] = [];
  const allow = (title: string) => asked.push(title) > 0 && title.includes("write_text_file");
  const editor = await editorIn(cwd, {
    env: { MODEL: "1" },
    can: { fs: { readTextFile: true, writeTextFile: true } },
    allow,
  });
  const session = await editor.open([
    {
      type: "http",
      name: "my server",
      url: `${server.url}/mcp`,
      headers: [{ name: "authorization", value: "Bearer key" }],
    },
  ]);
  expect(await editor.prompt(session, "Edit it")).toEqual(["end_turn", "Done"]);
  expect(editor.files.get(join(cwd, "b.txt"))).toMatch(new RegExp(`Unsaved text of ${join(cwd, "a.txt")}.*Forty-two`));
  expect(asked.map((title) => title.split(" ")[1]).sort()).toEqual(["read_text_file", "write_text_file"]);
  expect(editor.said("agent_thought_chunk")).toBe("Hm");
  expect(editor.updates).toContainEqual({
    sessionUpdate: "plan",
    entries: [{ content: "Edit", status: "in_progress", priority: "medium" }],
  });
  expect(editor.updates).toContainEqual(
    expect.objectContaining({ sessionUpdate: "tool_call", title: "my_server_add" }),
  );
  expect(editor.updates).toContainEqual(
    expect.objectContaining({ status: "failed", rawOutput: { error: expect.stringContaining("refused") } }),
  );
});

test("a question is a form where the editor has them, and otherwise the next prompt answers it", async () => {
  const cwd = tempProject({ "agent.ts": AGENT });
  const [plain, rich] = await Promise.all([editorIn(cwd), editorIn(cwd, { can: { elicitation: { form: {} } } })]);
  const session = await plain.open();
  expect(await plain.prompt(session, "ask")).toEqual(["end_turn", "Name?"]);
  expect(await plain.prompt(session, "Ada")).toEqual(["end_turn", "Hello Ada"]);
  expect(await rich.prompt(await rich.open(), "ask")).toEqual(["end_turn", "Hello Grace"]);
  expect(await rich.prompt(await rich.open(), "agree")).toEqual(["end_turn", "Noted"]);
  const said = [];
  for (const text of ["both", "Ada", "London"]) said.push((await plain.prompt(session, text))[1]);
  expect(said).toEqual(["Name?", "City?", "Ada of London"]);
  await expect(plain.prompt(session, "fail")).rejects.toThrow("Out of order");
});

test("a link out of the project needs permission, and a session is closed and resumed but not made up", async () => {
  const cwd = tempProject({ "agent.ts": AGENT });
  symlinkSync(tempProject({ secret: "" }), join(cwd, "link"));
  const { agent, prompt, open, said, updates } = await editorIn(cwd, {
    can: { fs: { readTextFile: true } },
    allow: () => false,
  });
  const sessionId = await open();
  expect(await prompt(sessionId, "link")).toEqual(["end_turn", expect.stringContaining("refused")]);

  const waiting = prompt(sessionId, "wait");
  await until(() => said());
  await agent.request("session/close", { sessionId });
  expect(await waiting).toEqual(["cancelled", "Waiting"]);
  await expect(prompt(sessionId, "count")).rejects.toMatchObject({ code: -32002 });
  await agent.request("session/resume", { sessionId, cwd });
  expect([[...updates], await prompt(sessionId, "count")]).toEqual([[], ["end_turn", "Turn 3"]]);
  await expect(agent.request("session/load", { sessionId: "other", cwd, mcpServers: [] })).rejects.toMatchObject({
    code: -32002,
  });
});

test("a session is loaded after a crash, whose write no automatic permission can repeat", async () => {
  const cwd = tempProject({ "agent.ts": AGENT });
  const first = await editorIn(cwd);
  const sessionId = await first.open();
  await first.prompt(sessionId, "count");
  await expect(first.prompt(sessionId, "crash")).rejects.toThrow();

  const second = await editorIn(cwd);
  await until(async () => (await hawser(["tasks", "list"], { cwd })).stdout.includes("input-required"));
  await second.agent.request("session/load", { sessionId, cwd, mcpServers: [] });
  expect([second.said("user_message_chunk"), second.said()]).toEqual([
    "countcrash",
    expect.stringMatching(/^Turn 1\n\n.*may or may not/),
  ]);
  expect(await second.prompt(sessionId, "hmm")).toEqual(["end_turn", expect.stringContaining("retry/done/failed")]);
  await second.prompt(sessionId, "done");
  expect(await second.prompt(sessionId, "count")).toEqual(["end_turn", "Turn 3"]);
});

test("a turn that went on after a restart is caught up with, and words do not answer what was never shown", async () => {
  const cwd = tempProject({ "agent.ts": AGENT });
  const first = await editorIn(cwd);
  const sessionId = await first.open();
  const cut = first.prompt(sessionId, "later").catch(() => {});
  await until(() => first.said());
  first.child.kill("SIGKILL");
  await cut;

  const second = await editorIn(cwd, { allow: () => false });
  await second.agent.request("session/load", { sessionId, cwd, mcpServers: [] });
  writeFileSync(join(cwd, "go"), "");
  await until(async () => (await hawser(["tasks", "list"], { cwd })).stdout.includes("input-required"));
  expect(await second.prompt(sessionId, "yes")).toEqual(["end_turn", expect.stringMatching(/refused Yes to what\?$/)]);
  expect(linesOf(join(cwd, "deploys"))).toEqual([]);
});

test("a cancel reaches a remote agent", async () => {
  let stopped = false;
  const remote = await served(
    code((ctx) => {
      ctx.write("Waiting");
      ctx.signal.addEventListener("abort", () => {
        stopped = true;
      });
      return ctx.sleep(60_000);
    }),
  );
  const editor = await editorIn(tempProject(), { target: remote.url });
  const sessionId = await editor.open();
  const prompting = editor.prompt(sessionId, "Go");
  await until(() => editor.said());
  await editor.agent.notify("session/cancel", { sessionId });
  expect(await prompting).toEqual(["cancelled", "Waiting"]);
  await until(() => stopped);
});

test("a coding agent keeps its session, asks a person, is cancelled, and leaves a doubt when it dies", async () => {
  const cwd = tempProject({ "agent.ts": AGENT });
  const coder = codingAgent({
    name: "coder",
    command: process.execPath,
    args: [CLI, "serve", "agent.ts", "--editor"],
    cwd,
  });
  const runtime = await started(
    agent({
      name: "lead",
      agents: [coder],
      run: async (ctx) => (await ctx.delegate("coder", ctx.text, { stream: true })).text,
    }),
  );
  const say = (text: string) => runtime.send(text, { contextId: "c" });
  for (const turn of [1, 2]) expect((await (await say("count")).result()).text).toBe(`Turn ${turn}`);
  for (const answer of [false, true]) {
    const task = await say("deploy");
    expect((await task.result()).questions).toMatchObject([
      { kind: "approval", args: { title: "Allow deploy with {}?" } },
    ]);
    await task.answer(answer);
    expect((await task.result()).text).toContain(answer ? "Deployed" : "refused");
  }
  expect(linesOf(join(cwd, "deploys"))).toEqual(["one"]);

  const waiting = await say("wait");
  for await (const event of waiting) if (event.type === "text") await waiting.cancel();
  await until(() => linesOf(join(cwd, "stopped")).length > 0);
  expect((await (await say("crash")).result()).questions).toMatchObject([{ kind: "outcome" }]);
});

/** An agent with no capabilities. It asks permission by a call's id alone, and then says what it was sent. */
const PLAIN = `
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (update) => send({ method: "session/update", params: { sessionId: "s", update } });
let turn;
require("node:readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") return send({ id, result: { protocolVersion: Number(process.argv[1]) } });
  if (method === "session/new") return send({ id, result: { sessionId: "s" } });
  if (method === "session/prompt") {
    turn = { id, text: JSON.stringify(params.prompt) };
    update({ sessionUpdate: "tool_call", toolCallId: "1", title: "Clean", kind: "execute", rawInput: { command: "make clean" } });
    const options = [{ optionId: "yes", name: "Yes", kind: "allow_once" }];
    return send({ id: "ask", method: "session/request_permission", params: { sessionId: "s", toolCall: { toolCallId: "1" }, options } });
  }
  update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: turn.text } });
  send({ id: turn.id, result: { stopReason: "end_turn" } });
});`;

const plainAgent = (version: number) =>
  started(codingAgent({ name: "coder", command: process.execPath, args: ["-e", PLAIN, `${version}`], cwd: "." }));

test("an approval shows the call that a coding agent announced, and the agent gets only what it can take", async () => {
  const task = await (await plainAgent(1)).send([
    file({ name: "a.txt", mediaType: "text/plain", content: "Hello" }),
    file({ name: "b.png", mediaType: "image/png", content: "PNG" }),
  ]);
  expect((await task.result()).questions).toMatchObject([
    { args: { title: "Clean", kind: "execute", input: { command: "make clean" } } },
  ]);
  await task.answer(true);
  expect(JSON.parse((await task.result()).text)).toEqual([
    { type: "text", text: expect.stringMatching(/a\.txt.*Hello/s) },
    { type: "text", text: expect.stringMatching(/b\.png.*left out/) },
  ]);
});

test("a coding agent of another version is not prompted", async () => {
  expect(await (await plainAgent(2)).run("Go")).toMatchObject({ error: expect.stringContaining("version 2") });
});

test("a coding agent that cannot start fails with the cause, and leaves no doubt", async () => {
  const runtime = await started(codingAgent({ name: "coder", command: "no-such-agent", cwd: "." }));
  expect(await runtime.run("Go")).toMatchObject({ state: "failed", error: expect.stringContaining("ENOENT") });
});
