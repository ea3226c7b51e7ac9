import { join } from "node:path";
import { a2a, agent, app, mcp, tool } from "hawser";
import { expect, test } from "vitest";
import { linesOf, tempProject, tempStore } from "../support/files.ts";
import { listening } from "../support/http.ts";
import { freePort, hawserServe } from "../support/processes.ts";
import { code, served, started } from "../support/runtimes.ts";
import { consoleAt, consoleOf, open, press, say, shot, TOKEN } from "./browser.ts";

const SUPPORT = `
import { appendFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { agent, tool } from "hawser";
import { scriptedModel } from "hawser/testing";

const slowly = (reply, input) => () => delay(600, { ...reply, usage: { input, output: input / 20 } });
const find = tool({ name: "find_order", effect: "read", run: () => delay(300, { order: "A-1042", paid: 89.5 }) });
const refund = tool({ name: "refund", approve: true, run: (args) => appendFileSync("refunds", JSON.stringify(args) + "\\n") });
const policy = agent({ name: "policy", run: (ctx) => ctx.sleep(400).then(() => "Refunds are allowed for 30 days") });
export default agent({
  name: "support",
  tools: [find, refund],
  agents: [policy],
  model: scriptedModel([
    slowly({ calls: [{ name: "find_order" }, { name: "policy", args: { message: "Can it be refunded?" } }] }, 820),
    slowly({ text: "Order **A-1042** is within the 30 days, so I can refund it in full.", calls: [{ name: "refund", args: { order: "A-1042", amount: 89.5 } }] }, 1040),
    slowly({ text: "The refund is on its way." }, 1180),
  ]),
});`;

test("an approval is given from the inbox after the server was killed, and the timeline shows it all", async () => {
  const cwd = tempProject({ "agent.ts": SUPPORT });
  const args = ["agent.ts", "--console", "--port", `${await freePort()}`];
  const start = () => hawserServe(args, { cwd, env: { HAWSER_CONSOLE_TOKEN: TOKEN } });
  const first = await start();
  const page = await consoleAt(first.url);
  await say(page, "My kettle arrived broken. Can I have my money back?");
  await page.getByRole("region", { name: "Approval" }).waitFor();
  await page.locator(".count").waitFor();
  await shot(page, "approval");

  await first.kill();
  await page.getByText("The server cannot be reached").waitFor();
  await start();
  await page.getByText("The server cannot be reached").waitFor({ state: "hidden" });
  await open(page, "Inbox");
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  const shown = await page.getByRole("region", { name: "Approval" }).locator("pre").textContent();
  expect(JSON.parse(shown ?? "")).toEqual({ order: "A-1042", amount: 89.5 });
  expect(linesOf(join(cwd, "refunds"))).toEqual([]);
  await shot(page, "inbox");
  await press(page, "Approve");
  await page.getByText("Nothing is waiting").waitFor();

  await open(page, "Tasks");
  await page.getByRole("link", { name: "kettle" }).click();
  await page.getByText("3,040 in · 152 out").waitFor();
  await page.getByText("Completed").waitFor();
  expect(linesOf(join(cwd, "refunds"))).toEqual(['{"order":"A-1042","amount":89.5}']);
  const kinds = await page.locator(".span .label small").allTextContents();
  // The model makes two calls at once, so either may be first.
  expect(kinds.splice(2, 2).sort()).toEqual(["hop", "tool"]);
  expect(kinds).toEqual(["step", "model", "model", "tool", "pause", "restart", "model"]);
  expect(await page.locator(".span.model summary").first().textContent()).toMatch(
    /820 in · 41 out([6-9]\d\d ms|[\d.]+ s)/,
  );
  await shot(page, "timeline");
  await page.locator(".span.hop summary").click();
  await page.getByRole("link", { name: "Open its task" }).click();
  await page.getByRole("heading", { name: "Tasks / policy" }).waitFor();
});

test("the inbox says why an answer was not taken", async () => {
  const schema = { type: "string", pattern: "^\\d+$" } as const;
  const page = await consoleOf(code((ctx) => ctx.ask({ message: "Your number?", schema })));
  await say(page, "Call me");
  await page.locator(".count").waitFor();
  await open(page, "Inbox");
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  await page.getByRole("textbox", { name: "Answer" }).fill("five");
  await press(page, "Answer");
  await page.getByText("must match pattern").waitFor();
});

test("a question says which agent asks it", async () => {
  const shipping = a2a((await served(code((ctx) => ctx.ask("Where?")))).url, { name: "shipping" });
  const page = await consoleOf(code((ctx) => ctx.delegate(shipping, "Collect it")));
  await say(page, "Go");
  expect(await page.getByRole("region", { name: "Question" }).getByRole("heading").textContent()).toBe(
    "Question from shipping",
  );
});

test("tasks come a page at a time, and a search reaches the oldest", async () => {
  const store = tempStore();
  const echo = code((ctx) => (ctx.text.endsWith("7") ? Promise.reject(new Error("Unlucky")) : `Echo of ${ctx.text}`));
  const runtime = await started(echo, { store });
  await runtime.run("The needle", { user: "ann" });
  await Promise.all(Array.from({ length: 700 }, (_, index) => runtime.run(`Request ${index}`)));
  await runtime.close();

  const page = await consoleOf(echo, { colorScheme: "dark" }, { store });
  await open(page, "Tasks");
  const rows = () => page.getByRole("listitem").count();
  await expect.poll(rows).toBe(50);
  await shot(page, "tasks");
  await press(page, "Show more");
  await expect.poll(rows).toBe(100);
  await page.getByRole("combobox", { name: "State" }).selectOption("failed");
  await expect.poll(rows).toBe(70);
  await page.getByRole("combobox", { name: "State" }).selectOption("");
  await page.getByRole("searchbox").fill("ECHO needle");
  await expect
    .poll(() => page.getByRole("listitem").allTextContents(), { timeout: 10_000 })
    .toEqual([expect.stringContaining("ann")]);
});

test("the picture shows what the app is made of, and what of it is down", async () => {
  const look = tool({ name: "look_up", effect: "read", run: () => "" });
  const peer = await served(app({ agents: [agent({ name: "billing", run: () => "" })], tools: [look] }));
  const broken = await listening((_, response) => response.writeHead(503).end());
  const support = agent({
    name: "support",
    description: "Answers customers",
    tools: [
      look,
      tool({ name: "refund", approve: true, run: () => "" }),
      mcp({ name: "crm", url: `${peer.url}/mcp` }),
      mcp({ name: "wiki", url: broken }),
    ],
    agents: [
      a2a(peer.url, { name: "billing" }),
      agent({ name: "policy", description: "Knows the rules", tools: [look], run: () => "" }),
    ],
    run: () => "",
  });
  const page = await consoleOf(support);
  await open(page, "App");
  const health = () => page.locator(".node:has(.badge) :is(.badge, strong)").allTextContents();
  await expect.poll(health, { timeout: 10_000 }).toEqual(["Up", "billing", "Up", "crm", "Down", "wiki"]);
  await shot(page, "picture");
  await peer.close();
  await press(page, "Check again");
  await expect.poll(health, { timeout: 10_000 }).toEqual(["Down", "billing", "Down", "crm", "Down", "wiki"]);
  await page.setViewportSize({ width: 390, height: 800 });
  await shot(page, "phone-picture");
});
