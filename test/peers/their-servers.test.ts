import { spawn } from "node:child_process";
import { connect } from "node:net";
import { join } from "node:path";
import { agent, type Context, type Json, type McpOptions, type McpServer, mcp, type Question } from "hawser";
import { expect, onTestFinished, test } from "vitest";
import { mcpClient, textIn } from "../support/mcp-clients.ts";
import { configFile } from "../support/mcp-configs.ts";
import { freePort, hawserServe, until } from "../support/processes.ts";
import { started } from "../support/runtimes.ts";
import { needs } from "./needs.ts";
import { built, type Folder, PEERS } from "./peers.ts";
import { expectToFitSchema } from "./schemas.ts";
import { type Tapped, tapHttp, tapStdio } from "./wire.ts";

type Transport = "stdio" | "http" | "sse";

const EVERYTHING = [process.execPath, join(built("node"), ".bin/mcp-server-everything"), "stdio"];

const SERVERS: { name: string; folder: Folder; command: string[]; cases: [string, Transport][] }[] = [
  {
    name: "the 1.x TypeScript SDK",
    folder: "node",
    command: [process.execPath, join(PEERS, "node/server.mjs")],
    cases: [
      ["2025-11-25", "stdio"],
      ["2025-11-25", "http"],
      ["2025-06-18", "stdio"],
      ["2025-06-18", "http"],
      ["2025-03-26", "http"],
      ["2024-11-05", "stdio"],
      ["2024-11-05", "sse"],
    ],
  },
  {
    name: "the Python SDK",
    folder: "python",
    command: [built("python"), join(PEERS, "python/server.py")],
    cases: [
      ["2026-07-28", "stdio"],
      ["2026-07-28", "http"],
      ["2025-11-25", "sse"],
    ],
  },
];

function accepts(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(Boolean(socket.destroy())));
    socket.on("error", () => resolve(false));
  });
}

async function theirServer(command: string[], transport: Transport, env: Record<string, string>): Promise<Tapped> {
  if (transport === "stdio") return tapStdio([...command, transport]);
  const port = await freePort();
  const [program = "", ...args] = [...command, transport, String(port)];
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["ignore", "ignore", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  await until(() => accepts(port));
  return tapHttp(`http://127.0.0.1:${port}/${transport === "sse" ? "sse" : "mcp"}`);
}

/** No transport or revision is named: the client has to find them. */
function mountOf({ target: [first, ...args] }: Tapped, env = {}): McpOptions {
  const reach = first.startsWith("http") ? { url: first } : { command: first, args, env };
  return { name: "far", prefix: "", sampling: { model: () => "Roses", review: false }, ...reach };
}

/** Runs code against a server, and answers its questions. Gives what it returned, and what was asked. */
async function using(server: McpServer, answer: Json, run: (ctx: Context) => Promise<object>) {
  const runtime = await started(agent({ name: "user", tools: [server], run }));
  const task = await runtime.send("Go");
  const asked: Question[] = [];
  let result = await task.result();
  for (; result.questions[0]; result = await task.result()) {
    asked.push(result.questions[0]);
    await task.answer(result.questions[0].id, answer);
  }
  expect(result.error).toBeUndefined();
  return { data: result.data, asked };
}

for (const { name, folder, command, cases } of SERVERS) {
  test.for(cases)(`we use a server on ${name} in %s over %s`, async ([revision, transport], context) => {
    needs(context, folder);
    const env = { REVISION: revision };
    const tapped = await theirServer(command, transport, env);
    const server = mcp(mountOf(tapped, env));
    // Elicitation came with this revision.
    const canAsk = revision >= "2025-06-18";
    const { data, asked } = await using(server, { name: "world" }, async (ctx) => ({
      sum: (await ctx.call("add", { a: 2, b: 3 })).data,
      greeting: canAsk && (await ctx.call("greet")).text,
      poem: (await ctx.call("poem")).text,
      failure: await ctx.call("fail").catch((error) => error.message),
      note: (await server.readResource(ctx, "notes://7")).text,
      prompt: await server.getPrompt(ctx, "review", { language: "go" }),
      completion: await server.complete(ctx, { prompt: "review", argument: "language", value: "j" }),
    }));
    expect(data).toEqual({
      sum: { sum: 5 },
      greeting: canAsk && "Hello world",
      poem: "Roses",
      failure: expect.stringContaining("Out of order"),
      note: "Note 7",
      prompt: [{ role: "user", parts: [{ type: "text", text: "Review my go" }] }],
      completion: ["java"],
    });
    expect(asked).toMatchObject(canAsk ? [{ kind: "input", message: expect.stringContaining("Who?") }] : []);
    const passed = tapped.passed();
    const agreed = passed.flatMap(
      ({ from, json }) => (from === "server" && JSON.parse(json).result?.protocolVersion) || [],
    );
    expect(agreed).toEqual(revision === "2026-07-28" ? [] : [revision]);
    expectToFitSchema(context, passed, "client");
  });
}

// Its HTTP modes listen on every interface and give away their environment, so it is run over stdio only.
test("we use server-everything's content, progress, questions, sampling, roots, tasks and prompts", async (context) => {
  needs(context, "node");
  const tapped = tapStdio(EVERYTHING);
  const progress: unknown[] = [];
  const server = mcp({ ...mountOf(tapped), roots: [PEERS], onProgress: (update) => progress.push(update) });
  // The form's default is 3.14. The specification's types allow that, but its JSON schema has "integer" for them.
  const answer = { name: "world", number: 3 };
  const { data, asked } = await using(server, answer, async (ctx) => {
    const said = async (tool: string, args = {}) => (await ctx.call(tool, args)).text;
    return {
      echo: await said("echo", { message: "héllo" }),
      image: (await ctx.call("get-tiny-image")).parts.filter(({ type }) => type === "file"),
      links: (await ctx.call("get-resource-links", { count: 2 })).parts.filter(({ type }) => type === "file"),
      weather: (await ctx.call("get-structured-content", { location: "Chicago" })).data,
      long: await said("trigger-long-running-operation", { duration: 0.2, steps: 2 }),
      form: await said("trigger-elicitation-request"),
      sampled: await said("trigger-sampling-request", { prompt: "A poem" }),
      roots: await said("get-roots-list"),
      task: await said("simulate-research-query", { topic: "knots" }),
      resources: (await server.listResources(ctx)).map(({ uri }) => uri),
      resource: (await server.readResource(ctx, "demo://resource/dynamic/text/1")).text,
      prompt: await server.getPrompt(ctx, "args-prompt", { city: "Oslo" }),
      completion: await server.complete(ctx, { prompt: "completable-prompt", argument: "department", value: "Eng" }),
    };
  });
  expect(data).toMatchObject({
    echo: "Echo: héllo",
    image: [{ mediaType: "image/png", base64: expect.stringMatching(/^iVBOR/) }],
    links: [{ url: expect.stringMatching(/^demo:/) }, { url: expect.stringMatching(/^demo:/) }],
    weather: { temperature: expect.any(Number) },
    long: expect.stringContaining("completed"),
    form: expect.stringContaining("Name: world"),
    sampled: expect.stringContaining("Roses"),
    roots: expect.stringContaining("test/peers"),
    task: expect.stringContaining("Research Report: knots"),
    resources: expect.arrayContaining(["demo://resource/dynamic/text/{resourceId}"]),
    resource: expect.stringContaining("Resource 1"),
    prompt: [{ parts: [{ text: expect.stringContaining("Oslo") }] }],
    completion: ["Engineering"],
  });
  expect(asked).toMatchObject([{ kind: "input" }]);
  expect(progress).toContainEqual(expect.objectContaining({ tool: "trigger-long-running-operation", total: 2 }));
  expectToFitSchema(context, tapped.passed(), "client");
});

test("a config's gateway gives a 2026 client the tools, resources and prompts of server-everything", async (context) => {
  needs(context, "node");
  const [command, ...args] = EVERYTHING;
  const config = configFile("mcp.json", { mcpServers: { all: { command, args, disabledTools: ["get-env"] } } });
  const { target, passed } = await tapHttp(`${(await hawserServe([config])).url}/mcp`);
  const client = await mcpClient(target[0], "modern", () => ({ action: "accept", content: { name: "world" } }));

  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect([names.includes("all_echo"), names.includes("all_get-env")]).toEqual([true, false]);
  expect(textIn(await client.callTool({ name: "all_trigger-elicitation-request" }))).toContain("Name: world");
  const [{ uri = "" } = {}] = (await client.listResources()).resources;
  expect((await client.readResource({ uri })).contents).toMatchObject([{ uri, text: expect.stringMatching(/\w/) }]);
  const { messages } = await client.getPrompt({ name: "all_args-prompt", arguments: { city: "Oslo" } });
  expect(messages).toMatchObject([{ content: { text: expect.stringContaining("Oslo") } }]);
  expectToFitSchema(context, passed(), "server");
});
