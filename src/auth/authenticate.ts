import type { IncomingMessage } from "node:http";
import { digest } from "../core/ids.ts";
import { isObject } from "../core/json.ts";
import { checkOptions, ensure } from "../core/options.ts";
import type { User } from "../core/task.ts";
import { isLoopback } from "../http/hosts.ts";
import { httpUrl } from "../http/urls.ts";

type Identity = string | { id: string; scopes?: readonly string[] };
type Identified = Identity | undefined | null;

/** Callers bring JWTs that an OpenID or OAuth issuer signed. */
export interface IssuerAuth {
  issuer: string;
  /** What `aud` must name. MCP clients ask for tokens whose audience is the URL that they call. */
  audience: string | readonly string[];
  /** What every token must have. */
  scopes?: readonly string[];
  /** What clients ask the issuer for beside those, as they cannot know what an agent's own tools need. */
  optionalScopes?: readonly string[];
}

/** Who may call. A function gives the caller's id, or nothing to turn them away. `"none"` lets anyone in. */
export type Auth =
  | { tokens: Record<string, Identity> }
  | IssuerAuth
  | ((request: IncomingMessage) => Identified | Promise<Identified>)
  | "none";

/** Gives the caller, or nothing if they are not known. */
export type Authenticate = (request: IncomingMessage) => Promise<User | undefined>;

export function issuerOf(auth: Auth | undefined): IssuerAuth | undefined {
  return typeof auth === "object" && auth !== null && "issuer" in auth ? auth : undefined;
}

export function bearerOf({ headers }: IncomingMessage): string | undefined {
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
}

/** Gives nothing where callers are not told apart. */
export function authenticator(auth: Auth | undefined): Authenticate | undefined {
  if (auth === undefined || auth === "none") return undefined;
  const issuer = issuerOf(auth);
  const identify = typeof auth === "function" ? auth : issuer ? byIssuer(issuer) : byToken(auth as never);
  return async (request) => {
    const found = await identify(request);
    const { id, scopes = [] } = isObject(found) ? found : { id: found };
    return typeof id === "string" && id !== "" ? { id, scopes: [...scopes] } : undefined;
  };
}

function byToken(auth: { tokens: Record<string, Identity> }): (request: IncomingMessage) => Identified {
  ensure(isObject(auth), '"auth" must be { tokens }, { issuer, audience }, a function or "none"');
  checkOptions('"auth"', auth, ["tokens"]);
  ensure(isObject(auth.tokens), '"auth.tokens" must map each bearer token to a user id');
  // Looking up a digest takes the same time however much of a token was guessed.
  const users = new Map<string, Identity>();
  for (const [token, user] of Object.entries(auth.tokens)) {
    const id = typeof user === "string" ? user : user?.id;
    // An unset variable in `{ [process.env.TOKEN]: "ann" }` would otherwise make a token that anyone can guess.
    ensure(/^\S+$/.test(token) && token !== "undefined", `The token of user "${id}" is unset, or has a space in it`);
    ensure(typeof id === "string" && id !== "", '"auth.tokens" must map each bearer token to a user id');
    users.set(digest(token), user);
  }
  return (request) => {
    const token = bearerOf(request);
    return token && users.get(digest(token));
  };
}

function byIssuer(auth: IssuerAuth): Authenticate {
  checkOptions('"auth"', auth, ["issuer", "audience", "scopes", "optionalScopes"]);
  const { protocol, hostname } = httpUrl(auth.issuer, '"auth.issuer"');
  ensure(
    protocol === "https:" || isLoopback(hostname),
    '"auth.issuer" must be https, or anyone on the way could supply its keys',
  );
  const audiences = [auth.audience].flat();
  const named = audiences.length > 0 && audiences.every((one) => typeof one === "string" && one !== "");
  ensure(named, '"auth" needs an "audience", or a token that is meant for another service would do here');
  for (const key of ["scopes", "optionalScopes"] as const)
    ensure(Array.isArray(auth[key] ?? []), `"auth.${key}" must be a list`);
  let verifier: Promise<(token: string) => Promise<User | undefined>> | undefined;
  return async (request) => {
    const token = bearerOf(request);
    if (!token) return undefined;
    verifier ??= import("./jwt.ts").then(({ jwtVerifier }) => jwtVerifier(auth));
    return (await verifier)(token);
  };
}
