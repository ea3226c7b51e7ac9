import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { a2aCaller, outputOf } from "../support/a2a-caller.ts";
import { linesOf, ROOT, tempProject } from "../support/files.ts";
import { hawserServe, launch, until } from "../support/processes.ts";

const AGENT = `
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { agent } from "hawser";
export default agent({
  name: "a",
  async run(ctx) {
    if (ctx.text === "clock") return ctx.sleep(500);
    await ctx.step("write", () => appendFileSync("writes", process.pid + "\\n"));
    const read = async () => {
      appendFileSync("reads", process.pid + "\\n");
      while (!existsSync("go-" + process.pid)) await delay(5);
      return "by " + process.pid;
    };
    return ctx.step("read", read, { effect: "read" });
  },
});`;

test("processes that share a store take a task over only when its owner is dead, not when it is frozen", async () => {
  const cwd = tempProject({ "a.ts": AGENT });
  const [owner, other] = await Promise.all([hawserServe(["a.ts"], { cwd }), hawserServe(["a.ts"], { cwd })]);
  const caller = a2aCaller(other.url);
  const { id } = await a2aCaller(owner.url).send("go");
  await until(() => linesOf(join(cwd, "reads")).length === 1);

  owner.child.kill("SIGSTOP");
  await caller.settled((await caller.send("clock")).id);
  expect(linesOf(join(cwd, "reads"))).toEqual([`${owner.child.pid}`]);

  await owner.kill("SIGKILL");
  writeFileSync(join(cwd, `go-${other.child.pid}`), "");
  expect(outputOf(await caller.settled(id))).toEqual([{ text: `by ${other.child.pid}` }]);
  expect(linesOf(join(cwd, "writes"))).toEqual([`${owner.child.pid}`]);
});

test("a script's tasks are stored beside it, and it ends by itself without close()", async () => {
  const script = `
    import { agent, start } from ${JSON.stringify(pathToFileURL(join(ROOT, "dist/index.js")))};
    const runtime = await start(agent({ name: "a", run: (ctx) => ctx.sleep(300).then(() => ctx.ask("Name?")) }), { idle: 10 });
    console.log((await runtime.run("go")).state, (await runtime.tasks()).length);`;
  const folder = tempProject({ "main.mjs": script });
  for (const count of [1, 2]) {
    const run = launch([join(folder, "main.mjs")], { cwd: tempProject() });
    expect([await run.exited, run.stdout()]).toEqual([0, `input-required ${count}\n`]);
  }
  expect(existsSync(join(folder, ".hawser/tasks.db"))).toBe(true);
});

test.each([
  [
    "a step's failure that is awaited late leaves the process running",
    'ctx.step("s", () => Promise.reject(new Error("no")))',
    0,
  ],
  ["any other unhandled rejection still ends it", 'ctx.call("none").catch(() => Promise.reject(new Error("no")))', 1],
])("%s", async (_, failing, code) => {
  const script = `
    import { agent, start } from ${JSON.stringify(pathToFileURL(join(ROOT, "dist/index.js")))};
    const run = async (ctx) => {
      const late = ${failing}.then(String);
      await ctx.sleep(50);
      return late.catch((error) => error.message);
    };
    console.log((await (await start(agent({ name: "a", run }), { store: ":memory:" })).run("go")).text);`;
  const run = launch([join(tempProject({ "main.mjs": script }), "main.mjs")]);
  expect([await run.exited, run.stdout(), run.stderr() === ""]).toEqual(
    code === 0 ? [0, "no\n", true] : [1, "", false],
  );
});
