import express from "express";
import { app, handler } from "hawser";
import { expect, onTestFinished, test } from "vitest";
import { bearer, listening, rpc, saying, send, webhook } from "../../test/support/http.ts";
import { code, served } from "../../test/support/runtimes.ts";

const token = "a-token-that-is-long-enough";
const asker = code((ctx) => ctx.ask(`Who is ${ctx.user?.id}?`));

function at(url: string, headers = bearer(token)) {
  return (path: string, body?: object) => send(`${url}/console/api/${path}`, { body, headers });
}

test("there is no console unless it is asked for, and none without a token", async () => {
  const { url } = await served(asker);
  for (const path of ["/console", "/console/", "/console/api/tasks"]) expect((await send(url + path)).status).toBe(404);
  await expect(served(asker, { console: true })).rejects.toThrow("needs a token");
  await expect(served(app({ agents: [asker], auth: "none" }), { console: true })).rejects.toThrow("needs a token");
  for (const token of ["short", undefined as never])
    await expect(served(asker, { console: { token } })).rejects.toThrow("at least 16");
});

test("only the token's holder and users with the scope get in, and they see everyone's tasks", async () => {
  const auth = { tokens: { ann: "ann", root: { id: "root", scopes: ["hawser:console"] } } };
  const { url } = await served(app({ agents: [asker], auth }), { console: { token } });
  const { id } = (await rpc(`${url}/a2a`, "SendMessage", saying("Hi"), bearer("ann"))).result.task;
  const calls: [string, object?][] = [
    ...["app", "health/1", "tasks", `tasks/${id}`, `tasks/${id}/events`].map((path): [string] => [path]),
    [`tasks/${id}/answer`, { answers: { q1: "Ann" } }],
    ["tasks", { agent: "a", messageId: "m", parts: ["Hi"] }],
    ["inspector", {}],
  ];
  for (const [path, body] of [...calls, [`tasks/${id}/cancel`, {}] as const]) {
    const statuses = [{}, bearer("wrong"), bearer("ann")].map(
      async (headers) => (await at(url, headers)(path, body)).status,
    );
    expect(await Promise.all(statuses), path).toEqual([401, 401, 403]);
  }
  for (const holder of [token, "root"]) {
    expect((await at(url, bearer(holder))("tasks")).messages[0].tasks).toMatchObject([{ id, user: { id: "ann" } }]);
  }
  for (const [path, body] of calls) expect((await at(url)(path, body)).status, path).toBeOneOf([200, 204]);
  expect((await send(`${url}/a2a`, { body: {}, headers: bearer(token) })).status).toBe(401);
});

test("the inspector takes no command or file, and keeps to the app's allow-list", async () => {
  const outside = await webhook();
  const call = at((await served(app({ agents: [asker], allow: [] }), { console: { token } })).url);
  for (const body of [
    { command: "node" },
    { url: "file:///card.json" },
    { url: "card.json" },
    { url: outside.url, command: "node" },
    { url: outside.url },
  ]) {
    expect((await call("inspector", body)).status, JSON.stringify(body)).toBe(400);
  }
  expect(outside.posts).toEqual([]);
});

test("its files are served beneath a mount, with a policy that a page cannot widen, and no others are", async () => {
  const routes = await handler(asker, { store: ":memory:", console: { token } });
  onTestFinished(() => routes.close());
  const url = `${await listening(express().use("/bots", routes))}/bots/console`;
  const page = await fetch(url);
  expect([page.url, page.headers.get("content-security-policy")]).toEqual([
    `${url}/`,
    expect.stringContaining("script-src 'self';"),
  ]);
  for (const path of ["..%2FNOTICES.txt", "constructor", "api"])
    expect((await fetch(`${url}/${path}`, { headers: bearer(token) })).status).toBe(404);
  const declared = new URLSearchParams([
    ["connectDomains", "https://a.example"],
    ["connectDomains", "*; sandbox allow-same-origin"],
  ]);
  const policy = (await fetch(`${url}/sandbox.html?${declared}`)).headers.get("content-security-policy");
  expect(policy).toMatch(/^sandbox allow-scripts allow-forms;.* connect-src https:\/\/a.example;/);
});

test("the token's own user has only the scopes that it was given", async () => {
  const mine = app({ agents: [code((ctx) => `${ctx.user?.scopes}`)], auth: { tokens: { ann: "ann" } } });
  const call = at((await served(mine, { console: { token, scopes: ["refunds"] } })).url);
  const [{ id }] = (await call("tasks", { agent: "a", messageId: "m", parts: ["Hi"] })).messages;
  expect((await call(`tasks/${id}`)).messages[0].task.user).toEqual({ id: "hawser:console", scopes: ["refunds"] });
  await expect(served(asker, { console: { token, scopes: ["refunds"] } })).rejects.toThrow('needs "auth"');
});

test("a timeline shows the whole of what a step gave, under the step's own name", async () => {
  const note = { id: 7, content: "Milk" };
  const reader = code(async (ctx) => ctx.ask(`${(await ctx.step("100% of a/b#1", () => note)).id}`));
  const { url } = await served(reader, { console: { token } });
  const { id } = (await rpc(`${url}/a2a`, "SendMessage", saying("Hi"))).result.task;
  const [{ label, output }] = (await at(url)(`tasks/${id}`)).messages[0].timeline;
  expect([label, JSON.parse(output)]).toEqual(["100% of a/b#1", note]);
});
