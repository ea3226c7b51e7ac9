import { hash, type KeyObject, randomBytes } from "node:crypto";
import { CompactSign, calculateJwkThumbprint, compactVerify, decodeProtectedHeader, type JWK } from "jose";
import { HawserError } from "../../../core/errors.ts";
import { isObject, type Json, type JsonObject, parseJson } from "../../../core/json.ts";
import { type KeyInput, readKey } from "../../../core/keys.ts";
import { ensure } from "../../../core/options.ts";

// Chains of SD-JWTs, as AP2 delegates with them: each link is signed by the key that the one before it names.

const MOST_LINKS = 4;
const LONGEST = 200_000;
/** How far another machine's clock may be from ours, in seconds. */
const SKEW = 60;

export type MandateProblem = "invalid" | "expired" | "scope";

export class MandateError extends HawserError {
  readonly problem: MandateProblem;

  constructor(problem: MandateProblem, message: string) {
    super("invalid", message);
    this.problem = problem;
  }
}

export function must(holds: unknown, problem: MandateProblem, message: string): asserts holds {
  if (!holds) throw new MandateError(problem, message);
}

export function hashOf(text: string): string {
  return hash("sha256", text, "base64url");
}

export function privateKey(key: KeyInput): KeyObject {
  const read = readKey(key, "private", "AP2 needs a private P-256 key");
  ensure(read.asymmetricKeyDetails?.namedCurve === "prime256v1", "AP2 needs a P-256 key, for ES256");
  return read;
}

/** The public half of a key. Its `kid` is its thumbprint. */
export async function publicJwk(key: KeyInput): Promise<JWK> {
  const jwk = readKey(key, "public", "AP2 needs a P-256 key").export({ format: "jwk" }) as JWK;
  return { ...jwk, kid: await calculateJwkThumbprint(jwk) };
}

/** Text is signed as it is. */
export async function sign(payload: object | string, key: KeyInput, typ?: string): Promise<string> {
  const bytes = Buffer.from(typeof payload === "string" ? payload : JSON.stringify(payload));
  const { kid } = await publicJwk(key);
  return new CompactSign(bytes).setProtectedHeader({ alg: "ES256", typ, kid }).sign(privateKey(key));
}

/** The payload, if one of the keys has signed it. */
export async function verify(jwt: string, keys: readonly KeyInput[], what: string): Promise<JsonObject> {
  const check = async (key: KeyInput) =>
    compactVerify(jwt, readKey(key, "public", "A key must be public"), { algorithms: ["ES256", "ES384", "ES512"] });
  const verified = await Promise.any(keys.map(check)).catch(() => undefined);
  const payload = verified && parseJson(Buffer.from(verified.payload).toString());
  must(isObject(payload), "invalid", `${what} is not signed by a key that is trusted`);
  return payload as JsonObject;
}

/** Starts a chain, or with `after` adds a link to one. */
export async function issue(
  content: object,
  key: KeyInput,
  after?: { chain: string; aud: string; nonce: string },
): Promise<string> {
  const disclosure = Buffer.from(JSON.stringify([randomBytes(16).toString("base64url"), content])).toString(
    "base64url",
  );
  const { chain, aud, nonce } = after ?? {};
  const binding = chain && { aud, nonce, iat: Math.floor(Date.now() / 1000), sd_hash: referenceTo(chain) };
  const payload = { delegate_payload: [{ "...": hashOf(disclosure) }], ...binding, _sd_alg: "sha-256" };
  const typ = !chain ? "dc+sd-jwt" : "cnf" in content ? "kb+sd-jwt+kb" : "kb+sd-jwt";
  return `${chain ? `${linksIn(chain).join("~")}~` : ""}${await sign(payload, key, typ)}~${disclosure}~`;
}

/** Each with the "~" that ends it, which UCP leaves off. */
function linksIn(chain: string): string[] {
  return chain.split("~~").map((link) => (link.endsWith("~") ? link : `${link}~`));
}

/** What a later link or a receipt knows a chain's last link by. */
export function referenceTo(chain: string): string {
  return hashOf(linksIn(chain).at(-1) as string);
}

export interface Link {
  /** Its signed claims, with what has been disclosed in place. */
  claims: JsonObject;
  /** The mandate that it carries. A user's credential, which only names their key, has none. */
  content: JsonObject | undefined;
  reference: string;
  /** The same however it is presented. */
  id: string;
}

/** Checks signatures, bindings and times, from a root that one of `keys` has signed. `now` is in seconds. */
export async function verifyChain(chain: string, keys: readonly KeyInput[], now: number): Promise<Link[]> {
  const texts = chain.length <= LONGEST ? linksIn(chain) : [];
  must(texts.length > 0 && texts.length <= MOST_LINKS, "invalid", "The mandate is too long");
  const links: Link[] = [];
  for (const [index, text] of texts.entries()) {
    const [jwt = "", ...disclosures] = text.slice(0, -1).split("~");
    const before = links.at(-1);
    const holder = Object(before?.content?.cnf ?? before?.claims.cnf).jwk;
    const signed = await verify(jwt, before ? [holder].filter(isObject) : keys, "The mandate");
    must((signed._sd_alg ?? "sha-256") === "sha-256", "invalid", "The mandate's digests must be SHA-256");
    const claims = disclosed(signed, disclosures);
    const contents = [claims.delegate_payload ?? []].flat().filter(isObject) as JsonObject[];
    must(contents.length === 1 || (!before && contents.length === 0), "invalid", "A link must disclose one mandate");
    if (before) {
      const { sd_hash, issuer_jwt_hash } = claims;
      const earlier = (texts[index - 1] as string).split("~")[0] as string;
      const bound = sd_hash === undefined ? issuer_jwt_hash === hashOf(earlier) : sd_hash === before.reference;
      must(
        bound && /^kb[+-]sd-jwt/.test(decodeProtectedHeader(jwt).typ ?? ""),
        "invalid",
        "A link is not bound to the one before it",
      );
    }
    for (const { exp = Infinity, iat = 0, nbf = 0 } of [claims, ...contents]) {
      must(typeof exp === "number" && now <= exp, "expired", "The mandate has expired");
      must(
        [iat, nbf].every((time) => typeof time === "number" && time <= now + SKEW),
        "invalid",
        "The mandate is not valid yet",
      );
    }
    // An ECDSA signature can be changed and stay valid, so it is no part of the id.
    links.push({
      claims,
      content: contents[0],
      reference: hashOf(text),
      id: hashOf(jwt.slice(0, jwt.lastIndexOf("."))),
    });
  }
  return links;
}

/** RFC 9901, section 7.1: each disclosure must be used, and no digest may come twice. */
function disclosed(payload: JsonObject, disclosures: string[]): JsonObject {
  const unused = new Map(
    disclosures.map((text) => [hashOf(text), parseJson(Buffer.from(text, "base64url").toString())]),
  );
  const seen = new Set<unknown>();
  function take(digest: unknown, length: number): Json[] | undefined {
    const found = unused.get(digest as string);
    must(
      !seen.has(digest) && (found === undefined || Object(found).length === length),
      "invalid",
      "A disclosure is misplaced",
    );
    seen.add(digest);
    unused.delete(digest as string);
    return found as Json[] | undefined;
  }
  function resolve(value: Json, depth: number): Json {
    must(depth < 50, "invalid", "The mandate is nested too deeply");
    if (Array.isArray(value)) {
      const items = value.flatMap((item) =>
        isObject(item) && "..." in item ? (take(item["..."], 2)?.slice(1) ?? []) : [item],
      );
      return items.map((item) => resolve(item, depth + 1));
    }
    if (!isObject(value)) return value;
    const { _sd = [], ...plain } = value;
    const entries = Object.entries(plain);
    for (const [, name, claim = null] of [_sd]
      .flat()
      .map((digest) => take(digest, 3))
      .filter((found) => found !== undefined)) {
      const fresh = typeof name === "string" && !["_sd", "...", ...entries.map(([key]) => key)].includes(name);
      must(fresh, "invalid", "A disclosure replaces a claim");
      entries.push([name, claim]);
    }
    return Object.fromEntries(entries.map(([name, claim]) => [name, resolve(claim, depth + 1)]));
  }
  const claims = resolve(payload, 0) as JsonObject;
  must(
    unused.size === 0 && new Set(disclosures).size === disclosures.length,
    "invalid",
    "The mandate has been altered",
  );
  return claims;
}
