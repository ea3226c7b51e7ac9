import type { ServeOptions } from "hawser";
import { expect, test } from "vitest";
import { storedText, tempStore } from "../../../../test/support/files.ts";
import { listening, rpc, saying, webhook } from "../../../../test/support/http.ts";
import { until } from "../../../../test/support/processes.ts";
import { code, served } from "../../../../test/support/runtimes.ts";

const authentication = { scheme: "Bearer", credentials: "k1-secret" };
const counter = code(async (ctx) => {
  await ctx.ask("Ready?");
  for (const text of ["1", "2", "3"]) await ctx.step("write", ({ write }) => write(text));
});

async function server(options: ServeOptions) {
  const warnings: string[] = [];
  const { url, close } = await served(counter, { log: (_, message) => warnings.push(message), ...options });
  const send = (...args: Parameters<typeof saying>) => rpc(`${url}/a2a`, "SendMessage", saying(...args));
  const begin = (hook: string) => send("go", {}, { taskPushNotificationConfig: { url: hook, authentication } });
  return { warnings, send, begin, close };
}

test("a webhook that fails now and then gets every update in order, and its credentials are not stored in the clear", async () => {
  let count = 0;
  const { url, posts } = await webhook(() => (count++ % 4 ? 200 : 503));
  const store = tempStore();
  const { send, begin, close } = await server({ allowPrivate: ["127.0.0.0/8"], store });
  const taskId = (await begin(url)).result.task.id;
  const taken = () => posts.filter(({ status }) => status === 200).map(({ body }) => JSON.parse(body));
  await until(() => taken().length);
  await send("yes", { taskId });
  await until(() => JSON.stringify(taken()).includes("COMPLETED"));

  expect(
    taken()
      .map(({ artifactUpdate }) => artifactUpdate?.artifact.parts[0].text)
      .join(""),
  ).toBe("123");
  expect(taken().flatMap(({ task, statusUpdate }) => (task ?? statusUpdate)?.status.state.slice(11) ?? [])).toEqual([
    "INPUT_REQUIRED",
    "WORKING",
    "COMPLETED",
  ]);
  expect(new Set(posts.map(({ headers }) => headers.authorization))).toEqual(new Set(["Bearer k1-secret"]));
  await close();
  expect(storedText(store)).not.toContain("k1-secret");
});

test("a webhook that hangs holds up neither its task nor another webhook", async () => {
  const { send, begin } = await server({ allowPrivate: true });
  const { url, posts } = await webhook();
  const taskId = (await begin(await listening(() => {}))).result.task.id;
  expect((await send("yes", { taskId })).result.task.status.state).toBe("TASK_STATE_COMPLETED");
  await begin(url);
  expect((await until(() => posts[0])).body).toContain("Ready?");
});

test("by default a private address is refused, however it is spelt", async () => {
  const { begin } = await server({});
  const { url, posts } = await webhook();
  for (const host of ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]) {
    expect((await begin(url.replace("127.0.0.1", host))).error).toMatchObject({
      code: -32602,
      message: expect.stringContaining('"allowPrivate" does not list'),
    });
  }
  expect(posts).toEqual([]);
});

test("a redirect is checked again, and credentials stay with their origin", async () => {
  const last = await webhook();
  const first = await webhook(() => last.url);
  const byName = first.url.replace("127.0.0.1", "localhost");
  const strict = await server({ allowPrivate: ["localhost"] });
  await strict.begin(byName);
  expect(await until(() => strict.warnings.find((line) => line.includes("webhook")))).toContain(
    "127.0.0.1 is a private address",
  );
  expect(last.posts).toEqual([]);

  await (await server({ allowPrivate: true })).begin(byName);
  expect((await until(() => last.posts[0])).headers).not.toHaveProperty("authorization");
});
