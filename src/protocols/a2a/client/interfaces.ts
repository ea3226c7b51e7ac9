import { ensure } from "../../../core/options.ts";
import { isLoopback } from "../../../http/hosts.ts";
import { httpUrl, shownUrl } from "../../../http/urls.ts";
import type { Card } from "../wire/card.ts";
import { BINDINGS, type Binding, type Version, versionOf } from "../wire/dialect.ts";
import type { Settings } from "./options.ts";

const LATER = /^1\.[1-9]/;

export interface Choice {
  url: URL;
  binding: Binding;
  version: Version;
  tenant?: string;
}

/** The interface to use, and what to try if the agent turns out not to speak its version. */
export function choose(card: Card, settings: Settings, hasSecrets: boolean): [Choice, Choice?] {
  const { source, label } = settings;
  const what = `${label}: the card`;
  const home = source instanceof URL ? source : undefined;
  const listed = (card.supportedInterfaces ?? []).filter(({ url }) => url);
  const current = listed.filter(({ protocolVersion }) => !LATER.test(protocolVersion ?? ""));
  // A later 1.x only adds to 1.0, and an agent that no longer takes 1.0 must say so.
  const spoken = (current[0] ? current : listed).flatMap(({ url = "", protocolBinding, protocolVersion, tenant }) => {
    const binding = BINDINGS.find((one) => one === (protocolBinding || "JSONRPC").toUpperCase());
    // Cards from before 0.3 are of servers that speak much the same.
    const version = versionOf((protocolVersion || "1.0").replace(/^0\.[12]\b/, "0.3").replace(/^1(\.\d+|$)/, "1.0"));
    const wanted = (settings.binding ?? binding) === binding && (settings.version ?? version) === version;
    return binding && version && wanted ? { url, binding, version, tenant: tenant || undefined } : [];
  });
  const offers = listed.map((one) => `${one.protocolBinding} ${one.protocolVersion}`).slice(0, 10);
  const wanted = `${settings.binding ?? BINDINGS.join(" or ")} in A2A ${settings.version ?? "1.0 or 0.3"}`;
  ensure(spoken[0], `${what} does not offer ${wanted}. It offers: ${offers.join(", ")}`);

  const reachable = spoken.flatMap((one) => {
    const url = addressOf(one.url, one.binding, home);
    return url ? { ...one, url } : [];
  });
  if (!reachable[0]) httpUrl(spoken[0].url, `${what}'s URL`);
  const usable = home && hasSecrets ? reachable.filter((one) => isAt(home, one)) : reachable;
  // In 0.3 only JSON-RPC carries every part whole.
  const best = usable.find(({ version }) => version === "1.0") ?? usable.find(({ binding }) => binding === "JSONRPC");
  const first = best ?? usable[0];
  ensure(
    first,
    `${what} points to ${reachable[0] && shownUrl(reachable[0].url)}, and "headers" are only for ${home?.origin}`,
  );
  if (first.version === "0.3" || settings.version || !current[0]) return [first];
  const older = usable.find(({ version, binding }) => version === "0.3" && binding === first.binding);
  return [first, older ?? { ...first, version: "0.3" }];
}

function addressOf(given: string, binding: Binding, home: URL | undefined): URL | undefined {
  // A gRPC address has no scheme. It is taken to be as safe as the way to its card, or else to need TLS beyond loopback.
  const bare = binding === "GRPC" && !given.includes("://");
  const plain = bare && (home ? home.protocol === "http:" : isLoopback(given.replace(/:\d+$/, "")));
  const text = bare ? `${plain ? "http" : "https"}://${given}` : given.replace(/^grpc(s?):/, "http$1:");
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  // Many servers advertise the address that they listen on.
  if (home && ["0.0.0.0", "[::]"].includes(url.hostname)) url.hostname = home.hostname;
  return url;
}

/** gRPC has a port of its own. */
function isAt(home: URL, { url, binding }: Choice): boolean {
  return (
    url.protocol === home.protocol && (binding === "GRPC" ? url.hostname === home.hostname : url.host === home.host)
  );
}
