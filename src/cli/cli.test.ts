import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempProject } from "../../test/support/files.ts";
import { CLI, hawser, hawserServe, launch, until } from "../../test/support/processes.ts";

const AGENT = `
import { agent, tool } from "hawser";
const pay = tool({ name: "pay", approve: true, run: () => "Paid." });
export default agent({
  name: "shop",
  async run(ctx) {
    if (ctx.text === "recall") return "turns: " + ctx.turns.length;
    if (ctx.text === "rude") return "\\u001b[2J\\u009b\\u202ehi";
    if (ctx.text === "file") return ctx.artifact({ name: "../../escape.txt", content: "inside" });
    if (ctx.text === "slow") return ctx.write("zzz") ?? ctx.sleep(1e6);
    ctx.write("Hello ");
    ctx.write(await ctx.ask("Name?"));
    return (await ctx.call(pay, { cents: 5 })).text;
  },
});`;
const project = () => ({ cwd: tempProject({ "agent.ts": AGENT }) });

async function tasksIn(options: { cwd: string }): Promise<{ id: string; state: string }[]> {
  return JSON.parse((await hawser(["tasks", "list", "--json"], options)).stdout);
}

test.each(["a file", "a URL"])(
  "chat with %s streams, asks each question until it is answered, and keeps the conversation",
  async (kind) => {
    const options = project();
    const target = kind === "a file" ? "agent.ts" : (await hawserServe(["agent.ts"], options)).url;
    const { code, stdout } = await hawser(["chat", target], {
      ...options,
      input: "buy\r\nAda\r\n\r\nperhaps\r\nyes\r\nrecall",
    });
    expect(stdout.split("\n")).toEqual([
      "> buy",
      "Hello ",
      "? Name?",
      "> Ada",
      "Ada",
      '? Allow pay with {"cents":5}? (yes/no)',
      "> perhaps",
      "That does not answer the question: say yes/no.",
      "> yes",
      "Paid.",
      "> recall",
      "turns: 1",
      "",
    ]);
    expect(code).toBe(0);
  },
);

test("an agent's text cannot control the terminal, nor its file names leave the folder", async () => {
  const options = project();
  const { stdout } = await hawser(["chat", "agent.ts", "--save", "out"], { ...options, input: "rude\nfile\nfile\n" });
  expect(stdout).toContain("\\u001b[2J\\u009b\\u202ehi");
  const saved = readdirSync(join(options.cwd, "out"));
  expect(saved.map((name) => readFileSync(join(options.cwd, "out", name), "utf8"))).toEqual(["inside", "inside"]);
});

test("Ctrl-C in chat cancels the task under way", async () => {
  const options = project();
  const chat = launch([CLI, "chat", "agent.ts", "slow"], options);
  await until(() => chat.stdout().includes("zzz"));
  await chat.kill("SIGINT");
  expect([await chat.exited, await tasksIn(options)]).toMatchObject([1, [{ state: "canceled" }]]);
});

test("tasks are listed, shown and answered with no server, and then with one that holds the task", async () => {
  const options = project();
  const left = await hawser(["chat", "agent.ts", "buy"], options);
  const id = /tasks answer (\S+)/.exec(left.stdout)?.[1] as string;
  expect((await hawser(["tasks", "list"], options)).stdout).toMatch(
    new RegExp(`${id} +input-required +shop .* Name\\?`),
  );
  expect((await hawser(["tasks", "answer", id, "Ada", "Lovelace"], options)).stdout).toBe(`Task ${id} is working.\n`);

  await hawserServe(["agent.ts"], options);
  await until(async () => (await tasksIn(options))[0]?.state === "input-required");
  expect(await hawser(["tasks", "answer", id, "perhaps"], options)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("say yes/no"),
  });
  expect((await hawser(["tasks", "answer", id, "--question", "q2", "yes"], options)).code).toBe(0);
  const { stdout } = await hawser(["tasks", "show", id], options);
  expect(stdout).toMatch(/is completed\..*Output: Hello Ada Lovelace\nOutput: Paid\..*call:pay is entered/s);
});

test("a task that another process is running can be cancelled", async () => {
  const options = project();
  const chat = launch([CLI, "chat", "agent.ts", "slow"], options);
  await until(() => chat.stdout().includes("zzz"));
  const [{ id }] = (await tasksIn(options)) as [{ id: string; state: string }];
  expect((await hawser(["tasks", "cancel", id], options)).stdout).toBe(`Task ${id} is canceled.\n`);
  expect([await chat.exited, chat.stdout()]).toEqual([1, "zzz\n[canceled]\n"]);
});

test.each([
  [["serve", "missing.ts"], /There is no file .*missing\.ts/],
  [["serve", "empty.ts"], /must have an app\(\) or an agent\(\) as its default export/],
  [["serve", "broken.ts"], /broken\.ts could not be loaded.*broken\.ts:1/s],
  [["serve", "agent.ts", "--port", "http"], /from 0 to 65535/],
  [["tasks", "list"], /There is no store at .*--store/],
])("hawser %j fails with the cause", async (args, cause) => {
  const cwd = tempProject({ "agent.ts": AGENT, "empty.ts": "", "broken.ts": "export default {" });
  expect(await hawser(args, { cwd })).toMatchObject({ code: 1, stderr: expect.stringMatching(cause) });
});
