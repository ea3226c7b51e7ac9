import { isObject } from "../core/json.ts";
import { checkOptions, ensure } from "../core/options.ts";
import type { Caller } from "./definitions.ts";

// What a runtime gives the clients of its protocols, for dealing with other machines.

const GRANTS = ["authorization_code", "client_credentials", "token_exchange"] as const;

/** How to get tokens for a server. All of it can be left out for one that lets clients register. */
export interface OAuthOptions {
  /** The default is for each user to sign in. */
  grant?: (typeof GRANTS)[number];
  clientId?: string;
  clientSecret?: string;
  /** The https address of this client's metadata document, which serves as its id where that is supported. */
  clientMetadataUrl?: string;
  /** The authorization server. The default is the one that the server names. */
  issuer?: string;
  /** The default is what the server asks for. */
  scopes?: readonly string[];
}

export function checkOAuth(what: string, options: unknown): void {
  if (options === undefined || options === false) return;
  checkOptions(`${what}: "oauth"`, options, [
    "grant",
    "clientId",
    "clientSecret",
    "clientMetadataUrl",
    "issuer",
    "scopes",
  ]);
  const { grant = GRANTS[0], clientId, issuer, scopes = [] } = options as OAuthOptions;
  ensure(GRANTS.includes(grant), `${what}: "oauth.grant" must be one of: ${GRANTS.join(", ")}`);
  ensure(Array.isArray(scopes), `${what}: "oauth.scopes" must be a list`);
  ensure(grant === GRANTS[0] || clientId, `${what}: the grant ${grant} needs a "clientId"`);
  ensure(
    grant !== "token_exchange" || issuer,
    `${what}: token exchange needs the "issuer" that may see callers' tokens`,
  );
}

/** A server that may want tokens. */
export interface Protected {
  /** As `MCP server "name"`. */
  label: string;
  /** The address that tokens are for. */
  url: URL;
  /** The address that the operator gave, if that is another. */
  home?: URL;
  options: OAuthOptions;
  /** The authorization server that its card names. */
  issuer?: string;
  scopes?: string[];
}

/** A refusal with 401 or 403, with its `WWW-Authenticate`. */
export interface Challenge {
  status: number;
  header: string;
}

export function challengeIn(error: unknown): Challenge | undefined {
  for (let at = error, depth = 0; isObject(at) && depth < 10; at = at.cause, depth++) {
    if (isObject(at.challenge)) return at.challenge as unknown as Challenge;
  }
  return undefined;
}

export interface Credentials {
  /**
   * Runs `work` with the caller's token, or with none. If its error has a `challenge`, it runs again with a better one.
   * Throws `SignInError` where that takes a person.
   */
  use<T>(server: Protected, caller: Caller, work: (token: Token | undefined) => Promise<T>): Promise<T>;
}

export interface Token {
  value: string;
  /** Differs for those who must not share a connection. */
  holder: string;
}

export interface Outside {
  /** Where remote agents can tell this process of a change. */
  notifyUrl?: string;
  /** Whether those who see a task's error may be others than the operator. */
  exposed: boolean;
  credentials(): Promise<Credentials>;
  /** Throws unless the app may use the server at this URL, or with this command line. */
  allow(what: string, target: URL | readonly string[]): void;
  /** The private addresses that peers may send this process to. */
  allowPrivate: boolean | readonly string[];
}

export interface SignIn {
  /** The same for each sign-in to one server. */
  key: string;
  message: string;
  /** Gives the page to visit, if there is one. The task's question is answered when the person comes back from it. */
  begin(taskId: string): Promise<string | undefined>;
  /** Whether that page is still waiting for them. Throws if their sign-in has failed. */
  isOpen(url: string): Promise<boolean>;
}

/** A server has refused a request until a person signs in. It has not acted on it. */
export class SignInError extends Error {
  override name = "SignInError";
  readonly signIn: SignIn;

  constructor(signIn: SignIn) {
    super(signIn.message);
    this.signIn = signIn;
  }
}
