import { agent, app, tool } from "hawser";
import { scriptedModel } from "hawser/testing";
import { exportJWK, generateKeyPair } from "jose";
import { expect, test } from "vitest";
import { bearer, listening, rpc, saying, send } from "../support/http.ts";
import { mockIssuer } from "../support/issuer.ts";
import { statelessCaller } from "../support/mcp-wire.ts";
import { freePort } from "../support/processes.ts";
import { served, started } from "../support/runtimes.ts";

const who = agent({ name: "who", run: ({ user }) => JSON.stringify(user) });
const wipe = tool({ name: "wipe", scopes: ["admin"], run: () => "Wiped" });
const aud = "https://agents.example";

async function serving(issuer: string) {
  return (await served(app({ agents: [who], tools: [wipe], auth: { issuer, audience: aud, scopes: ["use"] } }))).url;
}

test("a JWT is taken only from the issuer, for the audience, in time and with the scope", async () => {
  const [issuer, other] = [await mockIssuer(), await mockIssuer()];
  const url = await serving(issuer.url);
  const good = { sub: "ann", aud, scope: "use more" };
  const token = await issuer.sign(good);
  const { result } = await rpc(`${url}/a2a`, "SendMessage", saying("hi"), bearer(token));
  expect(JSON.parse(result.task.artifacts[0].parts[0].text)).toEqual({ id: "ann", scopes: ["use", "more"] });

  const unsigned = `${Buffer.from('{"alg":"none"}').toString("base64url")}.${token.split(".")[1]}.`;
  const refused: [string, number, string][] = [
    [await issuer.sign({ ...good, aud: "https://other.example" }), 401, "invalid_token"],
    [await issuer.sign({ ...good, exp: Date.now() / 1000 - 60 }), 401, "invalid_token"],
    [await issuer.sign({ ...good, exp: undefined }), 401, "invalid_token"],
    [await issuer.sign({ ...good, sub: undefined }), 401, "invalid_token"],
    [await issuer.sign({ ...good, iss: other.url }), 401, "invalid_token"],
    [await other.sign({ ...good, iss: issuer.url }), 401, "invalid_token"],
    [unsigned, 401, "invalid_token"],
    [await issuer.sign({ ...good, scope: "user" }), 403, "insufficient_scope"],
  ];
  for (const [bad, status, error] of refused) {
    expect(await send(`${url}/a2a`, { body: {}, headers: bearer(bad) })).toMatchObject({
      status,
      headers: { "www-authenticate": expect.stringContaining(`error="${error}"`) },
    });
  }
});

test("the challenge, the resource's metadata and the card all name the issuer", async () => {
  const { url: issuer } = await mockIssuer();
  const url = await serving(issuer);
  const metadata = `${url}/.well-known/oauth-protected-resource/mcp`;
  expect((await send(`${url}/mcp`, { body: {} })).headers["www-authenticate"]).toBe(
    `Bearer scope="use", resource_metadata="${metadata}"`,
  );
  expect((await send(metadata)).messages).toMatchObject([
    { authorization_servers: [issuer], scopes_supported: ["use"] },
  ]);
  expect(
    (await send(`${url}/.well-known/agent-card.json`, { headers: { "a2a-version": "1.0" } })).messages,
  ).toMatchObject([
    {
      securitySchemes: {
        oidc: { openIdConnectSecurityScheme: { openIdConnectUrl: `${issuer}/.well-known/openid-configuration` } },
      },
    },
  ]);
});

test("while the issuer is down, callers are told to try again, and not that their token is bad", async () => {
  const url = await serving(`http://127.0.0.1:${await freePort()}`);
  const token = await (await mockIssuer()).sign({ sub: "ann", aud });
  expect((await send(`${url}/a2a`, { body: {}, headers: bearer(token) })).status).toBe(503);
});

test("an issuer whose keys are not valid counts as down, and is found behind a page that answers every path", async () => {
  const signer = await mockIssuer();
  let keys = "{}";
  const origin: string = await listening(({ url }, response) => {
    const metadata = JSON.stringify({ issuer: `${origin}/acme`, jwks_uri: `${origin}/keys` });
    response.end({ "/.well-known/openid-configuration/acme": metadata, "/keys": keys }[`${url}`] ?? "<html>");
  });
  const url = await serving(`${origin}/acme`);
  const headers = bearer(await signer.sign({ iss: `${origin}/acme`, sub: "ann", aud, scope: "use" }));
  const ping = () => send(`${url}/mcp`, { body: { jsonrpc: "2.0", id: 1, method: "ping" }, headers });
  expect((await ping()).status).toBe(503);
  keys = await (await fetch(`${signer.url}/keys`)).text();
  expect((await ping()).status).toBe(200);
});

test("a token that names no key is tried with each of the issuer's", async () => {
  const [issuer, other] = [await mockIssuer(), await mockIssuer()];
  issuer.settings.keys = [await exportJWK((await generateKeyPair("ES256")).publicKey)];
  const url = await serving(issuer.url);
  const statusWith = async ({ sign }: typeof issuer, more = {}) => {
    const headers = bearer(await sign({ iss: issuer.url, sub: "ann", aud, scope: "use", ...more }));
    return (await send(`${url}/mcp`, { body: { jsonrpc: "2.0", id: 1, method: "ping" }, headers })).status;
  };
  expect([await statusWith(issuer), await statusWith(other), await statusWith(issuer, { aud: "x" })]).toEqual([
    200, 401, 401,
  ]);
});

test("clients are told to ask for the optional scopes, and a token may lack them", async () => {
  const issuer = await mockIssuer();
  const auth = { issuer: issuer.url, audience: aud, scopes: ["use"], optionalScopes: ["admin"] };
  const { url } = await served(app({ agents: [who], auth }));
  expect((await send(`${url}/mcp`, { body: {} })).headers["www-authenticate"]).toContain('scope="use admin"');
  const read = async (path: string) => (await send(`${url}/.well-known/${path}`)).text;
  for (const path of ["oauth-protected-resource/mcp", "agent-card.json"])
    expect(await read(path)).toContain('["use","admin"]');
  const headers = bearer(await issuer.sign({ sub: "ann", aud, scope: "use" }));
  expect((await rpc(`${url}/a2a`, "SendMessage", saying("Hi"), headers)).result.task).toBeDefined();
});

test("an MCP caller without a tool's scope is challenged for it", async () => {
  const issuer = await mockIssuer();
  const url = await serving(issuer.url);
  const headers = async (scope: string) => bearer(await issuer.sign({ sub: "ann", aud, scope }));
  const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "wipe" } };
  expect(await send(`${url}/mcp`, { body, headers: await headers("use") })).toMatchObject({
    status: 403,
    headers: { "www-authenticate": expect.stringContaining('error="insufficient_scope", scope="use admin"') },
  });
  const { result } = await statelessCaller(url, {}, await headers("use admin"))("tools/call", { name: "wipe" });
  expect(result.content).toEqual([{ type: "text", text: "Wiped" }]);
});

test("a model is not offered a tool whose scope its user lacks, and cannot call it", async () => {
  const model = scriptedModel([{ calls: [{ name: "wipe" }] }, "Done"]);
  const runtime = await started(agent({ name: "a", model, tools: [wipe] }));
  await runtime.run("Go", { user: "ann" });
  expect(model.requests[0]?.tools ?? []).toEqual([]);
  expect(JSON.stringify(model.requests[1]?.prompt)).not.toContain("Wiped");
  await runtime.run("Go", { user: { id: "bob", scopes: ["admin"] } });
  expect(JSON.stringify(model.requests.at(-1)?.prompt)).toContain("Wiped");
});
