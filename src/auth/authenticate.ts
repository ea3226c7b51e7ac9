import type { IncomingMessage } from "node:http";
import { digest } from "../core/ids.ts";
import { isObject } from "../core/json.ts";
import { checkOptions, ensure } from "../core/options.ts";
import type { User } from "../core/task.ts";

type Identified = string | { id: string; scopes?: string[] } | undefined | null;

/** Who may call. A function gives the caller's id, or nothing to turn them away. `"none"` lets anyone in. */
export type Auth =
  { tokens: Record<string, string> } | ((request: IncomingMessage) => Identified | Promise<Identified>) | "none";

/** Gives the caller, or nothing if they are not known. */
export type Authenticate = (request: IncomingMessage) => Promise<User | undefined>;

/** Gives nothing where callers are not told apart. */
export function authenticator(auth: Auth | undefined): Authenticate | undefined {
  if (auth === undefined || auth === "none") return undefined;
  const identify = typeof auth === "function" ? auth : byToken(auth);
  return async (request) => {
    const found = await identify(request);
    const { id, scopes = [] } = isObject(found) ? found : { id: found };
    return typeof id === "string" && id !== "" ? { id, scopes: [...scopes] } : undefined;
  };
}

function byToken(auth: { tokens: Record<string, string> }): (request: IncomingMessage) => Identified {
  ensure(isObject(auth), '"auth" must be { tokens }, a function or "none"');
  checkOptions('"auth"', auth, ["tokens"]);
  ensure(isObject(auth.tokens), '"auth.tokens" must map each bearer token to a user id');
  // Looking up a digest takes the same time however much of a token was guessed.
  const users = new Map<string, string>();
  for (const [token, user] of Object.entries(auth.tokens)) {
    // An unset variable in `{ [process.env.TOKEN]: "ann" }` would otherwise make a token that anyone can guess.
    ensure(/^\S+$/.test(token) && token !== "undefined", `The token of user "${user}" is unset, or has a space in it`);
    ensure(typeof user === "string" && user !== "", '"auth.tokens" must map each bearer token to a user id');
    users.set(digest(token), user);
  }
  return ({ headers }) => {
    const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
    return token && users.get(digest(token));
  };
}
