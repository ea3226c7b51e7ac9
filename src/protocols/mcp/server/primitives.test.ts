import { Client, type ClientCapabilities, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { type App, agent, app, file, mcp, NotOfferedError, prompt, resource, tool } from "hawser";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { bearer } from "../../../../test/support/http.ts";
import { type Era, mcpClient, textIn } from "../../../../test/support/mcp-clients.ts";
import { gate, served } from "../../../../test/support/runtimes.ts";

const notes = resource({
  uri: "notes://{folder}/{title}",
  mediaType: "text/markdown",
  read: ({ folder, title }) => (title === "missing" ? undefined : `# ${title} in ${folder}`),
  list: () => [{ uri: "notes://work/plan", name: "plan" }],
  complete: { folder: ["work", "Workshop", "home"], title: (typed, { args }) => [`${args.folder}-${typed}`] },
});
const review = prompt({
  name: "review",
  input: z.object({ code: z.string().describe("What to review"), tone: z.enum(["kind", "blunt"]).optional() }),
  run: ({ code }) => [
    {
      role: "user",
      content: [
        { type: "text", text: "Review this" },
        file({ uri: "code://a", mediaType: "text/plain", content: code }),
      ],
    },
    { role: "assistant", content: "Gladly" },
  ],
});

describe.each<Era>(["modern", "legacy"])("with a %s client", (era) => {
  async function connect(target: App, capabilities: ClientCapabilities = {}, prepare?: (client: Client) => void) {
    const client = new Client(
      { name: "test", version: "1" },
      { capabilities, versionNegotiation: era === "modern" ? { mode: "auto" } : undefined },
    );
    prepare?.(client);
    const { url } = await served(target);
    onTestFinished(() => client.close());
    await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`)));
    return client;
  }

  test("resources are listed and read, as text, JSON and bytes", async () => {
    const logo = resource({
      uri: "app://logo",
      name: "logo",
      mediaType: "image/png",
      read: () => Uint8Array.of(137, 80),
    });
    const settings = resource({ uri: "app://settings", read: () => ({ dark: true }) });
    const client = await connect(app({ name: "a", resources: [notes, logo, settings] }));
    expect((await client.listResources()).resources.map(({ uri }) => uri)).toEqual([
      "notes://work/plan",
      "app://logo",
      "app://settings",
    ]);
    expect((await client.listResourceTemplates()).resourceTemplates).toMatchObject([
      { uriTemplate: "notes://{folder}/{title}" },
    ]);
    const read = async (uri: string) => (await client.readResource({ uri })).contents;
    expect(await read("notes://work/caf%C3%A9%20plan")).toMatchObject([
      { mimeType: "text/markdown", text: "# café plan in work" },
    ]);
    expect(await read("app://logo")).toEqual([{ uri: "app://logo", mimeType: "image/png", blob: "iVA=" }]);
    expect(await read("app://settings")).toMatchObject([{ mimeType: "application/json", text: '{"dark":true}' }]);
    for (const uri of ["notes://work/missing", "other://x"])
      await expect(read(uri)).rejects.toMatchObject({ data: { uri } });
  });

  test("a prompt's arguments are listed, checked and completed", async () => {
    const client = await connect(app({ name: "a", resources: [notes], prompts: [review] }));
    expect((await client.listPrompts()).prompts[0]?.arguments).toEqual([
      { name: "code", description: "What to review", required: true },
      { name: "tone", required: false },
    ]);
    expect((await client.getPrompt({ name: "review", arguments: { code: "x = 1" } })).messages).toMatchObject([
      { role: "user", content: { text: "Review this" } },
      { role: "user", content: { resource: { uri: "code://a", text: "x = 1" } } },
      { role: "assistant", content: { text: "Gladly" } },
    ]);
    await expect(client.getPrompt({ name: "review" })).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining("code"),
    });

    const values = async (ref: object, name: string, value: string) =>
      (
        await client.complete({
          ref: ref as never,
          argument: { name, value },
          context: { arguments: { folder: "home" } },
        })
      ).completion.values;
    const template = { type: "ref/resource", uri: "notes://{folder}/{title}" };
    expect(await values({ type: "ref/prompt", name: "review" }, "tone", "b")).toEqual(["blunt"]);
    expect(await values(template, "folder", "wor")).toEqual(["work", "Workshop"]);
    expect(await values(template, "title", "p")).toEqual(["home-p"]);
    expect(await values(template, "constructor", "")).toEqual([]);
  });

  test("a resource or a prompt is not a tool", async () => {
    const client = await connect(app({ name: "a", prompts: [review], tools: [tool({ name: "t", run: () => "" })] }));
    await expect(client.callTool({ name: "prompt:review", arguments: { code: "x" } })).rejects.toThrow("Unknown tool");
  });

  test("long lists come in pages, and a cursor from elsewhere is refused", async () => {
    const tools = ["a", "b", "c", "d", "e"].map((name) => tool({ name, run: () => name }));
    const client = await connect(app({ name: "a", tools, pageSize: 2 }));
    const first = await client.request({ method: "tools/list" });
    expect([first.tools.length, (await client.listTools()).tools.map(({ name }) => name).join("")]).toEqual([
      2,
      "abcde",
    ]);
    await expect(client.listPrompts({ cursor: first.nextCursor })).rejects.toMatchObject({ code: -32602 });
  });

  test("a tool's output schema is listed, and its result is held to it", async () => {
    const half = tool({
      name: "half",
      title: "Half",
      annotations: { openWorldHint: false },
      effect: "read",
      input: z.object({ n: z.number() }),
      output: z.object({ half: z.int() }),
      run: ({ n }) => ({ half: n / 2, secret: "dropped" }),
    });
    const client = await connect(app({ name: "a", tools: [half] }));
    expect((await client.listTools()).tools).toMatchObject([
      {
        title: "Half",
        annotations: { readOnlyHint: true, openWorldHint: false },
        outputSchema: { required: ["half"] },
      },
    ]);
    expect((await client.callTool({ name: "half", arguments: { n: 4 } })).structuredContent).toEqual({ half: 2 });
    expect(textIn(await client.callTool({ name: "half", arguments: { n: 3 } }))).toMatch(
      /does not fit its output schema: half/,
    );
  });

  test("changes to lists and to subscribed resources are told, and no others", async () => {
    const [watched, other] = ["app://watched", "app://other"].map((uri) => resource({ uri, read: () => "" })) as [
      typeof notes,
      typeof notes,
    ];
    const target = app({ name: "a", resources: [watched, other] });
    const heard = new Set<string>();
    const client = await connect(target, {}, (client) => {
      client.setNotificationHandler("notifications/resources/updated", ({ params }) => void heard.add(params.uri));
      client.setNotificationHandler("notifications/tools/list_changed", () => void heard.add("tools"));
    });
    if (era === "modern") await client.listen({ toolsListChanged: true, resourceSubscriptions: ["app://watched"] });
    else await client.subscribeResource({ uri: "app://watched" });
    // An older client opens its stream in the background.
    await vi.waitFor(() => {
      other.changed();
      watched.changed();
      expect([...heard]).toEqual(["app://watched"]);
    });
    target.add(tool({ name: "late", run: () => "here" }));
    await vi.waitFor(() => expect(heard).toContain("tools"));
    expect(textIn(await client.callTool({ name: "late" }))).toBe("here");
    expect((await client.listTools()).tools).toHaveLength(1);
  });

  test("a tool's logs are sent from the level that was asked for, and an agent's never", async () => {
    const run = (ctx: { log(message: string, options: object): void }) => {
      for (const level of ["info", "error"]) ctx.log(`${level} line`, { level });
    };
    const logs: unknown[] = [];
    const target = app({
      agents: [agent({ name: "private", run })],
      tools: [tool({ name: "t", run: (_, ctx) => run(ctx) })],
    });
    const client = await connect(target, {}, (client) =>
      client.setNotificationHandler("notifications/message", ({ params }) => void logs.push(params.data)),
    );
    if (era === "legacy") await client.setLoggingLevel("warning");
    const _meta = era === "modern" ? { "io.modelcontextprotocol/logLevel": "warning" } : undefined;
    await client.callTool({ name: "private", arguments: { message: "go" }, _meta });
    await client.callTool({ name: "t", _meta });
    expect(logs).toEqual(["error line"]);
  });

  test("the same tool code borrows the client's model and roots, and sends its person to a page", async () => {
    const work = tool({
      name: "work",
      async run(_, ctx) {
        await ctx.ask({ message: "Sign in", url: "https://accounts.example/start" });
        const [roots, reply] = await Promise.all([
          ctx.roots(),
          ctx.sample({ prompt: "Hi", system: "Be brief", maxTokens: 9 }),
        ]);
        return `${roots[0]?.uri} ${reply.text} ${reply.model}`;
      },
    });
    const asked: unknown[] = [];
    const client = await connect(
      app({ name: "a", tools: [work] }),
      { sampling: {}, roots: {}, elicitation: { url: {} } },
      (client) => {
        client.setRequestHandler(
          "elicitation/create",
          ({ params }) => (asked.push(params) && { action: "accept" }) as never,
        );
        client.setRequestHandler("roots/list", () => ({ roots: [{ uri: "file:///home" }] }));
        client.setRequestHandler("sampling/createMessage", ({ params }) => {
          asked.push(params);
          return { role: "assistant", model: "tiny", content: { type: "text", text: "Hello" } };
        });
      },
    );
    expect(textIn(await client.callTool({ name: "work" }))).toBe("file:///home Hello tiny");
    expect(asked).toMatchObject([
      { mode: "url", url: "https://accounts.example/start" },
      { systemPrompt: "Be brief", maxTokens: 9, messages: [{ role: "user", content: { text: "Hi" } }] },
    ]);
  });

  test("a whole agent runs on the caller's model, also as a delegate", async () => {
    const add = tool({ name: "add", input: z.object({ a: z.number() }), effect: "read", run: ({ a }) => `${a + 1}` });
    const thinker = agent({ name: "thinker", model: "caller", instruction: "Count", tools: [add] });
    const front = agent({ name: "front", run: async (ctx) => (await ctx.delegate(thinker, ctx.text)).text });
    const client = await connect(app({ agents: [front] }), { sampling: { tools: {} } }, (client) =>
      client.setRequestHandler("sampling/createMessage", ({ params: { messages, tools, systemPrompt } }) => {
        const last = messages.at(-1)?.content;
        const content =
          messages.length === 1
            ? { type: "tool_use" as const, id: "c1", name: tools?.[0]?.name as string, input: { a: 41 } }
            : { type: "text" as const, text: `${systemPrompt}: ${JSON.stringify(last)}` };
        return { role: "assistant", model: "tiny", content };
      }),
    );
    expect(textIn(await client.callTool({ name: "front", arguments: { message: "go" } }))).toMatch(
      /^Count: .*"c1".*"42"/,
    );
  });

  test("code can tell that the caller lends no model", async () => {
    const run = (_: unknown, ctx: { sample(prompt: string): Promise<unknown> }) =>
      ctx.sample("Hi").catch((error) => `${error instanceof NotOfferedError}`);
    const client = await connect(app({ name: "a", tools: [tool({ name: "t", run })] }));
    expect(textIn(await client.callTool({ name: "t" }))).toBe("true");
  });

  test("a prompt can ask its person, and each user reads as themselves", async () => {
    const target = app({
      name: "a",
      auth: { tokens: { t1: "ann" } },
      prompts: [prompt({ name: "p", run: async (_, ctx) => `${ctx.user?.id} wants ${await ctx.ask("Topic?")}` })],
    });
    const { url } = await served(target);
    const transport = new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
      requestInit: { headers: bearer("t1") },
    });
    const client = await mcpClient(transport, era, () => ({ action: "accept", content: { answer: "tides" } }));
    expect((await client.getPrompt({ name: "p" })).messages).toMatchObject([{ content: { text: "ann wants tides" } }]);
  });

  test("a fronted tool that may destroy needs approval, as the caller is taken for a model", async () => {
    const wiped = gate();
    const tools = [
      tool({ name: "wipe", run: () => wiped.open() }),
      tool({ name: "look", effect: "read", run: () => "seen" }),
    ];
    const back = await served(app({ name: "back", tools }));
    const { url } = await served(app({ name: "gateway", tools: [mcp({ name: "b", url: `${back.url}/mcp` })] }));
    const asked: string[] = [];
    const client = await mcpClient(`${url}/mcp`, era, ({ message }) => ({
      action: asked.push(message) ? "accept" : "decline",
      content: { approve: true },
    }));
    expect(textIn(await client.callTool({ name: "b_look" }))).toBe("seen");
    await client.callTool({ name: "b_wipe" });
    await wiped;
    expect(asked).toEqual(["Allow b_wipe with {}?"]);
  });
});
