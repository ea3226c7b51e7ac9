import { writeFileSync } from "node:fs";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { agent } from "hawser";
import { expect, test } from "vitest";
import { send } from "../../test/support/http.ts";
import { mcpClient, textIn } from "../../test/support/mcp-clients.ts";
import { configFile, MIRROR, mirror } from "../../test/support/mcp-configs.ts";
import { CLI, hawser, hawserServe, isRunning, until } from "../../test/support/processes.ts";
import { served } from "../../test/support/runtimes.ts";

const overStdio = (...args: string[]) =>
  new StdioClientTransport({ command: process.execPath, args: [CLI, "serve", ...args, "--stdio"] });

test.each(["HTTP", "stdio"])("over %s a config is a gateway, which asks before a destructive call", async (kind) => {
  const config = configFile("mcp.json", {
    mcpServers: {
      "my notes": mirror({ autoApprove: ["add"], disabledTools: ["slow"] }),
      off: mirror({ disabled: true }),
      other: mirror({ includeTools: ["look"] }),
    },
  });
  const asked: string[] = [];
  const to = kind === "HTTP" ? `${(await hawserServe([config])).url}/mcp` : overStdio(config);
  const client = await mcpClient(to, "modern", ({ message }) => {
    asked.push(message);
    return { action: "decline" };
  });
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(names.sort()).toEqual(["my_notes_add", "my_notes_look", "my_notes_wipe", "other_look"]);
  const refused = await Promise.all(names.map(async (name) => Boolean((await client.callTool({ name })).isError)));
  expect([refused, asked]).toEqual([[false, false, true, false], [expect.stringContaining("my_notes_wipe")]]);
});

test.each(["is removed from the config", "loses its gateway to SIGTERM"])(
  "a server that %s ends, with what it started (field case 3)",
  async (how) => {
    const script = `child_process.spawn(process.execPath, [${JSON.stringify(MIRROR)}], { stdio: "inherit" })`;
    const wrapped = { command: process.execPath, args: ["-e", script], env: { LINGER: "1" } };
    const kept = mirror({ includeTools: ["look"] });
    const config = configFile("mcp.json", { mcpServers: { wrapped, kept } });
    const gateway = await hawserServe([config]);
    const client = await mcpClient(`${gateway.url}/mcp`, "legacy");
    const pidsOf = async (name: string): Promise<number[]> => JSON.parse(textIn(await client.callTool({ name }))).pids;
    const [pids, keptPids] = await Promise.all([pidsOf("wrapped_look"), pidsOf("kept_look")]);
    expect(pids.map(isRunning)).toEqual([true, true]);

    if (how.includes("SIGTERM")) await gateway.kill("SIGTERM");
    else {
      writeFileSync(config, JSON.stringify({ mcpServers: { kept } }));
      await until(async () => (await client.listTools()).tools.length === 1);
      expect(await pidsOf("kept_look")).toEqual(keptPids);
    }
    await until(() => !pids.some(isRunning));
  },
);

test("--server picks among a TOML config's servers, and the rest need not be sound", async () => {
  const good = `command = ${JSON.stringify(process.execPath)}\nargs = [${JSON.stringify(MIRROR)}]\nenabled_tools = ["look"]`;
  const config = configFile("config.toml", `[mcp_servers.good]\n${good}\n[mcp_servers.bad]\nurl = 1`);
  const client = await mcpClient(overStdio(config, "--server", "good"), "legacy");
  expect((await client.listTools()).tools).toMatchObject([{ name: "good_look" }]);
});

test("a gateway that is listed in its own config serves the other servers, and does not go on starting itself", async () => {
  const self = { command: process.execPath, args: [CLI, "serve", "mcp.json", "--stdio"] };
  const gateway = await hawserServe([configFile("mcp.json", { mcpServers: { self, s: mirror({ tools: ["look"] }) } })]);
  const client = await mcpClient(`${gateway.url}/mcp`, "legacy");
  expect((await client.listTools()).tools).toMatchObject([{ name: "s_look" }]);
  await until(() => gateway.stderr().includes('server "self": it serves this same config'));
});

test("a JSON file that is an agent's card serves that agent", async () => {
  const { url } = await served(agent({ name: "echo", run: (ctx) => `You said ${ctx.text}` }));
  const card = configFile("mcp.json", (await send(`${url}/.well-known/agent-card.json`)).text);
  const client = await mcpClient(overStdio(card), "legacy");
  expect(textIn(await client.callTool({ name: "echo", arguments: { message: "hi" } }))).toContain("You said hi");
});

test.each([
  ["package.json", { name: "x" }, [], /is neither an MCP config, .* nor an A2A agent card/],
  ["mcp.json", '{\n"servers": {,}}', [], /mcp\.json:2: this is not valid JSON/],
  ["mcp.json", { servers: {} }, [], /has no MCP server that is on/],
  ["app.ts", "", ["--server", "a"], /are for an MCP config/],
])("serving %s with %j fails with the cause", async (name, content, flags, cause) => {
  const { code, stderr } = await hawser(["serve", configFile(name, content), ...flags]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(cause)]);
});
