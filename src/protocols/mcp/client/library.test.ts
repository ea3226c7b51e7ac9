import { agent, app, type Context, mcp, prompt, resource, tool } from "hawser";
import { scriptedModel } from "hawser/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { tempStore } from "../../../../test/support/files.ts";
import { mcpClient } from "../../../../test/support/mcp-clients.ts";
import { olderHttpServer } from "../../../../test/support/older-mcp-servers.ts";
import { gate, served, started } from "../../../../test/support/runtimes.ts";

function shelf() {
  let reads = 0;
  const readme = resource({ uri: "docs://readme", name: "Readme", read: () => `Read ${++reads}` });
  const paper = resource({
    uri: "papers://{id}",
    read: ({ id }) => (id === "none" ? undefined : `Paper ${id}`),
    complete: { id: ["a1", "a2", "b1"] },
  });
  const review = prompt({
    name: "review",
    input: z.object({ tone: z.enum(["kind", "blunt"]) }),
    run: ({ tone }) => `Be ${tone}`,
  });
  const count = tool({ name: "count", title: "Count", output: z.object({ n: z.number() }), run: () => ({ n: 1 }) });
  return app({ name: "shelf", pageSize: 1, tools: [count], resources: [readme, paper], prompts: [review] });
}

test("code lists, reads and completes, and a restart does none of it again", async () => {
  const server = mcp({ name: "shelf", app: shelf() });
  async function run(ctx: Context) {
    const found = {
      resources: (await server.listResources(ctx)).map(({ uri }) => uri),
      readme: (await server.readResource(ctx, "docs://readme")).text,
      prompts: await server.listPrompts(ctx),
      prompt: await server.getPrompt(ctx, "review", { tone: "kind" }),
      tones: await server.complete(ctx, { prompt: "review", argument: "tone", value: "b" }),
      ids: await server.complete(ctx, { resource: "papers://{id}", argument: "id", value: "a" }),
    };
    await ctx.ask("Go on?");
    return found;
  }
  const [reader, store] = [agent({ name: "reader", tools: [server], run }), tempStore()];
  const before = await started(reader, { store });
  const { id } = await before.run("Go");
  await before.close();
  const task = await (await started(reader, { store })).task(id);
  await task.answer("yes");
  expect((await task.result()).data).toEqual({
    resources: ["docs://readme", "papers://{id}"],
    readme: "Read 1",
    prompts: [{ name: "review", arguments: [{ name: "tone", required: true }] }],
    prompt: [{ role: "user", parts: [{ type: "text", text: "Be kind" }] }],
    tones: ["blunt"],
    ids: ["a1", "a2"],
  });
});

test("`resources: true` gives a model the list and a tool to load one", async () => {
  const model = scriptedModel([{ calls: [{ name: "shelf_load_resource", args: { uri: "papers://a1" } }] }, "Done"]);
  const tools = [mcp({ name: "shelf", app: shelf(), resources: true })];
  expect((await (await started(agent({ name: "a", model, tools }))).run("Go")).text).toBe("Done");
  expect(model.requests[0]?.tools?.[1]).toMatchObject({
    description: expect.stringContaining("- docs://readme (Readme)\n- papers://{id}"),
  });
  expect(model.requests[1]?.prompt.at(-1)).toMatchObject({ content: [{ output: { value: "Paper a1" } }] });
});

test("a model that was not given the resources cannot read one by guessing", async () => {
  const model = scriptedModel([
    { calls: [{ name: "resource:docs://readme", args: { uri: "docs://readme" } }] },
    "Done",
  ]);
  const tools = [mcp({ name: "shelf", app: shelf() })];
  const { questions } = await (await started(agent({ name: "a", model, tools }))).run("Go");
  expect(questions).toMatchObject([{ kind: "approval" }]);
});

test("an app that fronts a server serves its resources, prompts, listings and changes", async () => {
  const far = shelf();
  const { url } = await served(app({ name: "front", tools: [mcp({ name: "shelf", app: far })] }));
  const client = await mcpClient(`${url}/mcp`, "modern");
  expect((await client.listTools()).tools).toMatchObject([{ title: "Count", outputSchema: { required: ["n"] } }]);
  expect((await client.readResource({ uri: "papers://a1" })).contents).toMatchObject([{ text: "Paper a1" }]);
  await expect(client.readResource({ uri: "papers://none" })).rejects.toMatchObject({ code: -32602 });
  const { messages } = await client.getPrompt({ name: "shelf_review", arguments: { tone: "blunt" } });
  expect(messages).toMatchObject([{ content: { text: "Be blunt" } }]);
  const ref = { type: "ref/prompt" as const, name: "shelf_review" };
  expect((await client.complete({ ref, argument: { name: "tone", value: "k" } })).completion.values).toEqual(["kind"]);

  const changed = gate();
  client.setNotificationHandler("notifications/prompts/list_changed", () => changed.open());
  await client.listen({ promptsListChanged: true });
  far.add(prompt({ name: "new", run: () => "New" }));
  await changed;
  expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(["shelf_review", "shelf_new"]);
});

async function resultOf(result: object, outputSchema?: object) {
  const { options } = await olderHttpServer({
    "tools/list": ({ reply }) => reply({ result: { tools: [{ name: "work", outputSchema }] } }),
    "tools/call": ({ reply }) => reply({ result }),
  });
  const run = async (ctx: Context) => ({ parts: (await ctx.call("old_work")).parts });
  return (await started(agent({ name: "a", tools: [mcp(options)], run }))).run("Go");
}

test("every kind of content reaches the code, with its annotations", async () => {
  const content = [
    { type: "text", text: "Hi", annotations: { priority: 1 }, _meta: { a: 1 } },
    { type: "image", mimeType: "image/png", data: "AAAA" },
    { type: "audio", mimeType: "audio/wav", data: "BBBB" },
    { type: "resource_link", uri: "file:///a", name: "a", description: "The first" },
    { type: "resource", resource: { uri: "file:///b.txt", text: "hi" } },
    { type: "resource", resource: { uri: "file:///c", mimeType: "application/zip", blob: "CCCC" } },
    { type: "hologram", depth: 3 },
  ];
  expect((await resultOf({ content, structuredContent: [0, null] })).data).toEqual({
    parts: [
      { type: "text", text: "Hi", metadata: { annotations: { priority: 1 }, _meta: { a: 1 } } },
      { type: "file", mediaType: "image/png", base64: "AAAA" },
      { type: "file", mediaType: "audio/wav", base64: "BBBB" },
      { type: "file", url: "file:///a", name: "a", description: "The first" },
      { type: "file", uri: "file:///b.txt", name: "b.txt", mediaType: "text/plain", base64: "aGk=" },
      { type: "file", uri: "file:///c", name: "c", mediaType: "application/zip", base64: "CCCC" },
      { type: "text", text: '{"type":"hologram","depth":3}' },
      { type: "data", data: [0, null] },
    ],
  });
});

test("a result that does not fit the tool's output schema is an error that says the tool ran", async () => {
  const { error } = await resultOf({ content: [], structuredContent: {} }, { type: "object", required: ["n"] });
  expect(error).toMatch(/^Tool "work" ran, but its result does not fit its output schema: .*'n'/);
});
