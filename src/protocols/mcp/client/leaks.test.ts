import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { ROOT, tempProject } from "../../../../test/support/files.ts";
import { olderHttpServer } from "../../../../test/support/older-mcp-servers.ts";
import { launch } from "../../../../test/support/processes.ts";

const scriptFor = (url: string) => `
import { agent, mcp, start } from "${pathToFileURL(join(ROOT, "dist/index.js"))}";
const listeners = () => process.eventNames().reduce((sum, name) => sum + process.listenerCount(name), 0);
const heap = () => (gc(), process.memoryUsage().heapUsed);
const server = mcp({ name: "s", url: "${url}", headers: ({ user }) => ({ "x-user": user.id }), connections: 1 });
const brief = mcp({ name: "brief", command: "true" });
const lister = agent({
  name: "lister",
  tools: [server],
  async run(ctx) {
    for (let count = 0; count < Number(ctx.text); count++) {
      await ctx.tools();
      if (count % 100 === 0) await ctx.call("s_tool" + ((count / 100) % 20));
    }
    await brief.listPrompts(ctx).catch(() => {});
  },
});
const runtime = await start(lister, { store: ":memory:" });
const states = new Set([(await runtime.run("20", { user: "warm" })).state]);
const before = [heap(), listeners()];
states.add((await runtime.run("2000", { user: "warm" })).state);
for (let count = 0; count < 100; count++) states.add((await runtime.run("1", { user: "u" + count })).state);
console.log(JSON.stringify({ states: [...states], grown: heap() - before[0], listeners: listeners() - before[1] }));
await runtime.close();`;

test("refreshed lists, new connections and reopened streams leave nothing behind (field case 39)", async () => {
  const outputSchema = { type: "object", properties: { text: { type: "string", description: "x".repeat(500) } } };
  const tools = Array.from({ length: 20 }, (_, index) => ({ name: `tool${index}`, outputSchema }));
  const { options, all } = await olderHttpServer({
    "tools/list"({ id, event, response }) {
      // This makes the client ask again each time.
      event({ method: "notifications/tools/list_changed" });
      event({ id, result: { tools } });
      response.end();
    },
    "tools/call": ({ reply }) => reply({ result: { content: [], structuredContent: {} } }),
    GET({ event, response }) {
      event(undefined, "retry: 10\n");
      response.end();
    },
  });
  const script = launch(["--expose-gc", "a.mjs"], { cwd: tempProject({ "a.mjs": scriptFor(options.url) }) });
  expect([await script.exited, script.stderr()]).toEqual([0, ""]);
  const { states, grown, listeners } = JSON.parse(script.stdout());
  expect([states, listeners, all("initialize").length]).toEqual([["completed"], 0, 101]);
  expect(all("tools/list").length).toBeGreaterThan(2000);
  expect(all("GET").length).toBeGreaterThan(120);
  expect(grown).toBeLessThan(10 * 2 ** 20);
});
