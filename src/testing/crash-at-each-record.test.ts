import { setTimeout as delay } from "node:timers/promises";
import { agent, type Context } from "hawser";
import { crashAtEachRecord } from "hawser/testing";
import { expect, test } from "vitest";

let rows = 0;
const world = {
  reset: () => {
    rows = 0;
  },
  observe: () => rows,
};
const check = (run: (ctx: Context) => unknown) => crashAtEachRecord(agent({ name: "a", run }), "go", world);

test("an agent that keeps its effects in steps passes", async () => {
  const report = await check(async (ctx) => `row ${await ctx.step("insert", () => ++rows)}`);
  expect(report).toMatchObject({ result: { text: "row 1" }, records: 7, crashes: 8 });
});

test.each<[string, (ctx: Context) => unknown]>([
  ["an effect outside any step", (ctx) => ctx.sleep(0 * rows++)],
  ["a write that is declared safe to repeat", (ctx) => ctx.step("insert", () => void rows++, { effect: "idempotent" })],
  ["a value that is not recorded", (ctx) => ctx.sleep(0).then(() => `${Math.random()}`)],
])("%s is caught, with the record at which it shows", async (_, run) => {
  await expect(check(run)).rejects.toThrow(/A crash after record \d+ \({"type":"\w+".*changed the outcome/s);
});

test("a question with nobody to answer it is an error that says what to do", async () => {
  await expect(check((ctx) => ctx.ask("Name?"))).rejects.toThrow('asks "Name?". Give the "answer" option');
});

test("writes that take time, side by side, pass", async () => {
  const insert = async (ctx: Context) => {
    ctx.progress("Inserting");
    await delay(3);
    rows++;
  };
  const { result } = await check((ctx) => Promise.all([ctx.step("insert", insert), ctx.step("insert", insert)]));
  expect([result.state, rows]).toEqual(["completed", 2]);
});
