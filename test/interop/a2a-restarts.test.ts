import { join } from "node:path";
import { expect, test } from "vitest";
import { linesOf, tempProject } from "../support/files.ts";
import { bearer, rpc, saying, send } from "../support/http.ts";
import { hawserServe } from "../support/processes.ts";

async function restartable(source: string) {
  const cwd = tempProject({ "app.ts": source });
  let server = await hawserServe(["app.ts"], { cwd });
  async function restart() {
    await server.kill("SIGKILL");
    server = await hawserServe(["app.ts"], { cwd });
  }
  return { cwd, restart, endpoint: () => `${server.url}/a2a` };
}

test("a first message that is sent again after a kill gives the same task, to its own sender only (field case 12)", async () => {
  const { cwd, restart, endpoint } = await restartable(`
    import { appendFileSync } from "node:fs";
    import { agent, app } from "hawser";
    const run = (ctx) => ctx.step("book", () => appendFileSync("bookings", ctx.user.id + "\\n"));
    export default app({ agents: [agent({ name: "booker", run })], auth: { tokens: { t1: "ann", t2: "bob" } } });`);
  const book = (token: string, text = "book it") =>
    rpc(endpoint(), "SendMessage", saying(text, { messageId: "m1" }), bearer(token));

  const [first, twin] = await Promise.all([book("t1"), book("t1")]);
  expect(first.result.task.status.state).toBe("TASK_STATE_COMPLETED");
  await restart();
  expect([twin, await book("t1")]).toEqual([first, first]);
  expect((await book("t1", "book another")).error.code).toBe(-32602);
  expect((await book("t2")).result.task.id).not.toBe(first.result.task.id);
  expect(linesOf(join(cwd, "bookings"))).toEqual(["ann", "bob"]);
});

test("a model sees each earlier turn of its context once, sent or streamed, also after a kill (field case 18)", async () => {
  const { cwd, restart, endpoint } = await restartable(`
    import { writeFileSync } from "node:fs";
    import { agent } from "hawser";
    import { scriptedModel } from "hawser/testing";
    const model = scriptedModel(({ prompt }) => {
      writeFileSync("prompt", prompt.map(({ role, content }) => role + ": " + content[0].text).join("\\n"));
      return "noted";
    });
    export default agent({ name: "memo", model });`);
  async function turn(method: string, text: string, contextId?: string) {
    const body = { jsonrpc: "2.0", id: 1, method, params: saying(text, { contextId }) };
    const { task } = (await send(endpoint(), { body, headers: { "a2a-version": "1.0" } })).messages[0].result;
    return { id: task.id, contextId: task.contextId, prompt: linesOf(join(cwd, "prompt")) };
  }

  const firsts = [];
  for (const method of ["SendMessage", "SendStreamingMessage"]) {
    for (const afterKill of [false, true])
      firsts.push({ method, afterKill, ...(await turn(method, "my colour is teal")) });
  }
  for (const killed of [false, true]) {
    if (killed) await restart();
    for (const { method, id, contextId } of firsts.filter(({ afterKill }) => afterKill === killed)) {
      const second = await turn(method, "which colour?", contextId);
      expect(second).toMatchObject({
        contextId,
        prompt: ["user: my colour is teal", "assistant: noted", "user: which colour?"],
      });
      expect(second.id).not.toBe(id);
      expect((await turn(method, "which colour?", `not-${contextId}`)).prompt).toEqual(["user: which colour?"]);
    }
  }
});
