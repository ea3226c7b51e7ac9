import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { a2a, agent } from "hawser";
import { expect, test } from "vitest";
import { tempFolder } from "../../../../test/support/files.ts";
import { bearer, listening, send } from "../../../../test/support/http.ts";
import { served, started } from "../../../../test/support/runtimes.ts";

const CARD = "/.well-known/agent-card.json";
const far = agent({ name: "far", run: () => "pong" });

async function replyFrom(card: string | object, headers?: Record<string, string>) {
  const agents = [a2a(card, { name: "far", headers })];
  const caller = agent({ name: "caller", agents, run: async (ctx) => (await ctx.delegate("far", "ping")).text });
  const { error, text } = await (await started(caller)).run("go");
  return error ?? text;
}

test("an agent is found by base URL, card URL, file or card", async () => {
  const { url } = await served(far);
  const { text } = await send(url + CARD);
  const file = join(tempFolder(), "card.json");
  writeFileSync(file, text);
  for (const card of [url, new URL(`${url}/agents/far/`), url + CARD, file, JSON.parse(text)]) {
    expect(await replyFrom(card)).toBe("pong");
  }
  expect(await replyFrom(`${url}/elsewhere`)).toContain(`${url}/elsewhere${CARD}`);
});

test("a card that cannot be used is an error that says why, and nothing is sent", async () => {
  let requests = 0;
  const url = await listening((_, response) => response.end(String(++requests)));
  const offering = (protocolBinding: string, protocolVersion: string) => ({
    name: "far",
    supportedInterfaces: [{ url, protocolBinding, protocolVersion }],
  });
  const cases: [object, string][] = [
    [{}, "has no name"],
    [{ name: "far", supportedInterfaces: [null] }, "is not a valid agent card"],
    [offering("GRPC", "1.0"), "offers no JSON-RPC interface for A2A 1.0 or 0.3"],
    [offering("JSONRPC", "2.0"), "offers no JSON-RPC interface for A2A 1.0 or 0.3"],
  ];
  for (const [card, why] of cases) expect(await replyFrom(card)).toBe(`The card of agent "far" ${why}`);
  expect(requests).toBe(0);
});

test("headers are not sent to another origin that a card points to", async () => {
  const { text } = await send((await served(far)).url + CARD);
  const directory = await listening((_, response) => response.end(text));
  expect(await replyFrom(directory)).toBe("pong");
  expect(await replyFrom(directory, bearer("t1"))).toContain(`its headers are only for ${directory}`);
});
