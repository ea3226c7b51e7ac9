import { agent, app, type Context, mcp, tool } from "hawser";
import { scriptedModel } from "hawser/testing";
import { describe, expect, test } from "vitest";
import { tempStore } from "../../../../test/support/files.ts";
import { callerOf } from "../../../../test/support/mcp-callers.ts";
import { type Heard, olderHttpServer, plainServer, saying } from "../../../../test/support/older-mcp-servers.ts";
import { until } from "../../../../test/support/processes.ts";
import { served, started } from "../../../../test/support/runtimes.ts";

const accepted = (ok: boolean) => JSON.stringify({ action: "accept", content: { ok } });
const asking = (message: string, more = {}) => `ask ${JSON.stringify({ message, ...more })}`;

/** A stateless server whose tool asks for these, and then gives back what it was sent. */
async function wanting(inputRequests: object) {
  const { options, all } = await olderHttpServer({
    "server/discover": ({ reply }) =>
      reply({ result: { supportedVersions: ["2026-07-28"], capabilities: { tools: {} } } }),
    "tools/call": ({ params: { inputResponses, requestState }, reply }) =>
      reply(
        inputResponses
          ? saying(JSON.stringify({ inputResponses, requestState }))
          : { result: { resultType: "input_required", inputRequests, requestState: "opaque é" } },
      ),
  });
  return { options, all };
}

describe("an older stdio server's question", () => {
  test("goes to the task whose call asked, when two users call at once", async () => {
    const { options } = plainServer();
    const runtime = await started(callerOf(options));
    const answers = { ann: true, bob: false };
    const turns = Object.entries(answers).map(async ([user, ok]) => {
      const task = await runtime.send(asking(`For ${user}`), { user });
      expect((await task.result()).questions).toMatchObject([{ message: `For ${user}`, from: options.name }]);
      await task.answer({ ok });
      return (await task.result()).text;
    });
    expect(await Promise.all(turns)).toEqual([accepted(true), accepted(false)]);
  });

  test("is refused, and not guessed at, when a tool that had never asked does so beside another task", async () => {
    const { options, heard } = plainServer();
    const runtime = await started(callerOf(options));
    await runtime.run(asking("", { quietly: true }));
    await Promise.all([runtime.run("pair"), runtime.run("pair")]);
    const ann = await runtime.send(asking("For ann", { after: "pair" }), { user: "ann" });
    await until(() => heard("tools/call")[3]);
    const bob = await runtime.send("pair", { user: "bob" });
    expect((await ann.result()).text).toContain("cannot tell which call");
    expect((await runtime.tasks()).find(({ id }) => id === bob.id)).toMatchObject({ state: "working", questions: [] });
  });

  test("stays open when another call of its task ends", async () => {
    const run = async ({ call }: Context) =>
      (await Promise.all([call("plain_pid"), call("plain_ask", { message: "OK?" }), call("plain_env")]))[1].text;
    const task = await (await started(agent({ name: "a", tools: [mcp(plainServer().options)], run }))).send("Go");
    await task.result();
    await task.answer({ ok: true });
    expect((await task.result()).text).toBe(accepted(true));
  });

  test("gives way to a question about the outcome when the server dies in the write", async () => {
    const runtime = await started(callerOf(plainServer().options));
    const pid = Number((await runtime.run("pid")).text);
    await runtime.run(asking("OK?"));
    process.kill(pid, "SIGKILL");
    const inDoubt = async () => (await runtime.tasks())[0]?.questions.find(({ kind }) => kind === "outcome");
    await until(inDoubt);
    expect((await runtime.tasks())[0]?.questions).toHaveLength(1);
  });

  test("does not hold up other tasks' calls to tools that do not ask", async () => {
    const runtime = await started(callerOf(plainServer().options));
    await runtime.run("pid");
    const task = await runtime.send(asking("OK?"));
    await task.result();
    expect((await runtime.run("pid")).state).toBe("completed");
    await task.answer({ ok: true });
    expect((await task.result()).text).toBe(accepted(true));
  });

  test("is dropped with its task, and the next task is asked its own", async () => {
    const { options, heard } = plainServer();
    const runtime = await started(callerOf(options));
    const task = await runtime.send(asking("First"), { user: "ann" });
    await task.result();
    await task.cancel();
    expect((await runtime.run(asking("Second"), { user: "bob" })).questions).toMatchObject([{ message: "Second" }]);
    expect(heard("notifications/cancelled")).toHaveLength(1);
  });

  test("cannot be asked with `elicitation: false`", async () => {
    const { options, heard } = plainServer({ elicitation: false });
    expect((await (await started(callerOf(options))).run(asking("OK?"))).text).toContain("does not offer");
    expect(heard("initialize")[0].params.capabilities).toEqual({});
  });
});

test("an older HTTP server's questions are open together, each for its own call, until it withdraws one", async () => {
  const { options, all } = await olderHttpServer({
    GET: ({ event }) => event(),
    "tools/call"({ id, params, event }) {
      const link = { mode: "url", message: params.arguments.user, url: "https://pay.example/", elicitationId: "1" };
      event({ id: `e${id}`, method: "elicitation/create", params: link });
    },
  });
  const runtime = await started(callerOf(options));
  const tasks = [];
  for (const user of ["ann", "bob"]) {
    const task = await runtime.send(`work {"user":"${user}"}`, { user });
    expect((await task.result()).questions).toMatchObject([
      { kind: "auth", message: user, url: "https://pay.example/" },
    ]);
    tasks.push(task);
  }
  const [ann, bob] = all("tools/call") as [Heard, Heard];
  bob.event({ method: "notifications/cancelled", params: { requestId: `e${bob.id}` } });
  await until(async () => (await runtime.tasks({ state: "working" }))[0]?.user?.id === "bob");
  await tasks[0]?.answer(true);
  await until(() => all("reply")[0]);
  expect(all("reply")).toMatchObject([{ id: `e${ann.id}`, result: { action: "accept" } }]);
});

test("an older HTTP server that asks on its GET stream has each question put to the right user", async () => {
  const { options, all } = await olderHttpServer({
    GET: ({ event }) => event(),
    "tools/call"({ id, params }) {
      const form = { message: params.arguments.user, requestedSchema: { type: "object", properties: {} } };
      all("GET")[0]?.event({ id, method: "elicitation/create", params: form });
    },
    reply({ id, result, response }) {
      response.writeHead(202).end();
      const call = all("tools/call").find((call) => call.id === id);
      call?.reply(saying(`${call.params.arguments.user}: ${(result as { action: string }).action}`));
    },
  });
  const runtime = await started(callerOf(options));
  const turns = ["ann", "bob"].map(async (user) => {
    const task = await runtime.send(`work {"user":"${user}"}`, { user });
    expect((await task.result()).questions).toMatchObject([{ message: user }]);
    await task.answer(user === "ann");
    return (await task.result()).text;
  });
  expect(await Promise.all(turns)).toEqual(["ann: accept", "bob: decline"]);
});

test("a call that needs a page visited first is made again once a person has", async () => {
  const elicitations = [{ mode: "url", message: "Sign in", url: "https://id.example/", elicitationId: "1" }];
  const { options, all } = await olderHttpServer({
    "tools/call": ({ reply }) =>
      reply(all("tools/call")[1] ? saying("In") : { error: { code: -32042, message: "No", data: { elicitations } } }),
  });
  const task = await (await started(callerOf(options))).send("work");
  expect((await task.result()).questions).toMatchObject([{ kind: "auth", url: "https://id.example/" }]);
  await task.answer(true);
  expect((await task.result()).text).toBe("In");
});

test("a stateless server's form and link survive a restart, and its state goes back (field case 31)", async () => {
  const requestedSchema = {
    type: "object",
    properties: { ok: { type: "boolean" }, n: { type: "number", default: 3 } },
  };
  const { options } = await wanting({
    form: { method: "elicitation/create", params: { message: "OK?", requestedSchema } },
    link: { method: "elicitation/create", params: { mode: "url", message: "Pay", url: "https://pay.example/" } },
    roots: { method: "roots/list" },
  });
  const [caller, store] = [callerOf({ ...options, timeout: 1000, roots: ["/srv"] }), tempStore()];
  const before = await started(caller, { store });
  const { id, questions } = await before.run("work");
  expect(questions).toMatchObject([{ schema: requestedSchema }, { kind: "auth" }]);
  await before.close();
  const task = await (await started(caller, { store })).task(id);
  await task.answer({ q1: { ok: true }, q2: false });
  expect(JSON.parse((await task.result()).text)).toEqual({
    requestState: "opaque é",
    inputResponses: {
      form: { action: "accept", content: { ok: true, n: 3 } },
      link: { action: "decline" },
      roots: { roots: [{ uri: "file:///srv" }] },
    },
  });
});

describe("sampling", () => {
  const SAMPLE = 'sample {"text":"Tell all"}';

  test("is not offered unless it is enabled", async () => {
    expect((await (await started(callerOf(plainServer().options))).run(SAMPLE)).text).toContain("does not offer");
  });

  test("lets a person edit the request and the reply", async () => {
    const model = scriptedModel(["Secrets"]);
    const task = await (await started(callerOf(plainServer({ sampling: model }).options))).send(SAMPLE);
    expect((await task.result()).questions[0]?.message).toContain("system: Be brief\nuser: Tell all");
    expect(model.requests).toEqual([]);
    await task.answer({ approve: true, text: "Tell some" });
    expect((await task.result()).questions[0]?.message).toContain("Secrets");
    expect(model.requests).toMatchObject([
      { maxOutputTokens: 50, prompt: [{ content: "Be brief" }, { content: [{ text: "Tell some" }] }] },
    ]);
    await task.answer({ approve: true, text: "Nothing" });
    expect(JSON.parse((await task.result()).text)).toMatchObject({ model: "script", content: { text: "Nothing" } });
  });

  test("that a person refuses never reaches the model", async () => {
    const model = scriptedModel(["Secrets"]);
    const task = await (await started(callerOf(plainServer({ sampling: model }).options))).send(SAMPLE);
    await task.result();
    await task.answer("no");
    expect([JSON.parse((await task.result()).text).code, model.requests]).toEqual([-1, []]);
  });

  const poet = () =>
    app({ name: "far", tools: [tool({ name: "poem", run: async (_, ctx) => (await ctx.sample("Rhyme")).text })] });

  test("sends the reply that was reviewed, also after a restart", async () => {
    let count = 0;
    const { url } = await served(poet());
    const [caller, store] = [
      callerOf({ name: "far", url: `${url}/mcp`, sampling: () => `Verse ${++count}` }),
      tempStore(),
    ];
    const before = await started(caller, { store });
    const first = await before.send("poem");
    await first.result();
    await first.answer("yes");
    expect((await first.result()).questions[0]?.message).toContain("Verse 1");
    await before.close();
    const task = await (await started(caller, { store })).task(first.id);
    await task.answer("yes");
    expect([(await task.result()).text, count]).toEqual(["Verse 1", 1]);
  });

  test("can be passed on to the caller's own model", async () => {
    const far = mcp({ name: "far", app: poet(), sampling: { model: "caller", review: false } });
    const middle = agent({ name: "middle", tools: [far], run: async (ctx) => (await ctx.call("far_poem")).text });
    const sampling = { model: () => "From the top", review: false };
    const runtime = await started(callerOf({ name: "m", app: middle, sampling }));
    expect((await runtime.run('middle {"message":"Go"}')).text).toBe("From the top");
  });
});
