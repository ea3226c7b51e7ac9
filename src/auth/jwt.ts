import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { HawserError, messageOf } from "../core/errors.ts";
import { digest } from "../core/ids.ts";
import { isObject, parseJson } from "../core/json.ts";
import { ensure } from "../core/options.ts";
import type { User } from "../core/task.ts";
import { isLoopback } from "../http/hosts.ts";
import type { IssuerAuth } from "./authenticate.ts";

const DISCOVERY_MS = 5000;
/** How long a token that has been checked is taken as it was, if it does not expire first. */
const KEPT_MS = 60_000;
const MOST_KEPT = 10_000;
const SKEW_SECONDS = 5;
/** The failures to find a key that the token is the cause of. */
const OF_THE_TOKEN = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];

/** Gives the user of a token that the issuer signed for the audience. Throws if the issuer's keys cannot be had. */
export function jwtVerifier({ issuer, audience }: IssuerAuth): (token: string) => Promise<User | undefined> {
  const kept = new Map<string, { user: User; until: number }>();
  let keys: Promise<JWTVerifyGetKey> | undefined;

  const keyFor: JWTVerifyGetKey = async (...args) => {
    try {
      keys ??= keysOf(issuer);
      return await (await keys)(...args);
    } catch (cause) {
      if (OF_THE_TOKEN.some((kind) => cause instanceof kind)) throw cause;
      keys = undefined;
      throw new HawserError("unavailable", `The keys of ${issuer} cannot be had: ${messageOf(cause)}`, { cause });
    }
  };

  const options = { issuer, audience: [audience].flat(), requiredClaims: ["exp"], clockTolerance: SKEW_SECONDS };

  async function claimsOf(token: string, getKey = keyFor): Promise<JWTPayload | undefined> {
    try {
      return (await jwtVerify(token, getKey, options)).payload;
    } catch (error) {
      if (error instanceof HawserError) throw error;
      // A token that names no key fits several while the issuer changes keys.
      for await (const key of error instanceof errors.JWKSMultipleMatchingKeys ? error : []) {
        const claims = await claimsOf(token, () => key);
        if (claims) return claims;
      }
      return undefined;
    }
  }

  return async (token) => {
    const key = digest(token);
    const known = kept.get(key);
    if (known && Date.now() < known.until) return known.user;
    const { sub, client_id, scope, scp, exp = 0 } = (await claimsOf(token)) ?? {};
    const [id, listed] = [sub ?? client_id, scope ?? scp ?? []];
    if (typeof id !== "string" || id === "") return undefined;
    const user = { id, scopes: [listed].flat().flatMap((one) => (typeof one === "string" ? one.split(" ") : [])) };
    if (kept.size >= MOST_KEPT) kept.clear();
    kept.set(key, { user, until: Math.min(exp * 1000, Date.now() + KEPT_MS) });
    return user;
  };
}

async function keysOf(issuer: string): Promise<JWTVerifyGetKey> {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, "");
  for (const url of new Set([
    `${origin}${path}/.well-known/openid-configuration`,
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
  ])) {
    const response = await fetch(url, { signal: AbortSignal.timeout(DISCOVERY_MS) });
    const metadata = parseJson(await response.text());
    if (!response.ok || !isObject(metadata)) continue;
    ensure(
      metadata.issuer === issuer,
      `its metadata calls it "${metadata.issuer}", which "auth.issuer" must match exactly`,
    );
    const keys = URL.parse(String(metadata.jwks_uri));
    ensure(keys && (keys.protocol === "https:" || isLoopback(keys.hostname)), 'its metadata has no https "jwks_uri"');
    return createRemoteJWKSet(keys);
  }
  throw new Error("it has no metadata");
}
