import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { verifyAgentCardSignature } from "@a2a-js/sdk";
import { type AgentOptions, agent, app, type ServeOptions } from "hawser";
import { expect, onTestFinished, test, vi } from "vitest";
import { tempTree } from "../../../../test/support/files.ts";
import { proxy, rpc, saying, send } from "../../../../test/support/http.ts";
import { served } from "../../../../test/support/runtimes.ts";

const CARD = "/.well-known/agent-card.json";
const tokens = { t1: "ann" };
const described = (fields: Pick<AgentOptions, "card" | "extendedCard"> = {}) =>
  agent({ name: "far", run: () => "pong", ...fields });

async function cardAt(url: string, headers: Record<string, string> = { "a2a-version": "1.0" }) {
  return (await send(url + CARD, { headers })).messages[0];
}

test("a card's fields come from an object or a file of either version, and its addresses are the server's own", async () => {
  const card = {
    description: "Files taxes",
    url: "https://stale.example",
    skills: [{ id: "tax", name: "Tax", description: "Files it", tags: ["tax"], inputModes: ["application/pdf"] }],
    capabilities: { extensions: [{ uri: "urn:mine", params: { a_b: 1 } }] },
    securitySchemes: { key: { type: "apiKey", in: "header", name: "X-Key" } },
    security: [{ key: [] }],
  };
  const file = join(tempTree({ "card.json": JSON.stringify(card) }), "card.json");
  for (const given of [card, file]) {
    const { url } = await served(described({ card: given }));
    expect(await cardAt(url)).toMatchObject({
      description: "Files taxes",
      skills: card.skills,
      capabilities: { streaming: true, extensions: [card.capabilities.extensions[0], {}] },
      securitySchemes: { key: { apiKeySecurityScheme: { location: "header", name: "X-Key" } } },
      securityRequirements: [{ schemes: { key: { list: [] } } }],
    });
    expect(await cardAt(url, {})).toMatchObject({ ...card, capabilities: {}, url: `${url}/a2a` });
  }
});

test("a faulty card stops the start, and says why", async () => {
  await expect(served(described({ card: { skils: [] } }))).rejects.toThrow('has no option "skils"');
  await expect(served(described({ card: { skills: "all" } }))).rejects.toThrow("not a valid agent card: skills");
  await expect(served(described({ card: "missing.json" }))).rejects.toThrow(
    `cannot be read from ${join(import.meta.dirname, "missing.json")}`,
  );
  await expect(served(described({ extendedCard: {} }))).rejects.toThrow("is for callers who are signed in");
});

test("a required extension must be asked for", async () => {
  const { url } = await served(
    described({ card: { capabilities: { extensions: [{ uri: "urn:mine", required: true }] } } }),
  );
  expect((await rpc(`${url}/a2a`, "SendMessage", saying("hi"))).error.code).toBe(-32008);
  expect(await rpc(`${url}/a2a`, "SendMessage", saying("hi"), { "a2a-extensions": "urn:mine" })).toHaveProperty(
    "result",
  );
});

test("the official SDK verifies a signed card, whose security schemes are signed too", async () => {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  const signingKey = privateKey.export({ format: "jwk" });
  const secured = app({ agents: [described()], auth: { tokens } });
  const card = await cardAt((await served(secured, { signingKey })).url);
  const verify = verifyAgentCardSignature(async () => publicKey);
  await verify(card);
  // The SDK prints each signature that fails.
  const printing = vi.spyOn(console, "debug").mockImplementation(() => {});
  onTestFinished(() => printing.mockRestore());
  await expect(verify({ ...card, securitySchemes: {} })).rejects.toThrow();
  await expect(served(secured, { signingKey, trustProxy: true })).rejects.toThrow('"signingKey" needs "publicUrl"');
});

test.each(["publicUrl", "trustProxy"])(
  "with %s, a card behind a proxy has the proxy's address (field case 22)",
  async (how) => {
    let inner = "";
    const outer = `${await proxy(() => inner, { prefix: "/bots/x" })}/bots/x`;
    const options: ServeOptions = how === "publicUrl" ? { publicUrl: outer } : { trustProxy: true };
    inner = (await served(app({ agents: [described()], auth: "none" }), { ...options, grpcPort: 0 })).url;
    const { url, supportedInterfaces, additionalInterfaces } = await cardAt(outer, {});
    const urls = [{ url }, ...supportedInterfaces, ...additionalInterfaces].map((one) => one.url);
    expect(new Set(urls)).toEqual(new Set([`${outer}/a2a`]));
    expect((await rpc(url, "SendMessage", saying("hi"))).result.task.status.state).toBe("TASK_STATE_COMPLETED");
  },
);

test("forwarding headers count only when they are trusted, and must make an address (field case 22)", async () => {
  const open = app({ agents: [described()], auth: "none" });
  const [wary, trusting] = [await served(open), await served(open, { trustProxy: true })];
  const cases: [Record<string, string>, string | undefined][] = [
    [{ forwarded: 'for=a;proto=https;host="a.example:8443", host=inner' }, "https://a.example:8443/a2a"],
    [
      { "x-forwarded-proto": "https, http", "x-forwarded-host": "a.example", "x-forwarded-port": "443" },
      "https://a.example/a2a",
    ],
    [{ "x-forwarded-host": "a.example", "x-forwarded-prefix": "/a b?/" }, "http://a.example/a%20b%3F/a2a"],
    [{ "x-forwarded-proto": "javascript" }, undefined],
    [{ "x-forwarded-host": "me@a.example" }, undefined],
  ];
  for (const [headers, url] of cases) {
    expect((await cardAt(wary.url, headers)).url).toBe(`${wary.url}/a2a`);
    expect((await cardAt(trusting.url, headers)).url).toBe(url);
  }
});
