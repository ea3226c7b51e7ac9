import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { app, tool, UnknownOutcomeError } from "hawser";
import { describe, expect, test } from "vitest";
import { ROOT, tempStore } from "../support/files.ts";
import { type Era, mcpClient, type Person, textIn } from "../support/mcp-clients.ts";
import { CLI, until } from "../support/processes.ts";
import { gate, served, started } from "../support/runtimes.ts";
import shop from "./fixtures/shop.ts";

const SHOP = join(ROOT, "test/interop/fixtures/shop.ts");
const ERAS: Era[] = ["modern", "legacy"];
const accept = (content: Record<string, string | boolean>) => ({ action: "accept" as const, content });

async function connect(over: string, era: Era, person?: Person, store = ":memory:") {
  const args = [CLI, "serve", SHOP, "--stdio", "--store", store];
  const to =
    over === "HTTP"
      ? `${(await served(shop, { store })).url}/mcp`
      : new StdioClientTransport({ command: process.execPath, args, stderr: "ignore" });
  const client = await mcpClient(to, era, person);
  const call = (name: string, args = {}, _meta?: Record<string, unknown>) =>
    client.callTool({ name, arguments: args, _meta });
  const effects = async () => textIn(await call("effects"));
  await effects();
  return { client, call, effects };
}

// A process takes long to start, so each of these tests tries several things on one connection.
describe.each(["HTTP", "stdio"].flatMap((over) => ERAS.map((era) => ({ over, era }))))(
  "the official client, $era, over $over",
  ({ over, era }) => {
    test("lists and calls tools and agents, gets progress and cancels", async () => {
      const { client, call, effects } = await connect(over, era);
      expect(client.getProtocolEra()).toBe(era);
      const { tools } = await client.listTools();
      expect(tools.slice(0, 2)).toMatchObject([
        { name: "clerk", description: "Takes orders", inputSchema: { required: ["message"] } },
        { name: "add", inputSchema: { required: ["a", "b"] }, annotations: { readOnlyHint: true } },
      ]);

      expect(await call("add", { a: 1, b: 2 })).toMatchObject({
        content: [{ text: '{"sum":3}' }],
        structuredContent: { sum: 3 },
      });
      expect((await call("label")).content).toEqual([
        { type: "resource", resource: { uri: "attachment:///a%20label.txt", mimeType: "text/plain", text: "é" } },
      ]);
      expect(await call("broken")).toMatchObject({ isError: true, content: [{ text: "Out of stock" }] });
      expect(textIn(await call("add", { a: "1" }))).toMatch(/^Invalid arguments for add: a: /);
      await expect(call("missing")).rejects.toMatchObject({ code: -32602 });

      const first = await call("clerk", { message: "tea" });
      const context = first._meta?.["hawser/context"];
      expect(textIn(await call("clerk", { message: "milk", context }))).toBe("milk (turn 2)");
      expect(textIn(await call("clerk", { message: "jam" }))).toBe("jam (turn 1)");

      const progress: unknown[] = [];
      const abort = new AbortController();
      const onprogress = (update: unknown) => void (progress.push(update) === 2 && abort.abort());
      await expect(client.callTool({ name: "wait" }, { signal: abort.signal, onprogress })).rejects.toThrow();
      expect(progress).toEqual([
        { progress: 1, total: 3, message: "One" },
        { progress: 1 + 1e-12, message: "Two" },
      ]);
      expect(await until(effects)).toBe("aborted");
    });

    test("answers approvals and forms, and is asked again when an answer does not fit", async () => {
      const asked: unknown[] = [];
      const replies = [
        accept({ approve: true }),
        accept({ approve: false }),
        { action: "decline" as const },
        { action: "cancel" as const },
        accept({ city: "Oslo", speed: "fast", sizes: "big" }),
        accept({ city: "Oslo", speed: "fast", sizes: "[1, 2]" }),
        accept({ answer: "Ring twice" }),
      ];
      const { call, effects } = await connect(over, era, (params) => replies[asked.push(params) - 1] as never);

      expect(textIn(await call("refund"))).toBe("#1");
      for (const _ of [1, 2, 3]) expect(textIn(await call("refund"))).toBe("The call to refund was refused");
      expect(await effects()).toBe("refund");
      expect((await call("ship")).structuredContent).toEqual({
        to: { city: "Oslo", speed: "fast", sizes: [1, 2] },
        note: "Ring twice",
      });
      expect(asked[0]).toMatchObject({ message: "Allow refund with {}?" });
      expect(asked.slice(4)).toMatchObject([
        { message: "Where to?", requestedSchema: { properties: { speed: { enum: ["slow", "fast"] } } } },
        { message: expect.stringMatching(/sizes: must be array.*Where to\?$/s) },
        { message: "Any note?" },
      ]);
    });
  },
);

describe.each(ERAS)("the official client, %s", (era) => {
  test("is told where a person can answer if it cannot ask, and the answer runs the call", async () => {
    const store = tempStore();
    const { call, effects } = await connect("HTTP", era, undefined, store);
    const result = await call("refund");
    expect(result.isError).toBe(true);
    expect(textIn(result)).toContain("Allow refund with {}?");
    expect(await effects()).toBe("");

    const id = /hawser tasks answer (\S+)/.exec(textIn(result))?.[1] as string;
    const task = await (await started(shop, { store })).task(id);
    await task.answer("yes");
    expect(await task.result()).toMatchObject({ state: "completed", text: "#1" });
  });

  test("leaves no journal with a plain call, and makes a task with a step or a question", async () => {
    const store = tempStore();
    const { call } = await connect("HTTP", era, undefined, store);
    const reader = await started(shop, { store });
    await Promise.all([call("add", { a: 1, b: 1 }), call("charge", { cents: 1 }), call("broken")]);
    expect(await reader.tasks()).toEqual([]);

    await call("stepped");
    await call("ship");
    const tasks = (await reader.tasks()).map(({ name, state }) => `${name} ${state}`);
    expect(tasks.sort()).toEqual(["ship input-required", "stepped completed"]);
  });

  test("runs a write once for each idempotency key", async () => {
    const { call, effects } = await connect("HTTP", era);
    const charge = (cents: number, key: unknown) => call("charge", { cents }, { "hawser/idempotencyKey": key });
    const repeats = [...(await Promise.all([charge(5, "k"), charge(5, "k")])), await charge(5, "k")];
    expect(repeats.map(textIn)).toEqual(["#1", "#1", "#1"]);
    expect(textIn(await charge(5, "other"))).toBe("#2");
    await expect(charge(6, "k")).rejects.toThrow("already used for a different request");
    await expect(charge(6, 7)).rejects.toMatchObject({ code: -32602 });
    expect(await effects()).toBe("5,5");
  });

  test("is not asked again once the person has dismissed an outcome question", async () => {
    const pay = tool({ name: "pay", run: () => Promise.reject(new UnknownOutcomeError("No reply")) });
    const { url } = await served(app({ name: "bank", tools: [pay] }));
    let asked = 0;
    const client = await mcpClient(`${url}/mcp`, era, () => {
      asked++;
      return { action: "cancel" };
    });
    expect(textIn(await client.callTool({ name: "pay" }))).toMatch(/may or may not.*hawser tasks answer/s);
    expect(asked).toBe(1);
  });
});

test("an older client's form is taken back when its question is answered elsewhere", async () => {
  const store = tempStore();
  const shown = gate<AbortSignal>();
  const person: Person = (_, signal) => new Promise(() => shown.open(signal));
  const { call } = await connect("HTTP", "legacy", person, store);
  const calling = call("refund");
  const form = await shown;
  const elsewhere = await started(shop, { store });
  const [task] = await elsewhere.tasks();
  await (await elsewhere.task(task?.id as string)).answer(true);
  expect(textIn(await calling)).toBe("#1");
  expect(form.aborted).toBe(true);
});
