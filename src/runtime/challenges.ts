import { issuerOf } from "../auth/authenticate.ts";
import type { Card } from "../protocols/a2a/wire/card.ts";
import type { App } from "./app.ts";

// What callers are told of an app's `auth`, in each protocol's form.

export const RESOURCE_PATH = "/.well-known/oauth-protected-resource";

/** What a client should ask for when its user signs in. */
function wantedScopes({ auth }: App): string[] {
  const { scopes = [], optionalScopes = [] } = issuerOf(auth) ?? {};
  return [...scopes, ...optionalScopes];
}

/** RFC 9728, for the endpoint at `url`. */
export function resourceMetadata(app: App, url: string): object | undefined {
  const auth = issuerOf(app.auth);
  if (!auth) return undefined;
  // Clients ask for a token for the resource that is named here, so it must be one that the server takes.
  const covering = [auth.audience].flat().find((one) => `${url}/`.startsWith(one.replace(/\/?$/, "/")));
  const scopes = wantedScopes(app);
  return {
    resource: covering ?? url,
    resource_name: app.name,
    authorization_servers: [auth.issuer],
    bearer_methods_supported: ["header"],
    scopes_supported: scopes.length > 0 ? scopes : undefined,
  };
}

/** A `WWW-Authenticate` header. `metadataUrl` is that of the endpoint's `resourceMetadata`. */
export function challenge(app: App, metadataUrl: () => string, error?: string, scopes: readonly string[] = []): string {
  const auth = issuerOf(app.auth);
  const scope = [...new Set([...wantedScopes(app), ...scopes])].join(" ");
  const fields = Object.entries({ error, scope, resource_metadata: auth && metadataUrl() }).filter(
    ([, value]) => value,
  );
  return `Bearer ${fields.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(", ")}`.trim();
}

export function cardSecurity(app: App): Card | undefined {
  const { auth } = app;
  if (auth === undefined || auth === "none") return undefined;
  const issuer = issuerOf(auth)?.issuer;
  const openIdConnectUrl = `${issuer?.replace(/\/$/, "")}/.well-known/openid-configuration`;
  const [name, scheme] = issuer
    ? ["oidc", { openIdConnectSecurityScheme: { openIdConnectUrl } }]
    : ["bearer", { httpAuthSecurityScheme: { scheme: "Bearer" } }];
  return {
    securitySchemes: { [name]: scheme as never },
    securityRequirements: [{ schemes: { [name]: { list: wantedScopes(app) } } }],
  };
}
