import { type A2aOptions, a2a, agent, app, type Handler, handler, mcp, type Runtime, tool } from "hawser";
import { scriptedModel } from "hawser/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { storedText, tempStore } from "../support/files.ts";
import { bearer, listening, rpc, saying } from "../support/http.ts";
import { mockIssuer } from "../support/issuer.ts";
import { type Heard, olderHttpServer, saying as toolSaying } from "../support/older-mcp-servers.ts";
import { freePort, until } from "../support/processes.ts";
import { relay, served, started } from "../support/runtimes.ts";

/** A server whose agent and tools say who is calling. */
async function protectedBy(issuer: string): Promise<string> {
  const port = await freePort();
  const tools = [
    tool({ name: "who", effect: "read", run: (_, { user }) => `${user?.id}` }),
    tool({ name: "wipe", scopes: ["admin"], run: (_, { user }) => `${user?.scopes}` }),
  ];
  const agents = [agent({ name: "far", run: ({ user }) => `${user?.id}` })];
  const auth = { issuer, audience: `http://127.0.0.1:${port}`, scopes: ["use"] };
  return (await served(app({ agents, tools, auth }), { port })).url;
}

const CLIENTS = {
  MCP: (url: string, oauth?: A2aOptions["oauth"]) =>
    agent({
      name: "near",
      tools: [mcp({ name: "far", url: `${url}/mcp`, oauth })],
      run: async (ctx) => (await ctx.call(ctx.text === "wipe" ? "far_wipe" : "far_who")).text,
    }),
  A2A: (url: string, oauth?: A2aOptions["oauth"]) =>
    agent({
      name: "near",
      agents: [a2a(url, { name: "far", oauth })],
      run: async (ctx) => (await ctx.delegate("far", "hi")).text,
    }),
};
const PROTOCOLS = ["MCP", "A2A"] as const;

/** Sends the request, signs in on the page that it asks for, and gives its end. */
async function withSignIn(runtime: Runtime, user: string, text = "go", as = user) {
  const { id, questions } = await runtime.run(text, { user });
  expect(questions).toMatchObject([{ kind: "auth" }]);
  await fetch(`${questions[0]?.url}&as=${as}`);
  return (await runtime.task(id)).result();
}

/** Moves the clock on, and lets it run. */
function skip(seconds: number): void {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + seconds * 1000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

test.each(PROTOCOLS)(
  "over %s each user signs in once, and no token is stored or logged in the clear",
  async (protocol) => {
    const issuer = await mockIssuer();
    const [store, logged] = [tempStore(), [] as string[]];
    const near = CLIENTS[protocol](await protectedBy(issuer.url));
    const runtime = await started(near, { store, log: (_, line) => void logged.push(line) });
    for (const user of ["ann", "bob"]) expect(await withSignIn(runtime, user)).toMatchObject({ text: user });
    await runtime.close();
    const again = await started(near, { store });
    for (const user of ["ann", "bob"]) expect(await again.run("go", { user })).toMatchObject({ text: user });
    expect(issuer.grants).toEqual(["authorization_code", "authorization_code"]);
    const kept = [storedText(store)];
    expect(issuer.issued.filter((token) => [...kept, ...logged].some((text) => text.includes(token)))).toEqual([]);

    await again.erase("ann");
    await again.close();
    expect((await (await started(near, { store })).run("go", { user: "ann" })).questions).toMatchObject([
      { kind: "auth" },
    ]);
  },
);

test.each(PROTOCOLS)("over %s a sign-in that is turned down fails the call", async (protocol) => {
  const runtime = await started(CLIENTS[protocol](await protectedBy((await mockIssuer()).url)));
  expect(await withSignIn(runtime, "ann", "go", "")).toMatchObject({
    state: "failed",
    error: expect.stringContaining("declined"),
  });
});

test("a write that needs a further scope asks for it, and is not taken to be in doubt", async () => {
  const runtime = await started(CLIENTS.MCP(await protectedBy((await mockIssuer()).url)));
  await withSignIn(runtime, "ann");
  expect(await withSignIn(runtime, "ann", "wipe")).toMatchObject({ text: "use,admin" });
});

test("a model's agent asks for the sign-in before its first request, which has the tools and no token", async () => {
  const issuer = await mockIssuer();
  const model = scriptedModel([{ calls: [{ name: "far_who" }] }, "Done"]);
  const tools = [mcp({ name: "far", url: `${await protectedBy(issuer.url)}/mcp`, approve: false })];
  expect(await withSignIn(await started(agent({ name: "a", model, tools })), "ann")).toMatchObject({ text: "Done" });
  const sent = JSON.stringify(model.requests);
  expect(sent).toContain("\\nann\\n");
  expect(issuer.issued.filter((token) => sent.includes(token))).toEqual([]);
});

test("a link works once, and not in the browser of another user", async () => {
  const issuer = await mockIssuer();
  const near = CLIENTS.MCP(await protectedBy(issuer.url));
  const { url } = await served(app({ agents: [near], auth: { tokens: { t1: "ann", t2: "bob" } } }));
  const { task } = (await rpc(`${url}/a2a`, "SendMessage", saying("go"), bearer("t1"))).result;
  expect(task.status.state).toBe("TASK_STATE_AUTH_REQUIRED");
  const [link] = /http:[^\s"]+/.exec(task.status.message.parts[0].text) ?? [];
  const callback = (await fetch(`${link}&as=ann`, { redirect: "manual" })).headers.get("location") as string;
  const statuses = [];
  for (const token of ["t2", "t1", "t1"]) statuses.push((await fetch(callback, { headers: bearer(token) })).status);
  expect(statuses).toEqual([403, 200, 400]);
  const artifacts = await until(
    async () => (await rpc(`${url}/a2a`, "GetTask", { id: task.id }, bearer("t1"))).result.artifacts,
  );
  expect(artifacts[0].parts).toEqual([{ text: "ann" }]);
});

test.each([1, 2])(
  "calls that race after an expiry, in %i runtimes on one store, cause one refresh (field case 29)",
  async (count) => {
    const issuer = await mockIssuer({ life: 5 });
    const [near, store] = [CLIENTS.MCP(await protectedBy(issuer.url)), tempStore()];
    const runtimes = [await started(near, { store })];
    if (count === 2) runtimes.push(await started(near, { store }));
    await withSignIn(runtimes[0] as Runtime, "ann");
    for (const life of [5, 3600]) {
      issuer.settings.life = life;
      skip(5);
      const before = issuer.grants.length;
      const calls = [0, 1, 2, 3, 4].map((index) => runtimes[index % count]?.run("go", { user: "ann" }));
      expect(await Promise.all(calls)).toMatchObject(Array(5).fill({ text: "ann" }));
      expect(issuer.grants.slice(before)).toEqual(["refresh_token"]);
    }
  },
);

/** Ann has signed in, and her token has just expired. */
async function expired() {
  const issuer = await mockIssuer({ life: 5 });
  const runtime = await started(CLIENTS.MCP(await protectedBy(issuer.url)));
  await withSignIn(runtime, "ann");
  skip(5);
  return { issuer, runtime };
}

test.each([
  [400, "invalid_grant", 1],
  [401, "invalid_client", 2],
  [200, "bad_refresh_token", 1],
])("a refresh that is refused with %i %s leads to a new sign-in", async (status, error, clients) => {
  const { issuer, runtime } = await expired();
  issuer.settings.refusal = [status, error];
  const { id, questions } = await runtime.run("go", { user: "ann" });
  expect(questions).toMatchObject([{ kind: "auth" }]);
  issuer.settings.refusal = undefined;
  await fetch(`${questions[0]?.url}&as=ann`);
  expect([(await (await runtime.task(id)).result()).text, issuer.registered.length]).toEqual(["ann", clients]);
});

test.each([429, 503])("an issuer that answers a refresh with %i signs nobody out", async (status) => {
  const { issuer, runtime } = await expired();
  issuer.settings.refusal = [status, "slow_down"];
  expect((await runtime.run("go", { user: "ann" })).error).toContain(`HTTP ${status}`);
  issuer.settings.refusal = undefined;
  expect((await runtime.run("go", { user: "ann" })).text).toBe("ann");
});

test("a token whose optional fields are null is taken, and used again", async () => {
  const issuer = await mockIssuer();
  issuer.settings.fields = { expires_in: null, refresh_token: null, scope: null };
  const runtime = await started(CLIENTS.MCP(await protectedBy(issuer.url)));
  expect((await withSignIn(runtime, "ann")).text).toBe("ann");
  expect((await runtime.run("go", { user: "ann" })).text).toBe("ann");
});

test("an erased user's token is soon out of a running process too", async () => {
  const runtime = await started(CLIENTS.MCP(await protectedBy((await mockIssuer()).url)));
  await withSignIn(runtime, "ann");
  await runtime.erase("ann");
  skip(6);
  expect((await runtime.run("go", { user: "ann" })).questions).toMatchObject([{ kind: "auth" }]);
});

test("a client is registered for the scopes that it will ask for, in a way that the issuer can check", async () => {
  const metadata = { scopes_supported: ["use", "admin"], token_endpoint_auth_methods_supported: ["none"] };
  const issuer = await mockIssuer({ metadata });
  const runtime = await started(CLIENTS.MCP(await protectedBy(issuer.url)));
  await withSignIn(runtime, "ann");
  await withSignIn(runtime, "ann", "wipe");
  await withSignIn(runtime, "bob");
  expect(issuer.registered).toMatchObject(
    ["use", "use admin"].map((scope) => ({ scope, token_endpoint_auth_method: "none" })),
  );
});

test("an issuer that does not say it has PKCE is used only if the operator names it", async () => {
  const issuer = await mockIssuer({ metadata: { code_challenge_methods_supported: undefined } });
  const url = await protectedBy(issuer.url);
  expect((await (await started(CLIENTS.MCP(url))).run("go", { user: "ann" })).error).toContain("PKCE");
  expect((await withSignIn(await started(CLIENTS.MCP(url, { issuer: issuer.url })), "ann")).text).toBe("ann");
});

test("a refusal that comes back in another issuer's name is not taken for the user's", async () => {
  const runtime = await started(CLIENTS.MCP(await protectedBy((await mockIssuer()).url)));
  const { id, questions } = await runtime.run("go", { user: "ann" });
  const callback = (await fetch(`${questions[0]?.url}`, { redirect: "manual" })).headers.get("location");
  await fetch(`${callback}&iss=other`);
  expect((await (await runtime.task(id)).result()).error).toMatch(/^The sign-in for .* failed: .*issuer/i);
});

/** An older server that takes the tokens which `accepts` does, and otherwise names no metadata. */
function olderProtected(accepts: (token: string) => boolean, handlers: Record<string, (heard: Heard) => unknown>) {
  const guarded = Object.entries(handlers).map(([method, handle]) => [
    method,
    (heard: Heard) =>
      accepts(heard.headers.authorization?.slice(7) ?? "") ? handle(heard) : heard.response.writeHead(401).end(),
  ]);
  return olderHttpServer(Object.fromEntries(guarded));
}

test("a server's task whose token runs out asks for a sign-in, and is not called again", async () => {
  const issuer = await mockIssuer();
  issuer.settings.fields = { refresh_token: undefined };
  let first: string | undefined;
  const { options, all } = await olderProtected((token) => token !== "" && token !== first, {
    "tools/list": ({ reply }) =>
      reply({ result: { tools: [{ name: "who", execution: { taskSupport: "required" } }] } }),
    "tools/call"({ reply, headers }) {
      first = headers.authorization?.slice(7);
      reply({ result: { task: { taskId: "t" } } });
    },
    "tasks/get": ({ reply }) => reply({ result: { status: "completed" } }),
    "tasks/result": ({ reply }) => reply(toolSaying("Done")),
  });
  const runtime = await started(CLIENTS.MCP(options.url, { issuer: issuer.url }));
  const { id, questions } = await withSignIn(runtime, "ann");
  expect(questions).toMatchObject([{ kind: "auth" }]);
  await fetch(`${questions[0]?.url}&as=ann`);
  expect([(await (await runtime.task(id)).result()).text, all("tools/call").length]).toEqual(["Done", 1]);
});

test("a server that is its own issuer may end that name with a slash", async () => {
  const url: string = await listening(({ url: path }, response) => {
    if (path !== "/.well-known/oauth-authorization-server") return void response.writeHead(401).end();
    const endpoints = { authorization_endpoint: `${url}/authorize`, token_endpoint: `${url}/token` };
    const supported = { response_types_supported: ["code"], code_challenge_methods_supported: ["S256"] };
    response.end(JSON.stringify({ issuer: `${url}/`, ...endpoints, ...supported }));
  });
  const { questions } = await (await started(CLIENTS.MCP(url, { clientId: "us" }))).run("go");
  expect(questions).toMatchObject([{ url: expect.stringContaining(`${url}/authorize?`) }]);
});

test("a key in a server's address is not in the link to its sign-in", async () => {
  const { options } = await olderProtected(() => false, { "tools/list": () => {} });
  const tools = [mcp({ name: "far", url: `${options.url}/mcp?key=hush`, oauth: { issuer: (await mockIssuer()).url } })];
  const { questions } = await (await started(agent({ name: "a", tools, run: (ctx) => ctx.call("far_who") }))).run("go");
  expect(new URL(`${questions[0]?.url}`).searchParams.get("resource")).toBe(`${options.url}/mcp`);
});

test("a client's secret may hold any character", async () => {
  const clientSecret = "a+b%2F:é€";
  const url = await protectedBy((await mockIssuer({ secret: clientSecret })).url);
  const runtime = await started(CLIENTS.MCP(url, { grant: "client_credentials", clientId: "us", clientSecret }));
  expect((await runtime.run("go")).text).toBe("us");
});

test.each(PROTOCOLS)("over %s client credentials serve all users, with one token", async (protocol) => {
  const issuer = await mockIssuer();
  const url = await protectedBy(issuer.url);
  const run = async (clientSecret: string) => {
    const runtime = await started(
      CLIENTS[protocol](url, { grant: "client_credentials", clientId: "us", clientSecret }),
    );
    return Promise.all(["ann", "bob"].map((user) => runtime.run("go", { user })));
  };
  expect(await run("hush")).toMatchObject([{ text: "us" }, { text: "us" }]);
  expect(issuer.grants).toEqual(["client_credentials"]);
  expect((await run("wrong"))[0]?.error).toMatch(/needs a token, and none could be had: invalid_grant$/);
});

test.each(PROTOCOLS)("over %s a caller's token is exchanged for one that is for the server", async (protocol) => {
  const issuer = await mockIssuer();
  const oauth = { grant: "token_exchange", issuer: issuer.url, clientId: "us", clientSecret: "hush" } as const;
  const agents = [CLIENTS[protocol](await protectedBy(issuer.url), oauth)];
  const { url } = await served(app({ agents, auth: { issuer: issuer.url, audience: "near" } }));
  for (const sub of ["ann", "bob"]) {
    const { result } = await rpc(
      `${url}/a2a`,
      "SendMessage",
      saying("go"),
      bearer(await issuer.sign({ sub, aud: "near" })),
    );
    expect(result.task.artifacts[0].parts).toEqual([{ text: sub }]);
  }
  expect(issuer.grants).toEqual(["token-exchange", "token-exchange"]);
});

test.each(PROTOCOLS)("over %s a caller's own token is not passed on", async (protocol) => {
  const heard: string[] = [];
  const far = await listening((request, response) => {
    heard.push(JSON.stringify(request.headers));
    response.writeHead(401).end();
  });
  const { url } = await served(app({ agents: [CLIENTS[protocol](far)], auth: { tokens: { "ann-secret": "ann" } } }));
  const { result } = await rpc(`${url}/a2a`, "SendMessage", saying("go"), bearer("ann-secret"));
  expect(result.task.status.state).toBe("TASK_STATE_FAILED");
  expect(heard.length).toBeGreaterThan(0);
  expect(heard.join()).not.toContain("ann-secret");
});

test("each user's calls carry that user's credential, and see that user's tools and history (field case 28)", async () => {
  const keys: Record<string, string> = { u1: "key-of-one", u2: "key-of-two" };
  const heard: string[] = [];
  const servers = Object.fromEntries(
    await Promise.all(
      Object.entries(keys).map(async ([user, key]) => {
        const tools = [tool({ name: `only_${user}`, run: (_, ctx) => `${ctx.user?.id}` })];
        const agents = [agent({ name: "far", run: (ctx) => `${ctx.user?.id}` })];
        return [
          `Bearer ${key}`,
          await handler(app({ agents, tools, auth: { tokens: { [key]: user } } }), { store: ":memory:" }),
        ];
      }),
    ),
  );
  onTestFinished(async () => void (await Promise.all(Object.values(servers).map((one) => (one as Handler).close()))));
  const url = await listening((request, response) => {
    heard.push(`${request.headers.authorization}`);
    servers[request.headers.authorization as string](request, response);
  });
  const near = agent({
    name: "near",
    tools: [
      mcp({
        name: "m",
        url: `${url}/mcp`,
        only: (name) => name !== "far",
        headers: ({ user }) => bearer(keys[user?.id as string] as string),
      }),
    ],
    agents: [a2a(url, { name: "far", headers: ({ user }) => bearer(keys[user?.id as string] as string) })],
    async run(ctx) {
      const names = (await ctx.step("tools", () => ctx.tools(), { effect: "read" })).map(({ name }) => name);
      const said = await Promise.all(names.map(async (name) => (await ctx.call(name, { message: "hi" })).text));
      return { names, said, history: ctx.history.length };
    },
  });
  const store = tempStore();
  const runtime = await started(near, { store });
  for (const history of [0, 2]) {
    const results = await Promise.all(
      Object.keys(keys).map((user) => runtime.run("go", { user, contextId: "default" })),
    );
    expect(results.map(({ data }) => data)).toEqual(
      Object.keys(keys).map((user) => ({ names: [`m_only_${user}`, "far"], said: [user, user], history })),
    );
  }
  await runtime.close();
  expect(new Set(heard)).toEqual(new Set(Object.keys(servers)));
  expect(storedText(store)).not.toContain("key-of");
});

test("an API key goes as a bearer token", async () => {
  const far = await served(
    app({ agents: [agent({ name: "far", run: ({ user }) => `${user?.id}` })], auth: { tokens: { k1: "us" } } }),
  );
  const runtime = await started(relay(a2a(far.url, { apiKey: "k1" })));
  expect((await runtime.run("go")).data).toMatchObject({ text: "us" });
});
