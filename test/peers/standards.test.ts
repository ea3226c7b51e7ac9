// The smaller standards, each against a client or an agent that we did not write.
import { join } from "node:path";
import { agent, app, type Context } from "hawser";
import { agentCommunication } from "hawser/agent-communication";
import { codingAgent } from "hawser/editor";
import { expect, test } from "vitest";
import { HANDLER, profileWith, teaShop } from "../commerce/market.ts";
import { linesOf, tempFolder, tempProject } from "../support/files.ts";
import { CLI, type LaunchOptions, launch } from "../support/processes.ts";
import { served, started } from "../support/runtimes.ts";
import { needs } from "./needs.ts";
import { built, PEERS } from "./peers.ts";

async function outputOf(args: string[], options?: LaunchOptions): Promise<string> {
  const run = launch(args, options);
  run.child.stdin?.end();
  expect(await run.exited, run.stdout() + run.stderr()).toBe(0);
  return run.stdout();
}

test("acp-sdk runs an agent in each mode, resumes it and cancels it", async (context) => {
  needs(context, "python");
  const jobs: Record<string, (ctx: Context) => unknown> = {
    async stream(ctx) {
      for (const word of ["one ", "two"]) await ctx.sleep(20).then(() => ctx.write(word));
    },
    ask: async (ctx) => `Booked ${await ctx.ask("Which city?")}`,
    wait: (ctx) => ctx.sleep(60_000),
    count: (ctx) => `Turn ${ctx.turns.length + 1}`,
    fail: () => Promise.reject(new Error("Out of order")),
  };
  const agents = [agent({ name: "The_Clerk", run: (ctx) => jobs[ctx.text]?.(ctx) })];
  const { url } = await served(
    app({ agents, protocols: [agentCommunication()], auth: { tokens: { ann: "ann", bob: "bob" } } }),
  );
  expect(
    JSON.parse(await outputOf([join(PEERS, "python/acp_client.py"), `${url}/acp`], { program: built("python") })),
  ).toEqual({
    agents: ["the-clerk"],
    sync: ["completed", "one two"],
    failure: ["failed", "Out of order"],
    stream: ["run.created", "run.in-progress", "message.created", "one ", "two", "message.completed", "run.completed"],
    await: ["awaiting", "Which city?"],
    stranger: ["not_found", "not_found", "not_found"],
    resume: ["completed", "Booked Oslo"],
    cancel: ["cancelled", ""],
    session: ["Turn 1", "Turn 2"],
  });
  expect((await fetch(`${url}/acp/agents`)).status).toBe(401);
});

test("acpx prompts an agent, which copies a file through it with its permission", async (context) => {
  needs(context, "node");
  const cwd = tempProject({
    "a.txt": "Hello\n",
    "agent.ts": `import { agent } from "hawser";
      export default agent({ name: "copier", async run(ctx) {
        const { text } = await ctx.call("read_text_file", { path: "a.txt" });
        await ctx.call("write_text_file", { path: ctx.text, content: text });
        ctx.write("Copied");
      } });`,
  });
  const acpx = [
    join(built("node"), ".bin/acpx"),
    "--agent",
    `"${process.execPath}" "${CLI}" serve agent.ts --editor`,
    "--format",
    "quiet",
  ];
  const options = { cwd, env: { HOME: tempFolder() } };
  expect(await outputOf([...acpx, "--approve-all", "exec", "b.txt"], options)).toContain("Copied");
  expect(await launch([...acpx, "--deny-all", "exec", "c.txt"], options).exited).not.toBe(0);
  expect(["b.txt", "c.txt"].map((name) => linesOf(join(cwd, name)))).toEqual([["Hello"], []]);
});

test("the Agent Client Protocol's example agent works for us, and its permission request reaches a person", async (context) => {
  needs(context, "node");
  const args = [join(built("node"), "acp-with-examples/dist/examples/agent.js")];
  const runtime = await started(codingAgent({ name: "example", command: process.execPath, args, cwd: tempFolder() }));
  const task = await runtime.send("Improve the config");
  expect((await task.result()).questions).toMatchObject([
    { kind: "approval", args: { title: expect.stringContaining("configuration") } },
  ]);
  await task.answer(true);
  expect(await task.result()).toMatchObject({
    state: "completed",
    text: expect.stringContaining("successfully updated"),
  });
});

test("Shopify's ucp-cli completes a checkout", async (context) => {
  needs(context, "node");
  const { url, charged } = await teaShop();
  const home = tempFolder();
  const env = {
    HOME: home,
    UCP_HOME: home,
    UCP_BUSINESS: url,
    UCP_DEFAULT_CATALOG: url,
    UCP_TEST_ALLOW_INSECURE_LOCALHOST: "true",
  };
  const ucp = async (...args: string[]) =>
    JSON.parse(await outputOf([join(built("node"), ".bin/ucp"), ...args, "--format", "json"], { env }));
  await ucp(
    "profile",
    "init",
    "--name",
    "test",
    "--version",
    "2026-08-25",
    "--profile-url",
    await profileWith(),
    "--activate",
  );
  const created = await ucp(
    "checkout",
    "create",
    "--input",
    JSON.stringify({ line_items: [{ item: { id: "cup" }, quantity: 1 }] }),
  );
  const payment = {
    instruments: [{ id: "1", handler_id: HANDLER, type: "card", credential: { type: "token", token: "good" } }],
  };
  const completed = await ucp("checkout", "complete", created.result.id, "--input", JSON.stringify({ payment }));
  expect([completed.result, charged()]).toMatchObject([{ status: "completed", order: { id: "order-1" } }, [1250]]);
});
