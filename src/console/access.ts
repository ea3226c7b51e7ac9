import type { IncomingMessage } from "node:http";
import { authenticator } from "../auth/authenticate.ts";
import { checkOptions, ensure } from "../core/options.ts";
import type { User } from "../core/task.ts";
import { HttpError } from "../http/exchange.ts";
import type { App } from "../runtime/app.ts";

/** The scope that lets one of the app's users in, and the id of whoever has the console's own token. */
const CONSOLE = "hawser:console";
const SHORTEST_TOKEN = 16;

/** With `true`, only the app's users who have the scope `hawser:console` get in. `scopes` are those of the token's own user. */
export type ConsoleOptions = boolean | { token: string; scopes?: readonly string[] };

/** Gives the user that the operator's own chats belong to, and throws for anyone else. */
export type Admit = (request: IncomingMessage) => Promise<User | undefined>;

export function consoleAccess(app: App, options: Exclude<ConsoleOptions, false>): Admit {
  const byApp = authenticator(app.auth);
  if (options === true)
    ensure(byApp, 'The console needs a token. Give it one, as in console: { token }, or set "auth".');
  else {
    checkOptions('"console"', options, ["token", "scopes"]);
    ensure(Array.isArray(options.scopes ?? []), '"console.scopes" must be a list');
    ensure(app.auth !== undefined || !options.scopes, 'Scopes belong to users, so the app needs "auth"');
    const fits = typeof options.token === "string" && new RegExp(`^[!-~]{${SHORTEST_TOKEN},}$`).test(options.token);
    ensure(fits, `The console's token must be at least ${SHORTEST_TOKEN} ASCII characters, with no space`);
  }
  const byToken =
    options === true
      ? undefined
      : authenticator({ tokens: { [options.token]: { id: CONSOLE, scopes: options.scopes } } });
  return async (request) => {
    const holder = await byToken?.(request);
    if (holder) return app.auth === undefined ? undefined : holder;
    const user = await byApp?.(request);
    if (!user) throw new HttpError(401, "The console needs its token", { "www-authenticate": "Bearer" });
    if (!user.scopes.includes(CONSOLE)) throw new HttpError(403, `The console needs the scope ${CONSOLE}`);
    return user;
  };
}
