import type { ServerResponse } from "node:http";
import { type OAuthTokens, validateAuthorizationResponseIssuer } from "@modelcontextprotocol/client";
import { decodeJwt } from "jose";
import { messageOf } from "../../core/errors.ts";
import { AddressGuard } from "../../http/address-guard.ts";
import { type Account, type AccountName, type Flow, toGrant } from "./accounts.ts";
import type { OAuthHost } from "./host.ts";
import { isFinalRefusal, requestToken, withFetch } from "./issuer.ts";
import { forgetClient, stateName } from "./renew.ts";

type Page = [status: number, text: string];

const UNKNOWN: Page = [
  400,
  "This sign-in is not known, or has been used. Go back, and answer the question to get a new link.",
];
const OTHER_USER: Page = [403, "This sign-in was asked of another user."];

/** Where a browser comes back from signing in. `visitor` is whom the app's own `auth` takes it for, if anyone. */
export async function takeCallback(
  host: OAuthHost,
  query: URLSearchParams,
  visitor: string | undefined,
  response: ServerResponse,
): Promise<void> {
  const [status, text] = await complete(host, query, visitor);
  const headers = {
    "content-type": "text/plain; charset=utf-8",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
  };
  response.writeHead(status, headers).end(`${text}\n`);
}

async function complete(host: OAuthHost, query: URLSearchParams, visitor: string | undefined): Promise<Page> {
  const state = query.get("state") ?? "";
  const account = await host.vault.get<AccountName>("", stateName(state));
  if (!account) return UNKNOWN;
  if (visitor !== undefined && visitor !== account.user) return OTHER_USER;
  let ended: Flow | undefined;
  let declined = false;
  const page = await host.vault.alone<Account, Page>(account.user, account.name, async ({ grant, flow } = {}, save) => {
    if (flow?.state !== state || flow.failure) return UNKNOWN;
    try {
      checkIssuer(flow, query);
      declined = query.get("error") === "access_denied";
      const tokens = await redeem(host, flow, query);
      // The link stays good for the user who was asked.
      if (flow.metadata.issuer === host.ownIssuer && (subjectOf(tokens) ?? account.user) !== account.user)
        return OTHER_USER;
      save({ grant: toGrant(tokens, flow) });
      ended = flow;
      return [200, "You are signed in, and can close this page."];
    } catch (error) {
      if (isFinalRefusal(error) && error.code === "invalid_client") await forgetClient(host, flow);
      const failure = messageOf(error).slice(0, 300);
      save({ grant, flow: { ...flow, failure } });
      ended = flow;
      return [400, `The sign-in failed: ${failure}`];
    }
  });
  if (!ended) return page;
  await host.vault.set("", stateName(state), undefined);
  const { tasks, url } = ended;
  await Promise.allSettled(tasks.map((id) => host.answer(id, url, !declined)));
  return page;
}

/** RFC 9207. Not even an error is to be believed of a reply that fails this. */
function checkIssuer({ metadata }: Flow, query: URLSearchParams): void {
  validateAuthorizationResponseIssuer({
    iss: query.get("iss") ?? undefined,
    expectedIssuer: metadata.issuer,
    issParameterSupported: metadata.authorization_response_iss_parameter_supported === true,
  });
}

async function redeem(host: OAuthHost, flow: Flow, query: URLSearchParams): Promise<OAuthTokens> {
  const { client, verifier, redirectUrl } = flow;
  const code = query.get("code");
  if (!code) throw new Error(query.get("error_description") ?? query.get("error") ?? "there is no code");
  const params = { grant_type: "authorization_code", code, code_verifier: verifier, redirect_uri: redirectUrl };
  return withFetch(await AddressGuard.near(flow.near, host.allowPrivate), (fetchFn) =>
    requestToken(flow, client, params, fetchFn),
  );
}

/** The tokens came straight from their issuer, so their signatures need no check. An opaque one names nobody. */
function subjectOf({ id_token, access_token }: OAuthTokens): string | undefined {
  try {
    return decodeJwt(id_token ?? access_token).sub;
  } catch {
    return undefined;
  }
}
