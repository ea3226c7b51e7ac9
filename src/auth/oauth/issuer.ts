import * as sdk from "@modelcontextprotocol/client";
import { fetch } from "undici";
import { isObject, parseJson } from "../../core/json.ts";
import { ensure } from "../../core/options.ts";
import type { Challenge, Protected } from "../../engine/outside.ts";
import type { AddressGuard } from "../../http/address-guard.ts";
import { guardedDispatcher } from "../../http/outgoing.ts";
import { shownUrl } from "../../http/urls.ts";

const REQUEST_MS = 10_000;
const MOST_BYTES = 2 ** 20;

/** An authorization server, as found for one resource. It is stored, so it is part of the store's format. */
export interface Issuer {
  metadata: sdk.AuthorizationServerMetadata;
  resource?: string;
}

export type Client = sdk.OAuthClientInformationMixed;

export function readChallenge({ header }: Challenge) {
  return sdk.extractWWWAuthenticateParams(new Response(null, { headers: { "www-authenticate": header } }));
}

/** Every address here was named by the server, so each request passes the guard. */
export async function withFetch<T>(guard: AddressGuard, work: (fetchFn: sdk.FetchLike) => Promise<T>): Promise<T> {
  const dispatcher = guardedDispatcher(guard, { maxResponseSize: MOST_BYTES });
  const signal = AbortSignal.timeout(REQUEST_MS * 2);
  const fetchFn: sdk.FetchLike = async (url, { method, headers, body, redirect } = {}) => {
    const reply = await fetch(url, {
      method,
      headers: [...new Headers(headers)],
      body: body == null ? undefined : String(body),
      redirect,
      signal,
      dispatcher,
    });
    // The SDK reads an error only from Node's own `Response`, which the `undici` package's is not.
    return new Response((await reply.text()) || null, { status: reply.status, headers: [...reply.headers] });
  };
  try {
    return await work(fetchFn);
  } finally {
    void dispatcher.destroy();
  }
}

/** Gives nothing for a server that does not use OAuth. `scopes` are those that it lists. */
export async function discover(
  server: Protected,
  resourceMetadataUrl: URL | undefined,
  fetchFn: sdk.FetchLike,
): Promise<(Issuer & { scopes?: string[] }) | undefined> {
  const { url, options } = server;
  const own = await sdk.discoverOAuthProtectedResourceMetadata(url, { resourceMetadataUrl }, fetchFn).catch((error) => {
    if (resourceMetadataUrl || error instanceof TypeError) throw error;
  });
  // A server could otherwise get itself a token that is meant for another.
  const fits = !own || sdk.checkResourceAllowed({ requestedResource: url, configuredResource: own.resource });
  ensure(fits, `its metadata is for another resource, ${own?.resource}`);
  const named = options.issuer ?? own?.authorization_servers?.[0] ?? server.issuer;
  // With the slash, the SDK takes the server's own origin as its issuer's name in either spelling.
  const metadata = await sdk
    .discoverAuthorizationServerMetadata(named ?? `${url.origin}/`, { fetchFn })
    .catch((error) => {
      if (named) throw error;
    });
  ensure(metadata || !named, `its authorization server, ${named}, has no metadata`);
  // A token that is bound to no resource could be used at any that trusts its issuer.
  const resource = own?.resource ?? (server.issuer || options.issuer ? shownUrl(url) : undefined);
  return metadata ? { metadata, resource, scopes: own?.scopes_supported ?? server.scopes } : undefined;
}

/** One request to the token endpoint. */
export function requestToken(
  { metadata, resource }: Issuer,
  client: Client,
  params: Record<string, string | undefined>,
  fetchFn: sdk.FetchLike,
) {
  const given = Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1]));
  const { client_id, client_secret = "" } = client;
  // RFC 6749 has both form-encoded within the header, which the SDK does not do.
  const encoded = sdk.selectClientAuthMethod(client, metadata.token_endpoint_auth_methods_supported ?? []) ===
    "client_secret_basic" && {
    client_id: encodeURIComponent(client_id),
    client_secret: encodeURIComponent(client_secret),
  };
  const provider = {
    clientMetadata: {},
    clientInformation: () => ({ ...client, ...encoded, issuer: metadata.issuer }),
    prepareTokenRequest: () => new URLSearchParams(given),
  } as unknown as sdk.OAuthClientProvider;
  return sdk.fetchToken(provider, metadata.issuer, {
    metadata,
    resource,
    fetchFn: async (url, init) => tokenReply(await fetchFn(url, init)),
  });
}

/** The SDK goes by an error's body and not its status, and refuses or misreads a field that is `null`. */
async function tokenReply(response: Response): Promise<Response> {
  const { status, ok } = response;
  if (status >= 500 || status === 408 || status === 429) throw new Error(`its issuer answered HTTP ${status}`);
  if (!ok) return response;
  const json = parseJson(await response.text());
  // The text may hold a token, so it is not quoted.
  ensure(isObject(json), "its issuer's reply is not JSON");
  return Response.json(Object.fromEntries(Object.entries(json).filter(([, value]) => value !== null)));
}

/** Whether the issuer has said that the grant or the client is no good, which trying again would not change. */
export function isFinalRefusal(error: unknown): error is sdk.OAuthError {
  return (
    error instanceof sdk.OAuthError &&
    !["server_error", "temporarily_unavailable", "too_many_requests"].includes(error.code)
  );
}
