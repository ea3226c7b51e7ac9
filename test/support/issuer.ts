import { createHash, randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { exportJWK, generateKeyPair, type JWTPayload, jwtVerify, SignJWT } from "jose";
import { listening } from "./http.ts";

const formDecoded = (text: string) => new URLSearchParams(`=${text}`).get("");

/** A small authorization server. Each code and refresh token is good once, and its sign-in page takes `&as=user`. */
export async function mockIssuer({ life = 3600, metadata = {}, secret = "hush" } = {}) {
  const { privateKey, publicKey } = await generateKeyPair("ES256");
  const tickets = new Map<string, { claims: JWTPayload; challenge?: string }>();
  const grants: string[] = [];
  const issued: string[] = [];
  const registered: Record<string, unknown>[] = [];
  /** `refusal` replaces the token endpoint's reply, and `fields` are added to it. `keys` are published before its own. */
  const settings: { life: number; refusal?: [status: number, error: string]; fields?: object; keys?: object[] } = {
    life,
  };

  function sign(claims: JWTPayload): Promise<string> {
    const all = { iss: url, exp: Math.ceil(Date.now() / 1000) + 3600, jti: randomUUID(), ...claims };
    return new SignJWT(all).setProtectedHeader({ alg: "ES256" }).sign(privateKey);
  }

  function ticket(claims: JWTPayload, challenge?: string): string {
    const value = randomUUID();
    tickets.set(value, { claims, challenge });
    issued.push(value);
    return value;
  }

  async function claimsFor(form: Record<string, string>, authorization = ""): Promise<JWTPayload | undefined> {
    const { grant_type: grant = "", resource: aud, scope, code, refresh_token, code_verifier = "" } = form;
    grants.push(grant.replace(/.*:/, ""));
    if (code ?? refresh_token) {
      const found = tickets.get((code ?? refresh_token) as string);
      tickets.delete((code ?? refresh_token) as string);
      const proven = !code || found?.challenge === createHash("sha256").update(code_verifier).digest("base64url");
      return proven ? found?.claims : undefined;
    }
    const [id, given] = atob(authorization.slice("Basic ".length)).split(":").map(formDecoded);
    if (id !== "us" || given !== secret) return undefined;
    const sub = form.subject_token ? (await jwtVerify(form.subject_token, publicKey)).payload.sub : "us";
    return { sub, aud, scope };
  }

  const url: string = await listening(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url as string, url);
    const json = (body: object, status = 200) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (pathname === "/keys") return json({ keys: [...(settings.keys ?? []), await exportJWK(publicKey)] });
    if (pathname === "/register") {
      registered.push(JSON.parse(await text(request)));
      return json({ ...registered.at(-1), client_id: `registered${registered.length}` }, 201);
    }
    if (pathname === "/authorize") {
      const {
        as: sub,
        resource: aud,
        scope,
        state = "",
        code_challenge,
        redirect_uri,
      } = Object.fromEntries(searchParams);
      const outcome = sub ? `code=${ticket({ sub, aud, scope }, code_challenge)}` : "error=access_denied";
      return response.writeHead(302, { location: `${redirect_uri}?state=${state}&${outcome}` }).end();
    }
    if (pathname === "/token") {
      if (settings.refusal) return json({ error: settings.refusal[1] }, settings.refusal[0]);
      const claims = await claimsFor(
        Object.fromEntries(new URLSearchParams(await text(request))),
        request.headers.authorization,
      );
      // Long enough for callers to race.
      await delay(30);
      if (!claims) return json({ error: "invalid_grant" }, 400);
      const access_token = await sign(claims);
      issued.push(access_token);
      const { life: expires_in, fields } = settings;
      return json({ access_token, token_type: "Bearer", expires_in, refresh_token: ticket(claims), ...fields });
    }
    if (pathname !== "/.well-known/oauth-authorization-server") return json({}, 404);
    json({
      issuer: url,
      jwks_uri: `${url}/keys`,
      authorization_endpoint: `${url}/authorize`,
      token_endpoint: `${url}/token`,
      registration_endpoint: `${url}/register`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
      ...metadata,
    });
  });
  return { url, sign, grants, issued, registered, settings };
}
