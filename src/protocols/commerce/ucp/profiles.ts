import { z } from "zod";
import type { KeyInput } from "../../../core/keys.ts";
import { requireGet, sendJson } from "../../../http/exchange.ts";
import type { Protocol, ProtocolRoute } from "../../protocol.ts";
import { publicJwk } from "../ap2/sd-jwt.ts";
import { allowCaching } from "../rest.ts";
import { addressFor, CHECKOUT, RELEASES, type Release, SERVICE, siteOf } from "./releases.ts";

const byName = <T>(entry: z.ZodType<T>) => z.record(z.string(), z.array(entry)).default({});
const keys = z.array(z.looseObject({})).max(20).default([]);

/** A platform's or a business's. */
export const profile = z.object({
  ucp: z.object({
    version: z.string(),
    services: byName(z.object({ version: z.string(), transport: z.string(), endpoint: z.string().optional() })),
    capabilities: byName(z.object({ version: z.string() })),
    payment_handlers: byName(z.object({ id: z.string(), config: z.looseObject({}).optional() })),
    supported_versions: z.record(z.string(), z.string()).optional(),
  }),
  keys,
  signing_keys: keys,
});
export type Profile = z.infer<typeof profile>;

export function offers({ ucp }: Pick<Profile, "ucp">, capability: string): boolean {
  return ucp.capabilities[capability]?.some(({ version }) => version === ucp.version) ?? false;
}

export function capabilities(release: Release, withMandates: boolean): object {
  const { version, checkoutPage, mandates } = release;
  const described = (page: string, schema: string) => ({
    version,
    spec: `${siteOf(release)}/specification/${page}`,
    schema: `${siteOf(release)}/schemas/${schema}.json`,
  });
  const config = { vp_formats_supported: { "dc+sd-jwt": {} } };
  return {
    [CHECKOUT]: [described(checkoutPage, "shopping/checkout")],
    ...(withMandates && {
      [mandates.name]: [{ ...described(mandates.page, mandates.schema), extends: CHECKOUT, config }],
    }),
  };
}

export interface Party {
  key: KeyInput | undefined;
  /** By transport. A platform has no endpoints. */
  endpoints?(base: string): Record<string, string>;
  handlers?(release: Release): object;
}

const SCHEMAS: Record<string, string> = { rest: "rest.openapi.json", mcp: "mcp.openrpc.json" };

/** Serves a profile for each release, with the newest at `path`. */
export function profileRoutes(path: string, { key, endpoints, handlers }: Party): Protocol["routes"] {
  async function profileOf(release: Release, base: string): Promise<object> {
    const [{ version }, site] = [release, siteOf(release)];
    const transports = Object.entries(endpoints?.(base) ?? { rest: undefined, mcp: undefined });
    const services = transports.map(([transport, endpoint]) => {
      const schema = SCHEMAS[transport] && `${site}/services/shopping/${SCHEMAS[transport]}`;
      return { version, spec: `${site}/specification/overview`, transport, endpoint, schema };
    });
    const older = RELEASES.slice(1).map((older) => [older.version, addressFor(older, base + path)]);
    return {
      ucp: {
        version,
        supported_versions: endpoints && release === RELEASES[0] ? Object.fromEntries(older) : undefined,
        services: { [SERVICE]: services },
        capabilities: capabilities(release, key !== undefined),
        payment_handlers: handlers?.(release) ?? {},
      },
      [release.keys]: key && [{ ...(await publicJwk(key)), alg: "ES256", use: "sig" }],
    };
  }
  const routeFor = (release: Release): ProtocolRoute => ({
    open: true,
    async serve({ request, response }, { baseOf }) {
      requireGet(request);
      allowCaching(response, 300);
      sendJson(response, 200, JSON.stringify(await profileOf(release, baseOf(request))));
    },
  });
  return Object.fromEntries(RELEASES.map((release) => [addressFor(release, path), routeFor(release)]));
}
