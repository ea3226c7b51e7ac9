import { buffer } from "node:stream/consumers";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { buildSync } from "esbuild";
import { app, page as pageOf, prompt, resource, tool } from "hawser";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { z } from "zod";
import { ROOT } from "../support/files.ts";
import { listening } from "../support/http.ts";
import { freePort } from "../support/processes.ts";
import { code, served } from "../support/runtimes.ts";
import { consoleAt, consoleOf, open, press, say, shot, TOKEN } from "./browser.ts";

async function inspecting(url: string): Promise<Page> {
  const page = await consoleOf(code(() => ""));
  await open(page, "Inspector");
  await page.getByRole("textbox", { name: "URL" }).fill(url);
  await press(page, "Connect");
  return page;
}

test("an MCP server is browsed and called, and a person answers its elicitation and its sampling", async () => {
  const greet = tool({
    name: "greet",
    description: "Writes a greeting",
    input: z.object({ times: z.number() }),
    effect: "read",
    async run({ times }, ctx) {
      const name = await ctx.ask("Who is it for?");
      return (await ctx.sample(`Greet ${name}`)).text.repeat(times);
    },
  });
  const server = await served(
    app({
      name: "greeter",
      tools: [greet, tool({ name: "bare", run: () => "" })],
      resources: [resource({ uri: "notes://{id}", read: ({ id }) => `Note ${id}` })],
      prompts: [
        prompt({
          name: "review",
          input: z.object({ language: z.string() }),
          run: ({ language }) => `Review this ${language}`,
        }),
      ],
    }),
  );
  const page = await inspecting(`${server.url}/mcp`);
  await page.getByText("MCP 2026-07-28").waitFor();
  await page.getByText('Tool "bare" has no description').waitFor();
  await page.getByLabel("times").fill("2");
  await press(page, "Call");
  await page.getByRole("textbox", { name: "Answer" }).fill("Ada");
  await shot(page, "inspector");
  await press(page, "Answer");
  await page.getByText("user: Greet Ada").waitFor();
  await page.getByLabel("Reply as the model").fill("Hello!");
  await press(page, "Answer");
  const result = page.getByRole("region", { name: "Result" });
  await result.getByText("Hello!Hello!").waitFor();
  const message = page.getByRole("region", { name: "Messages" }).locator("details", { hasText: "tools/call" }).last();
  await message.locator("summary").click();
  expect(JSON.parse((await message.locator("pre").textContent()) ?? "").params.arguments).toEqual({ times: 2 });
  await shot(page, "messages");

  await press(page, "notes://{id}");
  await page.getByLabel("URI").fill("notes://7");
  await press(page, "Read");
  await result.getByText("Note 7").waitFor();
  await press(page, "review");
  await page.getByLabel("language").fill("Go");
  await press(page, "Get");
  await result.getByText("Review this Go").waitFor();
});

test("a tool's text is shown as it was sent, and so is the address of its link", async () => {
  const text = "def __init__(self):\n  return a * b * c";
  const link = { type: "file", name: "a.py", url: "file:///src/a.py" };
  const page = await consoleOf(
    app({ name: "files", tools: [tool({ name: "read", run: () => [{ type: "text", text }, link] })] }),
  );
  await press(page, "This app");
  await press(page, "Call");
  const result = page.getByRole("region", { name: "Result" });
  await result.getByText("file:///src/a.py").waitFor();
  expect(await result.innerText()).toContain(text);
});

test("an A2A agent is told from a server, and asks its question in a chat", async () => {
  const server = await served(code(async (ctx) => `Off to ${await ctx.ask("Where to?")}`));
  const page = await inspecting(server.url);
  await page.getByText("A2A 1.0, JSONRPC").waitFor();
  await say(page, "Book a trip");
  await page.getByRole("textbox", { name: "Answer" }).fill("Oslo");
  await press(page, "Answer");
  await page.getByRole("log").getByText("Off to Oslo").waitFor();
  await page.getByText("SendStreamingMessage").first().waitFor();
  await shot(page, "inspector-a2a");
});

test("a connection that the server has lost says so", async () => {
  const serving = { console: { token: TOKEN }, port: await freePort() };
  const tools = app({ name: "tools", tools: [tool({ name: "greet", run: () => "Hello" })] });
  const first = await served(tools, serving);
  const page = await consoleAt(first.url);
  await press(page, "This app");
  await page.getByRole("button", { name: "Call" }).waitFor();
  await first.close();
  await served(tools, serving);
  await page.getByText("Connect again").waitFor();
  await press(page, "This app");
  await press(page, "Call");
  await page.getByRole("region", { name: "Result" }).getByText("Hello").waitFor();
});

test("an address that is neither says why", async () => {
  const page = await inspecting(await listening((_, response) => response.writeHead(404).end()));
  await page.getByText("has no card at").waitFor();
});

function bundled(contents: string): string {
  const stdin = { contents: `import { App } from "@modelcontextprotocol/ext-apps"; ${contents}`, resolveDir: ROOT };
  const [script] = buildSync({ stdin, bundle: true, format: "esm", minify: true, write: false }).outputFiles;
  return `<script type="module">${script?.text}</script>`;
}

/** A page on the official SDK, which also tries what it must not be able to do. */
function counterPage(allowed: string, other: string): string {
  const contents = `
    const app = new App({ name: "counter", version: "1" });
    const show = (id, text) => (document.getElementById(id).textContent = text);
    const call = (name) => app.callServerTool({ name }).then(({ structuredContent }) => "Count: " + structuredContent.count, (error) => error.message);
    const can = (attempt) => Promise.try(attempt).then(() => "yes", () => "no");
    app.ontoolresult = ({ structuredContent }) => show("count", "Count: " + structuredContent.count);
    for (const name of ["count", "increase", "reset"]) document.querySelector("[name=" + name + "]").onclick = async () => show("count", await call(name));
    await app.connect();
    const attempts = [() => fetch("${allowed}"), () => fetch("${other}"), () => top.document.title, () => top.sessionStorage.length, () => localStorage.length];
    show("reach", (await Promise.all(attempts.map(can))).join());`;
  const buttons = ["count", "increase", "reset"].map((name) => `<button name="${name}">${name}</button>`).join(" ");
  return `<!doctype html><body style="font-family:sans-serif;padding:8px"><h2 id="count"></h2>${buttons}<p id="reach"></p>${bundled(contents)}`;
}

test("an MCP App runs in a sandbox, and its call is not a person's approval", async () => {
  const hits: string[] = [];
  const origin = (name: string) =>
    listening((_, response) => {
      hits.push(name);
      response.setHeader("access-control-allow-origin", "*").end();
    });
  const [allowed, other] = [await origin("allowed"), await origin("other")];
  let count = 5;
  const view = pageOf({ uri: "ui://counter", html: counterPage(allowed, other), csp: { connectDomains: [allowed] } });
  const tools = [
    tool({ name: "count", description: "Shows the counter", effect: "read", page: view, run: () => ({ count }) }),
    tool({ name: "increase", description: "Adds one", visibility: ["app"], run: () => ({ count: ++count }) }),
    tool({
      name: "reset",
      description: "Starts again",
      visibility: ["model"],
      run: () => {
        count = 0;
      },
    }),
  ];
  const page = await consoleOf(app({ name: "counter", tools }));
  await press(page, "This app");
  await press(page, "Call");
  const frame = page.frameLocator("iframe").frameLocator("iframe");
  await frame.getByText("Count: 5").waitFor();
  await frame.getByText("yes,no,no,no,no").waitFor();
  expect(hits).toEqual(["allowed"]);

  await press(frame, "increase");
  await press(page, "Refuse");
  await frame.getByText("was refused").waitFor();
  await press(frame, "reset");
  await frame.getByText('There is no tool "reset"').waitFor();
  await press(frame, "count");
  await frame.getByText("Count: 5").waitFor();
  await press(frame, "increase");
  await page.getByRole("region", { name: "Approval" }).scrollIntoViewIfNeeded();
  await shot(page, "mcp-app");
  await press(page, "Approve");
  await frame.getByText("Count: 6").waitFor();
});

test("a page reaches the origins in its listing, follows the theme, and is told before it is taken down", async () => {
  const heard: unknown[] = [];
  const origin = await listening((request, response) => {
    heard.push(request.url);
    response.setHeader("access-control-allow-origin", "*").end();
  });
  const html = bundled(`
    const app = new App({ name: "notes", version: "1" });
    const tell = (what) => fetch("${origin}/" + what).then(() => ({}));
    app.onhostcontextchanged = ({ theme }) => tell(theme);
    app.onteardown = () => tell("teardown");
    await app.connect();
    await tell((await app.listServerResources()).resources[0].name);`);
  const [uri, mimeType] = ["ui://notes", "text/html;profile=mcp-app"];
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "notes", version: "1" });
    const _meta = { ui: { csp: { connectDomains: [origin] } } };
    server.registerResource("notes", uri, { mimeType, _meta }, () => ({ contents: [{ uri, mimeType, text: html }] }));
    server.registerTool("show", { _meta: { ui: { resourceUri: uri } } }, () => ({ content: [] }));
    return server;
  });
  const url: string = await listening(async (request, response) => {
    const init = { method: request.method, headers: request.headers as Record<string, string> };
    const reply = await handler.fetch(new Request(url + request.url, { ...init, body: await buffer(request) }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    for await (const chunk of reply.body ?? []) response.write(chunk);
    response.end();
  });
  const page = await inspecting(`${url}/mcp`);
  await press(page, "Call");
  await expect.poll(() => heard, { timeout: 10_000 }).toEqual(["/notes"]);
  await press(page, "Dark");
  await expect.poll(() => heard).toEqual(["/notes", "/dark"]);
  await press(page, uri);
  await expect.poll(() => heard).toEqual(["/notes", "/dark", "/teardown"]);
  await page.locator("iframe").waitFor({ state: "detached" });
});
