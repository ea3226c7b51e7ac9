import { causesOf, HawserError, messageOf } from "../../core/errors.ts";
import { digest } from "../../core/ids.ts";
import type { Caller } from "../../engine/definitions.ts";
import {
  type Challenge,
  type Credentials,
  challengeIn,
  type Protected,
  SignInError,
  type Token,
} from "../../engine/outside.ts";
import { AddressGuard } from "../../http/address-guard.ts";
import { networkReason } from "../../http/outgoing.ts";
import { shownUrl } from "../../http/urls.ts";
import { type Account, type AccountName, type Grant, isFresh } from "./accounts.ts";
import type { OAuthHost } from "./host.ts";

const MOST_KEPT = 10_000;
/** How soon it is seen that the store has gained or lost a token. */
const KEPT_MS = 5000;
/** A stale token may be followed by one with too few scopes. */
const MOST_RENEWALS = 2;

const names = new WeakMap<Protected, string>();

/** Gives each request its caller's token. The rest of OAuth is loaded by the first server that asks for one. */
export class Broker implements Credentials {
  readonly #host: OAuthHost;
  readonly #kept = new Map<string, { grant: Grant | undefined; at: number }>();

  constructor(host: OAuthHost) {
    this.#host = host;
  }

  async use<T>(server: Protected, caller: Caller, work: (token: Token | undefined) => Promise<T>): Promise<T> {
    const account = this.#accountOf(server, caller);
    const holder = `${account.user}\0${account.name}`;
    let kept = this.#kept.get(holder);
    if (!kept || Date.now() - kept.at > KEPT_MS) {
      kept = this.#keep(holder, (await this.#host.vault.get<Account>(account.user, account.name))?.grant);
    }
    let { grant } = kept;
    if (grant && !isFresh(grant)) grant = this.#keep(holder, await this.#renew(server, account, grant)).grant;
    for (let renewals = 0; ; renewals++) {
      try {
        return await work(grant && { value: grant.access, holder });
      } catch (error) {
        const challenge = challengeIn(error);
        const helps = challenge && (challenge.status === 401 || challenge.header.includes("insufficient_scope"));
        if (!helps || renewals === MOST_RENEWALS) throw error;
        this.#kept.delete(holder);
        grant = this.#keep(holder, await this.#renew(server, account, grant, challenge)).grant;
        if (!grant) throw error;
      }
    }
  }

  #accountOf(server: Protected, { user, contextId }: Caller): AccountName {
    const { url, options } = server;
    const { grant, clientId, issuer, scopes } = options;
    const own = grant === "client_credentials";
    // Strangers who cannot be told apart must not get each other's tokens.
    const guest = !own && !user && this.#host.anonymous ? (contextId ?? "nobody") : undefined;
    let name = guest === undefined ? names.get(server) : undefined;
    name ??= `account:${digest(JSON.stringify([shownUrl(url), grant, clientId, issuer, scopes, guest]))}`;
    if (guest === undefined) names.set(server, name);
    return { user: own ? "" : (user?.id ?? ""), name };
  }

  #keep(holder: string, grant: Grant | undefined) {
    if (this.#kept.size >= MOST_KEPT) this.#kept.clear();
    const kept = { grant, at: Date.now() };
    this.#kept.set(holder, kept);
    return kept;
  }

  async #renew(
    server: Protected,
    account: AccountName,
    used: Grant | undefined,
    challenge?: Challenge,
  ): Promise<Grant | undefined> {
    const { renew } = await import("./renew.ts");
    const near = [server.home ?? server.url, ...(server.options.issuer ? [new URL(server.options.issuer)] : [])].map(
      (url) => url.hostname,
    );
    try {
      const guard = await AddressGuard.near(near, this.#host.allowPrivate);
      return await renew({ host: this.#host, server, account, near, guard }, used, challenge);
    } catch (cause) {
      if (cause instanceof SignInError) throw cause;
      const why = causesOf(cause).length > 1 ? networkReason(cause) : messageOf(cause);
      throw new HawserError(
        "unavailable",
        `${server.label} needs a token, and none could be had: ${why.slice(0, 500)}`,
      );
    }
  }
}
