import { createRequire } from "node:module";
import type { McpOptions } from "hawser";
import { request } from "undici";
import { expect, onTestFinished, test, vi } from "vitest";
import { listening } from "../../../../test/support/http.ts";
import { callerOf } from "../../../../test/support/mcp-callers.ts";
import { type Heard, olderHttpServer, saying } from "../../../../test/support/older-mcp-servers.ts";
import { gate, started } from "../../../../test/support/runtimes.ts";

/** A call that has reached its server, under a clock that only the test moves. */
async function callInFlight(timeout: McpOptions["timeout"]) {
  const arrived = gate<Heard>();
  const replied = gate<Heard>();
  let reported = gate<object>();
  const { options } = await olderHttpServer({
    "tools/call": (heard) => (heard.params.arguments.warm ? heard.reply(saying("")) : arrived.open(heard)),
    reply(heard) {
      heard.response.writeHead(202).end();
      replied.open(heard);
    },
  });
  const onProgress = (progress: object) => reported.open(progress);
  const runtime = await started(callerOf({ ...options, effect: "read", timeout, onProgress }), { idle: 10 });
  await runtime.run('work {"warm":true}');
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const task = await runtime.send("work");
  const call = await arrived;
  function progress(done: number) {
    reported = gate();
    const { progressToken } = call.params._meta;
    call.event({ method: "notifications/progress", params: { progressToken, progress: done } });
    return reported;
  }
  return { task, call, replied, progress, finish: () => call.event({ id: call.id, ...saying("Done") }) };
}

test("progress keeps a call alive past its idle timeout (field case 26)", async () => {
  const { task, progress, finish } = await callInFlight(1000);
  for (let done = 1; done <= 10; done++) {
    vi.advanceTimersByTime(300);
    expect(await progress(done)).toEqual({ tool: "work", done });
  }
  finish();
  expect((await task.result()).text).toBe("Done");
});

test("progress for ever is stopped by the total limit, which the error names (field case 26)", async () => {
  const { task, progress } = await callInFlight({ idle: 1000, total: 3000 });
  for (let done = 1; done <= 10; done++) {
    await progress(done);
    vi.advanceTimersByTime(300);
  }
  expect((await task.result()).error).toBe('MCP server "old" timed out: "work" took more than 3000 ms (timeout.total)');
});

test("a tool that is silent for 70 s succeeds under a timeout of 120 s (field case 26)", async () => {
  const { task, finish } = await callInFlight(120_000);
  vi.advanceTimersByTime(70_000);
  finish();
  expect((await task.result()).text).toBe("Done");
});

test.each(["headers", "body"])("a call outlasts the HTTP client's 300 s wait for %s (field case 27)", async (what) => {
  const heard = gate();
  const plain = request(await listening(() => heard.open())).catch((error) => error.code);
  await heard;
  const { task, progress, finish } = await callInFlight(600_000);
  if (what === "body") await progress(1);
  // Undici keeps a clock of its own, and a timer starts at its next tick.
  const { tick } = createRequire(import.meta.url)("undici/lib/util/timers.js");
  for (const ms of [0, 310_000]) tick(ms);
  vi.advanceTimersByTime(310_000);
  expect(await plain).toBe("UND_ERR_HEADERS_TIMEOUT");
  finish();
  expect((await task.result()).text).toBe("Done");
});

test("the wait for a person is not charged to an older server's call (field case 31)", async () => {
  const { task, call, replied, finish } = await callInFlight({ idle: 1000, total: 2000 });
  const schema = { type: "object", properties: { ok: { type: "boolean" } } };
  call.event({ id: "e", method: "elicitation/create", params: { message: "OK?", requestedSchema: schema } });
  expect((await task.result()).questions).toMatchObject([{ kind: "input", message: "OK?", schema }]);
  vi.advanceTimersByTime(3000);
  await task.answer({ ok: true });
  expect(await replied).toMatchObject({ id: "e", result: { action: "accept", content: { ok: true } } });
  finish();
  expect((await task.result()).text).toBe("Done");
});
