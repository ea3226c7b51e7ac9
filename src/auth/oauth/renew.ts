import { randomBytes } from "node:crypto";
import { type FetchLike, registerClient, startAuthorization } from "@modelcontextprotocol/client";
import { digest } from "../../core/ids.ts";
import { ensure } from "../../core/options.ts";
import { type Challenge, type Protected, SignInError } from "../../engine/outside.ts";
import type { AddressGuard } from "../../http/address-guard.ts";
import { isLoopback } from "../../http/hosts.ts";
import { type Account, type AccountName, type Flow, type Grant, isFresh, joinScopes, toGrant } from "./accounts.ts";
import type { OAuthHost } from "./host.ts";
import {
  type Client,
  discover,
  type Issuer,
  isFinalRefusal,
  readChallenge,
  requestToken,
  withFetch,
} from "./issuer.ts";

const MOST_WAITING = 100;
const ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token";
const AUTH_METHODS = ["client_secret_basic", "client_secret_post", "none"];

interface Renewal {
  host: OAuthHost;
  server: Protected;
  account: AccountName;
  near: string[];
  guard: AddressGuard;
}

/** Gives a better token than `used`, or nothing if the server does not use OAuth. Of callers who race, one does the work. */
export function renew(renewal: Renewal, used: Grant | undefined, challenge?: Challenge): Promise<Grant | undefined> {
  const { host, server, account, guard } = renewal;
  const asked = challenge ? readChallenge(challenge) : {};
  const widening = challenge?.status === 403;
  return host.vault.alone<Account, Grant | undefined>(account.user, account.name, (stored = {}, save) =>
    withFetch(guard, async (fetchFn) => {
      const { grant: old, flow } = stored;
      if (isFresh(old) && old.access !== used?.access) return old;
      const keep = (grant: Grant | undefined) => {
        save(grant || flow ? { grant, flow } : undefined);
        return grant;
      };
      // A server that refuses a token may have moved to another issuer.
      const issuer =
        challenge || !old ? await discover(server, asked.resourceMetadataUrl, fetchFn) : { ...old, scopes: undefined };
      if (!issuer) return undefined;
      const same = old?.metadata.issuer === issuer.metadata.issuer;
      if (same && old.refresh && !widening) {
        const params = { grant_type: "refresh_token", refresh_token: old.refresh };
        const tokens = await requestToken(old, old.client, params, fetchFn).catch(async (error) => {
          if (!isFinalRefusal(error)) throw error;
          if (error.code === "invalid_client") await forgetClient(host, old);
          keep(undefined);
        });
        if (tokens) return keep(toGrant(tokens, old));
      }
      const { scopes, grant = "authorization_code" } = server.options;
      const wanted = scopes?.join(" ") ?? asked.scope ?? issuer.scopes?.join(" ");
      const scope = joinScopes(same ? old.scope : undefined, wanted, widening ? asked.scope : undefined);
      const found = { metadata: issuer.metadata, resource: issuer.resource };
      if (grant === "authorization_code") throw signInNeeded(renewal, found, scope);
      const client = await givenClient(renewal, found);
      const params = grant === "token_exchange" ? exchangeParams(renewal) : { grant_type: grant };
      return keep(
        toGrant(await requestToken(found, client, { ...params, scope }, fetchFn), { ...found, client, scope }),
      );
    }),
  );
}

function exchangeParams({ host, server, account }: Renewal): Record<string, string> {
  const token = host.tokenOf(account.user);
  if (token)
    return {
      grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
      subject_token: token,
      subject_token_type: ACCESS_TOKEN,
    };
  // The answer comes with a token.
  const message = `${server.label} needs to know that you are still signed in. Go on?`;
  throw new SignInError({ key: account.name, message, begin: async () => undefined, isOpen: async () => false });
}

function signInNeeded(renewal: Renewal, issuer: Issuer, scope: string | undefined): SignInError {
  const { host, server, account, guard } = renewal;
  const { user, name } = account;
  return new SignInError({
    key: name,
    message: `${server.label} needs you to sign in at ${new URL(issuer.metadata.authorization_endpoint).host}.`,
    // Calls that need the same sign-in share one link.
    begin: (taskId) =>
      host.vault.alone<Account, string>(user, name, async ({ grant, flow: old } = {}, save) => {
        const redirectUrl = await host.redirectUrl();
        const usable =
          old && !old.failure && old.redirectUrl === redirectUrl && old.metadata.issuer === issuer.metadata.issuer;
        const reused = usable && joinScopes(old.scope, scope) === old.scope;
        const wanted = joinScopes(usable ? old.scope : undefined, scope);
        const flow = reused
          ? old
          : await withFetch(guard, (fetchFn) => newFlow(renewal, { ...issuer, redirectUrl, scope: wanted }, fetchFn));
        if (old && !reused) await host.vault.set("", stateName(old.state), undefined);
        save({ grant, flow: { ...flow, tasks: [...new Set([...flow.tasks, taskId])].slice(-MOST_WAITING) } });
        return flow.url;
      }),
    async isOpen(url) {
      const { flow } = (await host.vault.get<Account>(user, name)) ?? {};
      if (flow?.url === url && flow.failure) throw new Error(`The sign-in for ${server.label} failed: ${flow.failure}`);
      return flow?.url === url && flow.redirectUrl === (await host.redirectUrl());
    },
  });
}

/** Under this name, the state of a sign-in leads to its account. */
export function stateName(state: string): string {
  return `state:${digest(state)}`;
}

type Wanted = Issuer & Pick<Flow, "redirectUrl" | "scope">;

async function newFlow(renewal: Renewal, wanted: Wanted, fetchFn: FetchLike): Promise<Flow> {
  const { metadata, resource, redirectUrl } = wanted;
  const page = new URL(metadata.authorization_endpoint);
  ensure(
    page.protocol === "https:" || (page.protocol === "http:" && isLoopback(page.hostname)),
    `The sign-in page of ${renewal.server.label} is not https`,
  );
  // MCP forbids going on without PKCE. Some issuers have it and do not say so, which is for the operator to vouch for.
  ensure(
    metadata.code_challenge_methods_supported || renewal.server.options.issuer,
    `The issuer of ${renewal.server.label} does not say that it has PKCE. If it does, set "oauth.issuer" to ${metadata.issuer}.`,
  );
  const offline = wanted.scope && metadata.scopes_supported?.includes("offline_access") ? "offline_access" : undefined;
  const scope = joinScopes(wanted.scope, offline);
  const client = await clientFor(renewal, { ...wanted, scope }, fetchFn);
  const state = randomBytes(24).toString("base64url");
  const request = { metadata, clientInformation: client, redirectUrl, scope, state, resource };
  const { authorizationUrl, codeVerifier: verifier } = await startAuthorization(metadata.issuer, request);
  await renewal.host.vault.set("", stateName(state), renewal.account);
  return { ...wanted, scope, client, state, verifier, url: authorizationUrl.href, near: renewal.near, tasks: [] };
}

/** A secret belongs to the first issuer that it is used with, so a server cannot have it sent to another. */
async function givenClient({ host, server }: Renewal, { metadata }: Issuer): Promise<Client> {
  const { clientId: client_id = "", clientSecret: client_secret, issuer } = server.options;
  if (client_secret && !issuer) {
    const name = `issuer:${digest(`${server.url.origin} ${client_id}`)}`;
    const first = (await host.vault.get<string>("", name)) ?? metadata.issuer;
    ensure(
      first === metadata.issuer,
      `it now names the issuer ${metadata.issuer}, and not ${first}. If that is right, set "oauth.issuer".`,
    );
    await host.vault.set("", name, first);
  }
  return { client_id, client_secret };
}

type Registered = { client: Client & { client_secret_expires_at?: number }; redirectUrl: string; scope?: string };

function clientName({ metadata }: Issuer): string {
  return `client:${digest(metadata.issuer)}`;
}

export function forgetClient(host: OAuthHost, issuer: Issuer): Promise<void> {
  return host.vault.set("", clientName(issuer), undefined);
}

async function clientFor(renewal: Renewal, wanted: Wanted, fetchFn: FetchLike): Promise<Client> {
  const { host, server } = renewal;
  const { metadata, redirectUrl } = wanted;
  const { clientId, clientMetadataUrl } = server.options;
  if (clientId) return givenClient(renewal, wanted);
  if (clientMetadataUrl && metadata.client_id_metadata_document_supported) return { client_id: clientMetadataUrl };
  ensure(
    metadata.registration_endpoint,
    `${server.label} does not let clients register. Give it "oauth.clientId", for the redirect URL ${redirectUrl}.`,
  );
  return host.vault.alone<Registered, Client>("", clientName(wanted), async (old, save) => {
    const alive = Date.now() < (old?.client.client_secret_expires_at || Infinity) * 1000;
    // Some issuers refuse a scope that the client did not register, and others one that is not in their own list.
    const known = wanted.scope?.split(" ").filter((one) => metadata.scopes_supported?.includes(one) ?? true) ?? [];
    const scope = joinScopes(old?.scope, ...known);
    if (old?.redirectUrl === redirectUrl && old.scope === scope && alive) return old.client;
    const clientMetadata = {
      client_name: host.name,
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: AUTH_METHODS.find((one) =>
        metadata.token_endpoint_auth_methods_supported?.includes(one),
      ),
      application_type: isLoopback(new URL(redirectUrl).hostname) ? "native" : "web",
    };
    const client = await registerClient(metadata.issuer, { metadata, clientMetadata, scope, fetchFn });
    save({ client, redirectUrl, scope });
    return client;
  });
}
