import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { basicCatalog, MessageProcessor } from "@a2ui/web_core/v1_0";
import { HttpAgent } from "@ag-ui/client";
import { agent } from "hawser";
import { a2uiCard, actionOf, type Component, rendersSurfaces, surface, surfaces } from "hawser/a2ui";
import { scriptedModel } from "hawser/testing";
import { expect, test, vi } from "vitest";
import { ROOT } from "../../../test/support/files.ts";
import { rpc, saying, send } from "../../../test/support/http.ts";
import { code, served } from "../../../test/support/runtimes.ts";
import { problemInMessage } from "./schemas.ts";

// The reference renderer loads Lit, which would say that it is in development mode.
vi.hoisted(() => Object.assign(globalThis, { litIssuedWarnings: new Set(["dev-mode"]) }));

const metadata = { a2uiRendererCapabilities: { "1.0": { supportedCatalogIds: [basicCatalog.id] } } };
const text = (text: unknown): Component => ({ id: "root", component: "Text", text });
const action = {
  name: "greet",
  surfaceId: "card",
  sourceComponentId: "root",
  timestamp: "2027-01-01T00:00:00Z",
  context: { name: "Ada" },
};

const greeter = agent({
  name: "greeter",
  card: a2uiCard,
  run(ctx) {
    if (!rendersSurfaces(ctx)) return "Plain";
    const [card, done] = [surface(ctx, "card"), actionOf(ctx)];
    if (done) card.set("/name", done.context.name);
    else card.create({ components: [text({ "@path": "/name" })], data: { name: "Nobody" } });
  },
});

/** What the reference renderer makes of the messages. */
function nameAfter(messages: never[]): unknown {
  const processor = new MessageProcessor([basicCatalog]);
  processor.processMessages(messages);
  return processor.model.getSurface("card")?.dataModel.get("/name");
}

test("over A2A a surface goes only to a caller that renders it, and an action comes back", async () => {
  const { url } = await served(greeter);
  const card = (await send(`${url}/.well-known/agent-card.json`)).messages[0];
  expect(card.capabilities.extensions).toContainEqual(
    expect.objectContaining({ uri: "https://a2ui.org/a2a-extension/a2ui/v1.0" }),
  );
  const taskOf = async (fields: object) => (await rpc(`${url}/a2a`, "SendMessage", saying("Hi", fields))).result.task;
  const acting = (action: object) =>
    taskOf({
      metadata,
      parts: [{ data: [{ version: "1.0", action }], metadata: { mimeType: "application/a2ui+json" } }],
    });
  expect((await taskOf({})).artifacts[0].parts).toEqual([{ text: "Plain" }]);

  const parts = [await taskOf({ metadata }), await acting(action)].map((task) => task.artifacts[0].parts[0]);
  const inPart = await taskOf({ parts: [{ data: {}, metadata }] });
  expect(nameAfter(inPart.artifacts[0].parts[0].data)).toBe("Nobody");
  expect(parts.map((part) => part.metadata.mimeType)).toEqual(["application/a2ui+json", "application/a2ui+json"]);
  expect(nameAfter(parts.flatMap(({ data }) => data))).toBe("Ada");
  expect((await acting({ name: "greet" })).status.message.parts[0].text).toMatch(/not valid A2UI.*surfaceId/);
});

test("over AG-UI a surface is one activity, which renders by itself, and an action is a forwarded property", async () => {
  const client = new HttpAgent({ url: `${(await served(greeter)).url}/ag-ui` });
  client.addMessage({ id: "1", role: "user", content: "Hi" });
  await client.runAgent({ forwardedProps: metadata });
  await client.runAgent({ forwardedProps: { ...metadata, a2uiAction: { userAction: action } } });
  const activities = client.messages.filter((message) => message.activityType === "a2ui-surface");
  expect(activities.map(({ content }) => nameAfter(content.a2ui_operations))).toEqual(["Ada"]);
});

test("an action that a page sends again is done once, and does not hide a new message", async () => {
  const turns: string[] = [];
  const { url } = await served(code((ctx) => void turns.push(actionOf(ctx)?.name ?? ctx.text)));
  const client = new HttpAgent({ url: `${url}/ag-ui` });
  const run = (userAction: object) => client.runAgent({ forwardedProps: { a2uiAction: { userAction } } });
  await run(action);
  await run(action);
  client.addMessage({ id: "1", role: "user", content: "Thanks" });
  await run(action);
  await run({ ...action, timestamp: "2027-01-01T00:00:05Z" });
  expect(turns).toEqual(["greet", "Thanks", "greet"]);
});

test("every example of the specification is valid", () => {
  const folder = join(ROOT, "node_modules/@a2ui/web_core/src/v1_0/schemas/catalogs/basic/examples");
  const messages = readdirSync(folder).flatMap((name) => JSON.parse(readFileSync(join(folder, name), "utf8")).messages);
  const problems = messages.map(({ version: _, ...rest }) =>
    problemInMessage(...(Object.entries(rest)[0] as [string, never])),
  );
  expect([messages.length > 50, problems.filter(Boolean)]).toEqual([true, []]);
});

test.each([
  [[{ ...text("Hi"), id: "top" }], 'whose id is "root"'],
  [[text("Hi"), text("Hi")], "used twice"],
  [[{ id: "root", component: "Marquee" }], '"Marquee" is not one of'],
  [[{ id: "root", component: "Text" }], "required property 'text'"],
  [[text(5)], "text: must be string"],
  [[{ ...text("Hi"), colour: "red" }], 'no property "colour"'],
  [[text({ "@call": "eval", args: {} })], 'no function "eval"'],
  [[text({ "@call": "formatString", args: {} })], "required property 'value'"],
])("the components %j are refused, and nothing is sent", async (components, reason) => {
  const { url } = await served(code((ctx) => surface(ctx, "card").create({ components })));
  const { task } = (await rpc(`${url}/a2a`, "SendMessage", saying("Hi", { metadata }))).result;
  expect([task.artifacts, task.status.message.parts[0].text]).toEqual([undefined, expect.stringContaining(reason)]);
});

test("a model is told of the catalog, and corrects a surface that is not valid", async () => {
  const show = (component: object) => ({
    calls: [
      {
        name: "show_surface",
        args: { surfaceId: "card", operation: "create", components: [component], data: { name: "Ada" } },
      },
    ],
  });
  const model = scriptedModel([show({ id: "root", component: "Text" }), show(text("Hi")), "There"]);
  const { url } = await served(agent({ name: "a", model, tools: [surfaces()] }));
  const { task } = (await rpc(`${url}/a2a`, "SendMessage", saying("Hi", { metadata }))).result;
  expect(JSON.stringify(model.requests[1]?.prompt)).toMatch(/- TextField: .*label.*not valid A2UI/);
  expect(nameAfter(task.artifacts.flatMap(({ parts }) => parts[0].data ?? []))).toBe("Ada");
});
