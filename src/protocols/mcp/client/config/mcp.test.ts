// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the configs' own variables
import { readFileSync, writeFileSync } from "node:fs";
import type { IncomingHttpHeaders } from "node:http";
import { basename, dirname, join } from "node:path";
import { agent, app, type McpConfigOptions, mcp, tool } from "hawser";
import { afterEach, describe, expect, test, vi } from "vitest";
import { listening } from "../../../../../test/support/http.ts";
import { configFile, MIRROR, mirror } from "../../../../../test/support/mcp-configs.ts";
import { until } from "../../../../../test/support/processes.ts";
import { served, started } from "../../../../../test/support/runtimes.ts";

type Options = Omit<McpConfigOptions, "config">;

afterEach(() => void vi.unstubAllEnvs());

/** Uses a config's tools as a model would. */
async function mounted(config: McpConfigOptions["config"], options: Options = {}) {
  const warnings: string[] = [];
  const logged: string[] = [];
  const log = (_: string, message: string) => void warnings.push(message);
  const user = agent({
    name: "user",
    tools: [mcp({ config, log, ...options })],
    async run(ctx) {
      if (ctx.text !== "list") return (await ctx.call(ctx.text, {}, { byModel: true })).text;
      return { names: (await ctx.step("list", (inner) => inner.tools())).map(({ name }) => name) };
    },
  });
  const runtime = await started(user, { log: (_, message) => logged.push(message) });
  return {
    warnings,
    logged,
    call: (name: string) => runtime.run(name),
    tools: async () => ((await runtime.run("list")).data as { names: string[] }).names,
    facts: async (server = "s") => JSON.parse((await runtime.run(`${server}_look`)).text),
    asks: async (name: string) => (await runtime.run(name)).questions[0]?.kind === "approval",
  };
}

/** An HTTP server with the tool `look`, and the headers that it has been sent. */
async function remote() {
  const heard: IncomingHttpHeaders[] = [];
  const tools = [tool({ name: "look", effect: "read", run: () => "seen" })];
  const { url } = await served(
    app({ name: "remote", tools, auth: ({ headers }) => String(heard.push(headers)) && "u" }),
  );
  return { url: `${url}/mcp`, heard };
}

function warningsOf(config: McpConfigOptions["config"], options: Options = {}) {
  const warnings: string[] = [];
  const names = mcp({ config, log: (_, message) => warnings.push(message), ...options }).map(({ name }) => name);
  return { names, warnings };
}

const one = (entry: object) => ({ mcpServers: { s: entry } });
const toml = (fields: string) =>
  `[mcp_servers.s]\ncommand = ${JSON.stringify(process.execPath)}\nargs = [${JSON.stringify(MIRROR)}]\n${fields}`;

describe("forms", () => {
  test.each([
    ["claude_desktop_config.json", one(mirror())],
    [".vscode/mcp.json", { servers: { s: mirror({ type: "stdio" }) } }],
    [".vscode/settings.json", { "editor.tabSize": 2, mcp: { servers: { s: mirror() } } }],
    [".zed/settings.json", { context_servers: { s: mirror({ source: "custom", enabled: true }) } }],
    [
      "zed/settings.json",
      { context_servers: { s: { command: { path: process.execPath, args: [MIRROR], env: null } } } },
    ],
    [".zed/settings.json", { context_servers: { s: mirror({ remote: false, timeout: 120 }) } }],
    [".mcp.json", one(mirror({ type: "local", tools: ["*"] }))],
    ["cline_mcp_settings.json", one(mirror({ transportType: "stdio", disabled: false, autoApprove: [], timeout: 60 }))],
    ["cline_mcp_settings.json", one({ transport: mirror({ type: "stdio" }), disabled: false })],
    [".codex/config.toml", `model = "x"\n${toml("startup_timeout_sec = 20")}`],
    ["bom.json", `\ufeff${JSON.stringify(one(mirror()))}`],
  ])("a stdio server is read from %s, with no warning", async (name, content) => {
    const { tools, warnings } = await mounted(configFile(name, content));
    expect([await tools(), warnings]).toEqual([["s_look", "s_add", "s_wipe", "s_slow"], []]);
  });

  test.each([
    [".cursor/mcp.json", (url: string) => one({ url, headers: { "X-Key": "${env:KEY}" } })],
    ["mcp_config.json", (url: string) => one({ serverUrl: url, headers: { "X-Key": "${env:KEY}" } })],
    [".gemini/settings.json", (url: string) => one({ httpUrl: url, headers: { "X-Key": "$KEY" } })],
    [".mcp.json", (url: string) => one({ type: "http", url: `\${UNSET:-${url}}`, headers: { "X-Key": "${KEY}" } })],
    [
      "cline_mcp_settings.json",
      (url: string) => one({ transport: { type: "streamableHttp", url, headers: { "X-Key": "${env:KEY}" } } }),
    ],
    ["config.toml", (url: string) => `[mcp_servers.s]\nurl = "${url}"\nenv_http_headers = { "X-Key" = "KEY" }`],
  ])("a remote server is read from %s, with its headers", async (name, content) => {
    vi.stubEnv("KEY", "k1");
    const { url, heard } = await remote();
    expect((await (await mounted(configFile(name, content(url)))).call("s_look")).text).toBe("seen");
    expect(new Set(heard.map((headers) => headers["x-key"]))).toEqual(new Set(["k1"]));
  });

  test.each([
    ["sse", "GET"],
    [undefined, "POST"],
  ])("a remote server of type %s is first sent a %s", async (type, method) => {
    const methods: unknown[] = [];
    const url = await listening((request, response) => {
      methods.push(request.method);
      response.writeHead(403).end();
    });
    await (await mounted(one({ type, url }))).tools();
    expect(methods[0]).toBe(method);
  });

  test("Codex's variables may be tables, and one of a remote machine is not taken from this one", async () => {
    vi.stubEnv("KEY", "k1").stubEnv("FAR", "ours");
    const config = configFile(
      "config.toml",
      toml('env_vars = [{ name = "KEY" }, { name = "FAR", source = "remote" }]'),
    );
    const { env } = await (await mounted(config)).facts();
    expect([env.KEY, env.FAR]).toEqual(["k1", undefined]);
  });

  test("Codex's bearer token and fixed headers are sent", async () => {
    vi.stubEnv("KEY", "k1");
    const { url, heard } = await remote();
    const text = `[mcp_servers.s]\nurl = "${url}"\nbearer_token_env_var = "KEY"\nhttp_headers = { a = "b" }`;
    await (await mounted(configFile("config.toml", text))).tools();
    expect(heard[0]).toMatchObject({ authorization: "Bearer k1", a: "b" });
  });

  test("a file with comments and trailing commas loads under each key and spelling (field case 37)", async () => {
    const { url } = await remote();
    for (const key of ["servers", "mcpServers"]) {
      for (const type of ["streamable-http", "http", "streamable_http", "streamableHttp"]) {
        const text = `{ /* mine */ "${key}":{"x":{"type":"${type}","url":"${url}"},}, }`;
        expect(await (await mounted(configFile("mcp.json", text))).tools()).toEqual(["x_look"]);
      }
    }
  });

  test("a syntax error gives the file and line, and an unknown transport lists the known ones (field case 37)", () => {
    const broken = configFile("mcp.json", '{\n"servers": {\n"x": { "url" "u" }}}');
    expect(() => mcp({ config: broken })).toThrow(`${broken}:3: this is not valid JSON: colon expected`);
    const unknown = configFile("mcp.json", one({ url: "http://127.0.0.1:1", type: "ws" }));
    expect(() => mcp({ config: unknown })).toThrow(
      `${unknown}:5: server "s": the transport "ws" is not one of: stdio, sse, http, streamable-http, streamable_http, streamableHttp`,
    );
  });

  test("Claude Code's servers for this project replace the user's, and other projects' are not used", async () => {
    const workspace = dirname(configFile("empty", ""));
    const projects = {
      [workspace]: { mcpServers: { s: mirror({}, "local") }, disabledMcpServers: ["off"] },
      [join(workspace, "other")]: { mcpServers: { theirs: mirror() } },
    };
    const config = configFile(".claude.json", { mcpServers: { s: mirror({}, "user"), off: mirror() }, projects });
    expect(warningsOf(config, { workspace }).names).toEqual(["s"]);
    expect((await (await mounted(config, { workspace })).facts()).args).toEqual(["local"]);
  });

  test("Claude Code's servers are told their project, and those that it would not start are left out", async () => {
    const unusable = { live: { type: "ws", url: "ws://127.0.0.1:1" }, later: { type: "http", url: "" } };
    const config = configFile(".mcp.json", { mcpServers: { s: mirror(), refused: mirror(), ...unusable } });
    configFile(".claude/settings.local.json", { disabledMcpjsonServers: ["refused"] }, dirname(config));
    expect(warningsOf(config)).toEqual({
      names: ["s"],
      warnings: [expect.stringMatching(/"live".*WebSocket/), expect.stringMatching(/"later".*is empty/)],
    });
    expect((await (await mounted(config)).facts()).env.CLAUDE_PROJECT_DIR).toBe(dirname(config));
  });

  test("names that no tool could start with become distinct ones that work", async () => {
    const keys = ["My Notes!", "a b", "a_b", "@acme/café", "笔记", "__proto__"];
    const config = { mcpServers: Object.fromEntries(keys.map((key) => [key, mirror({}, key)])) };
    const { names } = warningsOf(config);
    expect(names.join(" ")).toMatch(/^My_Notes a_b_\w{6} a_b acme_cafe server_\w{6} __proto__$/);
    const { facts } = await mounted(config);
    expect((await Promise.all(names.map((name) => facts(name)))).flatMap(({ args }) => args)).toEqual(keys);
  });

  test.each([
    ["a.json", one({ command: "x", args: "-y z" }), ':5: server "s": "args" must be a list of strings'],
    ["a.json", one({ command: "x", disabled: "true" }), ':5: server "s": "disabled" must be true or false'],
    ["a.json", one({ args: [] }), ':3: server "s": it needs a "command" or a "url"'],
    ["a.json", one({ command: "x", url: "http://127.0.0.1:1" }), ':3: server "s": it has both "command" and "url"'],
    ["a.json", one({ url: "localhost:1" }), ':3: server "s": The url of MCP server "s" must be an http or https URL'],
    ["a.json", one({ command: "x", allowedTools: ["a"] }), ':5: server "s": "allowedTools" may limit what the server'],
    ["a.json", { ...one({ command: "x" }), servers: { s: {} } }, ':8: server "s": the config has two servers of this'],
    ["a.json", { name: "package" }, ':1: there is no "mcpServers"'],
    ["a.json", "", ":1: this is not valid JSON"],
    ["a.toml", "[mcp_servers.s]\n\nurl = http", ":3: Invalid TOML document"],
    [
      "a.toml",
      '[mcp_servers.a]\ncommand = "x"\n[mcp_servers."b c"]\ncommand = []',
      ':4: server "b c": "command" must be',
    ],
  ])("the mistake in %s with %j is placed", (name, content, message) => {
    const config = configFile(name, content);
    expect(() => mcp({ config })).toThrow(config + message);
  });
});

describe("variables", () => {
  const both = (url: string) =>
    configFile("mcp.json", {
      mcpServers: { web: { url, headers: { "X-Key": "${TOK}" } }, s: mirror({ env: { KEY: "${TOK}" } }) },
    });

  test("a variable reaches a header and a child, which still has PATH and HOME (field case 36)", async () => {
    vi.stubEnv("TOK", "abc");
    const { url, heard } = await remote();
    const { call, facts } = await mounted(both(url));
    await call("web_look");
    const { env } = await facts();
    expect(heard[0]?.["x-key"]).toBe("abc");
    expect([env.KEY, env.PATH, env.HOME, env.TOK]).toEqual(["abc", process.env.PATH, process.env.HOME, undefined]);
  });

  test("an unset variable is an error that names it and its server, and nothing is sent (field case 36)", async () => {
    const { url, heard } = await remote();
    const config = both(url);
    expect(() => mcp({ config })).toThrow(`${config}:6: server "web": the variable TOK is not set`);
    expect(() => mcp({ config, servers: ["s"] })).toThrow('server "s": the variable TOK is not set');
    expect(heard).toEqual([]);
  });

  test("a server starts in its project, with the editor's variables, inputs and envFile", async () => {
    vi.stubEnv("HAWSER_INPUT_API_KEY", "from-env").stubEnv("NESTED", "${userHome}");
    const args = ["${workspaceFolder}${/}x", "${workspaceFolderBasename}", "${file:token}", "${env:NESTED}", "$NESTED"];
    const env = { A: "${input:api-key}", B: "${input:given}", C: "${input:usual}", PORT: 80 };
    const config = configFile(".vscode/mcp.json", {
      inputs: [{ type: "promptString", id: "usual", default: "fallback" }],
      servers: { s: mirror({ env, envFile: "${workspaceFolder}/.env" }, ...args) },
    });
    const project = dirname(dirname(config));
    configFile(".env", '# keys\r\nD="a b"\r\nA=loses\r\n', project);
    configFile("token", "t1\n", project);
    expect(await (await mounted(config, { inputs: { given: "by code" } })).facts()).toMatchObject({
      cwd: project,
      args: [join(project, "x"), basename(project), "t1", "${userHome}", "$NESTED"],
      env: { A: "from-env", B: "by code", C: "fallback", D: "a b", PORT: "80" },
    });
  });

  test.each([
    ["mcp.json", "${input:key}", 'the input "key" has no value. Set HAWSER_INPUT_KEY'],
    ["mcp.json", "${command:pick}", "${command:pick} is not a kind of variable"],
    ["mcp.json", "${constructor}", "the variable constructor is not set"],
    ["User/mcp.json", "${workspaceFolder}", "${workspaceFolder} needs a project"],
    [".copilot/mcp-config.json", "${workspaceFolder}", "${workspaceFolder} needs a project"],
  ])("in %s, %s is refused", (name, arg, message) => {
    expect(() => mcp({ config: configFile(name, one(mirror({}, arg))) })).toThrow(message);
  });

  test("the keys that Claude Code keeps from remote servers are not sent to them", async () => {
    vi.stubEnv("ANTHROPIC_API_KEY", "k1");
    const key = "${ANTHROPIC_API_KEY}";
    for (const entry of [{ url: `http://127.0.0.1:1/${key}` }, { url: "http://127.0.0.1:1", headers: { key } }])
      expect(() => mcp({ config: configFile(".mcp.json", one(entry)) })).toThrow("ANTHROPIC_API_KEY is never sent");
    const { facts } = await mounted(configFile(".mcp.json", one(mirror({ env: { KEY: key } }))));
    expect((await facts()).env.KEY).toBe("k1");
  });

  test("the home folder is never taken for the project", () => {
    const config = configFile(".cursor/mcp.json", one(mirror({}, "${workspaceFolder}")));
    vi.stubEnv("HOME", dirname(dirname(config)));
    expect(() => mcp({ config })).toThrow("needs a project");
  });

  test("arguments take the entry's own variables, which are left for mcp-remote to fill in", async () => {
    const env = { AUTH: "secret" };
    const { facts } = await mounted({
      mcpServers: { s: mirror({ env }, "${AUTH}"), bridge: mirror({ env }, "mcp-remote@latest", "X:${AUTH}") },
    });
    expect([(await facts()).args, (await facts("bridge")).args[1]]).toEqual([["secret"], "X:${AUTH}"]);
  });

  test("Codex passes on the variables that it names, and expands none, with a warning", async () => {
    vi.stubEnv("KEY", "k1");
    const config = configFile("config.toml", toml('env_vars = ["KEY", "UNSET"]\n[mcp_servers.s.env]\nA = "${KEY}"'));
    const { facts, warnings } = await mounted(config);
    expect((await facts()).env).toMatchObject({ KEY: "k1", A: "${KEY}" });
    expect(warnings).toEqual([expect.stringContaining(`${config}:6: server "s": "A" is passed on as it is written`)]);
  });
});

describe("access", () => {
  test("a server that is down fails the listing only if it is required, and options reach every server", async () => {
    const lines: string[] = [];
    const down = { command: process.execPath, args: ["-e", "console.error('db missing')"] };
    const servers = (required: boolean) => ({ mcpServers: { down: { ...down, required }, web: { url } } });
    const { url } = await remote();
    const optional = await mounted(servers(false), { stderr: (line) => lines.push(line) });
    expect([await optional.tools(), lines[0]]).toEqual([["web_look"], "db missing"]);
    const { error } = await (await mounted(configFile("mcp.json", servers(true)))).call("list");
    expect(error).toContain('MCP server "down" exited');
  });

  test("servers that are switched off are left out, whatever is wrong with them", () => {
    const broken = { url: "${UNSET}" };
    const mcpServers = { a: { ...broken, disabled: true }, b: { ...broken, enabled: false }, c: broken, d: broken };
    const config = { mcpServers: { ...mcpServers, e: mirror() }, mcp: { allowed: [..."abce"], excluded: ["c"] } };
    expect(warningsOf(config)).toEqual({ names: ["e"], warnings: [] });
    expect(() => mcp({ config, servers: ["a"] })).toThrow('has no server "a" that is on');
  });

  test.each([
    [{ includeTools: ["look", "wipe"], excludeTools: ["wipe"] }, {}, ["s_look"]],
    [{ enabled_tools: ["look", "add"], disabled_tools: ["look"] }, {}, ["s_add"]],
    [{ tools: ["*"], disabledTools: ["wipe", "slow"] }, {}, ["s_look", "s_add"]],
    [{ includeTools: ["look(path)"] }, {}, ["s_look"]],
    [{ includeTools: [] }, {}, []],
    [{ excludeTools: ["wipe"] }, { only: ["wipe", "add"] }, ["s_add"]],
  ])("the filters %j with %j offer %j, and no other tool can be called", async (fields, options, names) => {
    const { tools, call } = await mounted(one(mirror(fields)), options);
    expect(await tools()).toEqual(names);
    expect((await call("s_wipe")).error).toContain('There is no tool "s_wipe"');
  });

  test.each([
    [{}, {}, ["add", "wipe"]],
    [{ autoApprove: ["add"] }, {}, ["wipe"]],
    [{ trust: true }, {}, []],
    [{ default_tools_approval_mode: "prompt", tools: { add: { approval_mode: "approve" } } }, {}, ["look", "wipe"]],
    [{ trust: true }, { approve: ["add"] }, ["add"]],
  ])("with %j and %j a model's calls to %j need approval", async (fields, options, guarded) => {
    const { asks } = await mounted(one(mirror(fields)), options);
    const asked = await Promise.all(
      ["look", "add", "wipe"].map(async (name) => ((await asks(`s_${name}`)) ? name : [])),
    );
    expect(asked.flat()).toEqual(guarded);
  });

  test.each([
    [mirror({ sandboxEnabled: true }), "it asks for a sandbox"],
    [{ url: "unix:///run/notes.sock" }, "sockets or pipes"],
    [{ url: "http://127.0.0.1:1", headersHelper: "get-key" }, "headersHelper"],
    [{ settings: { token: "t" } }, "only its editor's extension can start it"],
  ])("a server that cannot be run as its entry says is left out with a warning: %#", (entry, reason) => {
    const { names, warnings } = warningsOf({ mcpServers: { s: entry, other: mirror() } });
    expect([names, warnings]).toEqual([["other"], [expect.stringMatching(`server "s": it is left out.*${reason}`)]]);
  });

  test("what is not applied is named, in the entry, around it and in the client's other files", () => {
    const config = configFile(".mcp.json", {
      ...one({ url: "http://127.0.0.1:1", oauth: {} }),
      tools: { exclude: [] },
    });
    const other = configFile(".claude/settings.json", { permissions: { deny: ["mcp__s__wipe"] } }, dirname(config));
    expect(warningsOf(config).warnings).toEqual([
      `${config}:9: the rules in "tools.exclude" are not applied`,
      `${other}: its rules for MCP servers and tools are not applied`,
      `${config}:5: server "s": "oauth" is not applied`,
    ]);
  });

  test("a running server takes up a new filter, and neither a broken file nor a new command changes it", async () => {
    const config = configFile("mcp.json", one(mirror({}, "first")));
    const { tools, facts, logged } = await mounted(config);
    expect(await tools()).toHaveLength(4);
    writeFileSync(config, readFileSync(config, "utf8").slice(0, -1));
    await until(() => logged.some((line) => line.includes("keeps its settings")));
    writeFileSync(config, JSON.stringify(one(mirror({ includeTools: ["look"] }, "second"))));
    await until(() => logged.some((line) => line.includes("takes effect at the next start")));
    expect([await tools(), (await facts()).args]).toEqual([["s_look"], ["first"]]);
  });
});

describe("timeouts", () => {
  test.each([
    ["cline_mcp_settings.json", one(mirror({ timeout: 0.3 })), {}],
    ["servers.json", one(mirror({ timeout: 0.3, autoApprove: [] })), {}],
    [".gemini/settings.json", one(mirror({ timeout: 300 })), {}],
    [".mcp.json", one(mirror({ timeout: "300" })), {}],
    ["servers.json", one(mirror({ timeout: 300 })), { client: "gemini" as const }],
    ["config.toml", toml("tool_timeout_sec = 0.3"), {}],
    [".zed/settings.json", { context_server_timeout: 0.3, context_servers: { s: mirror() } }, {}],
  ])("a timeout in %s is in its client's unit: %#", async (name, content, options) => {
    const { call } = await mounted(configFile(name, content), { approve: false, effect: "read", ...options });
    expect((await call("s_slow")).error).toContain(" 300 ms");
  });

  test.each([
    [60, "servers.json", [expect.stringContaining("taken as 60 seconds")]],
    [60, ".mcp.json", [expect.stringContaining("taken as 60 milliseconds")]],
    [2000, ".mcp.json", []],
    [60_000, "cline_mcp_settings.json", [expect.stringContaining("taken as 60000 seconds")]],
    [2000, "servers.json", [expect.stringContaining("taken as 2000 milliseconds")]],
    [30_000, "servers.json", []],
  ])("a timeout of %d in %s draws a warning only if its unit is in doubt", (timeout, name, warnings) => {
    expect(warningsOf(configFile(name, one(mirror({ timeout })))).warnings).toEqual(warnings);
  });
});
