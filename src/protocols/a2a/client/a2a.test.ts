import { once } from "node:events";
import { json } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { type A2aOptions, a2a, agent, app, type Context, type Part, RejectedError, tool } from "hawser";
import { describe, expect, test } from "vitest";
import { DIALECTS } from "../../../../test/support/a2a-dialects.ts";
import { tempStore } from "../../../../test/support/files.ts";
import { bearer, listening, rpc, saying } from "../../../../test/support/http.ts";
import { freePort, until } from "../../../../test/support/processes.ts";
import { code, gate, relay, served, started } from "../../../../test/support/runtimes.ts";

const PARTS: Part[] = [
  { type: "data", data: { qty: 2 } },
  { type: "file", name: "n.txt", mediaType: "text/plain", base64: "aGk=" },
];
const refund = tool({ name: "refund", approve: true, run: () => "Refunded" });

async function through(run: (ctx: Context) => unknown, options: A2aOptions = {}) {
  const { url } = await served(code(run), { grpcPort: 0 });
  return started(relay(a2a(url, { name: "far", ...options })));
}

type Request = { method: string; params: { message: { parts: object[] } } };

/** A JSON-RPC peer that says just what `reply` gives: a list is a stream of results, and an object the response. */
async function scripted(reply: (request: Request) => object, card: (url: string) => object = () => ({})) {
  const requests: Request[] = [];
  const url = await listening(async (request, response) => {
    const own = { name: "far", url, skills: [{ name: "Talk" }], capabilities: { streaming: true } };
    if (request.method === "GET") return void response.end(JSON.stringify({ ...own, ...card(url) }));
    requests.push((await json(request)) as Request);
    const given = reply(requests.at(-1) as Request);
    if (!Array.isArray(given)) return void response.end(JSON.stringify({ jsonrpc: "2.0", id: 1, ...given }));
    const events = given.map((result) => `data: ${JSON.stringify("error" in result ? result : { result })}\r\n\r\n`);
    response.setHeader("content-type", "text/event-stream").end(events.join(""));
  });
  const run = async (options?: A2aOptions) => (await started(relay(a2a(url, { name: "far", ...options })))).run("ping");
  return { url, requests, run };
}

const ids = { taskId: "t", contextId: "c" };
const text = (words: string) => [{ kind: "text", text: words }];
const status = (state: string, words?: string, role = "agent") => ({
  kind: "status-update",
  ...ids,
  status: { state, message: words && { kind: "message", messageId: state, role, parts: text(words) } },
});
const chunk = (words: string, append = false) => ({
  kind: "artifact-update",
  ...ids,
  append,
  artifact: { artifactId: "a", parts: text(words) },
});
const offering =
  (...versions: string[]) =>
  (url: string) => ({
    supportedInterfaces: versions.map((protocolVersion) => ({ url, protocolBinding: "JSONRPC", protocolVersion })),
  });
const ending = (words: string) => ({
  statusUpdate: { ...ids, status: { state: "TASK_STATE_COMPLETED", message: { parts: [{ text: words }] } } },
});

describe.each(DIALECTS)("over $binding in A2A $version", (dialect) => {
  test.each(["stream", "poll"] as const)("an approval goes there and back, with %s updates", async (updates) => {
    const runtime = await through(async (ctx) => (await ctx.call(refund)).text, { ...dialect, updates });
    const task = await runtime.send("go");
    expect((await task.result()).questions).toMatchObject([{ kind: "approval", tool: "refund" }]);
    await task.answer("yes");
    expect((await task.result()).data).toMatchObject({ text: "Refunded" });
  });

  test("data and files reach the agent and come back (field case 20)", async () => {
    // The protobuf file of 0.3 has no place for a file's name.
    const nameless = dialect.version === "0.3" && dialect.binding === "GRPC";
    const parts = PARTS.map((part) => (nameless ? { ...part, name: undefined } : part));
    expect((await (await through((ctx) => ctx.message.parts, dialect)).run(PARTS)).data).toEqual({
      text: '{"qty":2}',
      parts,
    });
  });

  test("a failure and a rejection are errors with their reasons", async () => {
    const runtime = await through(
      (ctx) => Promise.reject(new (ctx.text === "a" ? Error : RejectedError)("No stock")),
      dialect,
    );
    expect((await runtime.run("a")).error).toBe('Agent "far" failed: No stock');
    expect((await runtime.run("b")).error).toBe('Agent "far" rejected the task: No stock');
  });

  test("a cancel reaches the agent", async () => {
    const running = gate<AbortSignal>();
    const runtime = await through((ctx) => running.open(ctx.signal) ?? once(ctx.signal, "abort"), dialect);
    const task = await runtime.send("go");
    const signal = await running;
    await task.cancel();
    expect(await until(() => signal.aborted)).toBe(true);
  });

  test("a stream that breaks is rejoined, with no gap or repeat", async () => {
    const more = gate();
    const far = code(async (ctx) => {
      await ctx.step("first", ({ write }) => write("1"));
      await ctx.step("second", ({ write }) => more.then(() => write("2")), { effect: "read" });
    });
    const place = { port: await freePort(), grpcPort: await freePort(), store: tempStore() };
    const first = await served(far, place);
    const remote = a2a(first.url, dialect);
    const runtime = await started(code(async (ctx) => void (await ctx.delegate(remote, "go", { stream: true }))));
    const task = await runtime.send("go");
    for await (const event of task) if (event.type === "text") break;
    await first.close();
    await served(far, place);
    more.open();
    expect((await task.result()).text).toBe("12");
  });

  test("a reply past the size limit is refused", async () => {
    const { error } = await (await through(() => "x".repeat(200_000), { ...dialect, maxSize: 100_000 })).run("go");
    expect(error).toBe('Agent "far" sent more than the limit of 100000 bytes. Raise "maxSize".');
  });

  test("each user's own token goes with their requests, and a refused one is an error", async () => {
    const far = app({ agents: [code((ctx) => ctx.user?.id)], auth: { tokens: { "t-ann": "A", "t-bob": "B" } } });
    const { url } = await served(far, { grpcPort: 0 });
    const runtime = await started(relay(a2a(url, { ...dialect, headers: ({ user }) => bearer(`t-${user?.id}`) })));
    const [ann, bob, eve] = await Promise.all(["ann", "bob", "eve"].map((user) => runtime.run("who?", { user })));
    expect([ann?.data, bob?.data]).toMatchObject([{ text: "A" }, { text: "B" }]);
    expect(eve?.error).toContain("This needs a valid bearer token");
  });
});

test("text that a peer repeats counts once, and the request is never its reply (field case 19)", async () => {
  const events = [status("submitted", "ping", "user"), status("working", "pong"), chunk("pong"), status("completed")];
  const { run } = await scripted(() => events);
  expect((await run()).data).toEqual({ text: "pong", parts: [{ type: "text", text: "pong" }] });
});

test("chunks are joined, replaced when they say so, and limited in all", async () => {
  const { run } = await scripted(() => [
    chunk("no"),
    chunk("a"),
    ...Array(999).fill(chunk("a", true)),
    status("completed"),
  ]);
  expect((await run()).data).toMatchObject({ text: "a".repeat(1000) });
  expect((await run({ maxSize: 900 })).error).toContain("more than the limit of 900 bytes");
});

test("a card that says 1.0 for an agent that speaks 0.3 gets one fallback (field case 23)", async () => {
  const card = offering("1.0");
  const unknown = { error: { code: -32601, message: "Method not found" } };
  const older = await scripted(
    ({ method }) => (method === "message/stream" ? [status("completed", "pong")] : unknown),
    card,
  );
  const runtime = await started(relay(a2a(older.url)));
  for (const _ of [1, 2]) expect((await runtime.run("ping")).data).toMatchObject({ text: "pong" });
  expect(older.requests.map(({ method }) => method)).toEqual([
    "SendStreamingMessage",
    "message/stream",
    "message/stream",
  ]);

  const neither = await scripted(() => unknown, card);
  expect((await neither.run()).error).toContain("its card says A2A 1.0, but it takes SendStreamingMessage in neither");
  expect(neither.requests).toHaveLength(2);
});

test.each([
  [{ ...status("completed"), status: { state: "done" } }, "statusUpdate.status.state: is not a task state"],
  [{ ...chunk(""), artifact: { parts: [{ kind: "text", text: { a: 1 } }] } }, "artifactUpdate.artifact.parts.0.text"],
])("a reply that is not valid is an error that says where", async (event, where) => {
  const { error } = await (await scripted(() => [status("working"), event])).run();
  expect(error).toContain(`Agent "far" sent a reply that is not valid A2A: ${where}`);
});

test.each([
  ["1.0", [{ messageUpdate: ids }, ending("pong")]],
  ["0.3", [{ kind: "heartbeat" }, {}, status("completed", "pong")]],
])("an event of an unknown kind is skipped in A2A %s", async (version, events) => {
  expect((await (await scripted(() => events, offering(version))).run()).data).toMatchObject({ text: "pong" });
});

test.each([{}, { result: null }, { result: { ok: true } }])("the reply %j is no empty success", async (reply) => {
  const { error } = await (await scripted(() => reply)).run({ updates: "poll" });
  expect(error).toContain("sent a reply that is not valid A2A");
});

test("a card that offers only a later 1.x is tried in 1.0, which the agent may refuse", async () => {
  expect((await (await scripted(() => [ending("pong")], offering("1.1"))).run()).data).toMatchObject({ text: "pong" });
  const strict = await scripted(() => ({ error: { code: -32009, message: "Only 1.1" } }), offering("1.1"));
  expect((await strict.run()).error).toBe('Agent "far" refused the request: Only 1.1');
  const both = await scripted(() => [status("completed")], offering("1.1", "0.3"));
  await both.run();
  expect(both.requests).toMatchObject([{ method: "message/stream" }]);
});

test("an artifact that a client wrote is no part of the agent's reply", async () => {
  const artifact = { artifactId: "in", role: "ROLE_USER", parts: [{ text: "ping" }] };
  const task = { id: "t", status: { state: "TASK_STATE_WORKING" }, artifacts: [artifact] };
  const { run } = await scripted(
    () => [{ task }, { artifactUpdate: { ...ids, artifact } }, ending("pong")],
    offering("1.0"),
  );
  expect((await run()).data).toMatchObject({ text: "pong" });
});

test("a task that ends in an answer's stream is fetched whole, and not subscribed to", async () => {
  let answered = false;
  const { url, requests } = await scripted(({ method, params }) => {
    const shown = answered ? status("completed") : status("input-required", "Which?");
    if (method === "tasks/resubscribe" && answered) return { error: { code: -32004, message: "It is over" } };
    const artifacts = [{ artifactId: "a", parts: text("before and after") }];
    const result = { ...shown, kind: "task", id: "t", artifacts };
    if (method !== "message/stream") return { result };
    answered = "taskId" in params.message;
    return answered ? [chunk(" and after", true), status("completed")] : [chunk("before"), shown];
  });
  const task = await (await started(relay(a2a(url)))).send("go");
  await task.result();
  await task.answer("this");
  expect((await task.result()).data).toMatchObject({ text: "before and after" });
  expect(requests.slice(-2).map(({ method }) => method)).toEqual(["message/stream", "tasks/get"]);
});

test("an error in the middle of a stream is the peer's failure, with its reason", async () => {
  const stuck = { result: { kind: "task", id: "t", status: { state: "working" } } };
  const stream = [status("working"), { error: { code: -32603, message: "Disk full" } }];
  const { run } = await scripted(({ method }) => (method === "message/stream" ? stream : stuck));
  expect((await run()).error).toBe('Agent "far" failed: Disk full');
});

test("a peer that notifies is asked when it does, and not on a timer", async () => {
  const more = gate();
  const far = agent({
    name: "far",
    card: { capabilities: { streaming: false } },
    run: (ctx) => ctx.step("wait", () => more.then(() => "done")),
  });
  const { url } = await served(far, { allowPrivate: true });
  const sent: string[] = [];
  const near = await served(relay(a2a(url, { interceptors: [{ before: ({ operation }) => sent.push(operation) }] })));
  const reply = rpc(`${near.url}/a2a`, "SendMessage", saying("go"));
  await until(() => sent.length === 4);
  await delay(2500);
  expect(sent).toEqual(["SendMessage", "CreateTaskPushNotificationConfig", "GetTask", "GetTask"]);
  more.open();
  expect((await reply).result.task.artifacts[0].parts[0].data.text).toBe("done");
}, 10_000);

test("a peer that will not take the webhook is polled", async () => {
  const { url } = await served(code((ctx) => ctx.sleep(200).then(() => "done")));
  const near = await served(relay(a2a(url, { updates: "push" })));
  expect((await rpc(`${near.url}/a2a`, "SendMessage", saying("go"))).result.task.artifacts[0].parts[0].data.text).toBe(
    "done",
  );
});

test("a total timeout cancels the peer's task, and does not count the wait for an answer", async () => {
  let signal: AbortSignal | undefined;
  const runtime = await through(
    async (ctx) => {
      signal = ctx.signal;
      return ctx.text === "ask" ? ctx.ask("Which?") : once(signal, "abort");
    },
    { timeout: 1000 },
  );
  const asking = await runtime.send("ask");
  await asking.result();
  expect((await runtime.run("hang")).error).toBe('Agent "far" did not finish within its total timeout of 1000 ms');
  expect(signal?.aborted).toBe(true);
  await asking.answer("tea");
  expect((await asking.result()).data).toMatchObject({ text: "tea" });
});

test("a connection that stays silent is given up, and the outcome is then a person's to judge", async () => {
  const url = await listening(() => {});
  const card = { name: "far", url, skills: [{ name: "Talk" }] };
  const { questions } = await (await started(relay(a2a(card, { timeout: { idle: 100 } })))).run("go");
  expect(questions).toMatchObject([{ kind: "outcome" }]);
});

test("metadata goes with each request, and interceptors can change or stop what passes", async () => {
  const { url } = await served(code((ctx) => JSON.stringify(ctx.message.metadata)));
  const remote = a2a(url, {
    metadata: ({ text }) => ({ asked: text ?? "" }),
    interceptors: [
      { before: ({ request }) => Object.assign(request.metadata as object, { added: 1 }) },
      {
        after(event) {
          if (JSON.stringify(event).includes("secret")) throw new Error("Blocked");
        },
      },
    ],
  });
  const runtime = await started(
    code(async (ctx) => (await ctx.delegate(remote, "go", { metadata: { own: true } })).text),
  );
  expect(JSON.parse((await runtime.run("hi")).text)).toEqual({ asked: "hi", own: true, added: 1 });
  expect((await runtime.run("secret")).error).toBe("Blocked");
});

test("a peer that remembers nothing can be sent the whole conversation", async () => {
  const { url, requests } = await scripted(() => [status("completed", "noted")]);
  const remote = a2a(url, { history: true });
  const runtime = await started(code(async (ctx) => (await ctx.delegate(remote, ctx.text)).text));
  for (const words of ["teal", "which?"]) await runtime.run(words, { contextId: "one" });
  const lines = [
    "[Earlier, the user said]",
    "teal",
    "[Earlier, the agent said]",
    "noted",
    "[Now the user says]",
    "which?",
  ];
  expect(requests.map(({ params }) => params.message.parts)).toEqual([text("teal"), lines.flatMap(text)]);
  expect(requests[1]?.params.message).not.toHaveProperty("contextId");
});

test.each<[object, string]>([
  [{ binding: "REST" }, '"binding" must be one of: JSONRPC, HTTP+JSON, GRPC'],
  [{ timeout: { totl: 1 } }, 'has no option "totl"'],
  [{ timeout: -1 }, "a timeout must be from 1 ms to 24 days"],
  [{ maxSize: 2 ** 28 }, '"maxSize" must be a number of bytes below 256 MiB'],
  [{ keys: [] }, '"keys" must list at least one key'],
  [{ interceptors: [{ request() {} }] }, 'has no option "request"'],
])("the option %j is refused by name", (options, why) => {
  expect(() => a2a("http://127.0.0.1", options)).toThrow(why);
});
