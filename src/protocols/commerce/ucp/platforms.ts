import { describeIssues } from "../../../core/schema.ts";
import type { AddressGuard } from "../../../http/address-guard.ts";
import { HttpError } from "../../../http/exchange.ts";
import { fetchJson } from "../../../http/fetch-json.ts";
import { isLoopback } from "../../../http/hosts.ts";
import { webUrl } from "../checkout.ts";
import { type Profile, profile } from "./profiles.ts";
import { RELEASES, type Release, VERSIONS } from "./releases.ts";

// How a shop learns who is calling.

const FETCH_MS = 5000;

/** A request that fails before any checkout is looked at. */
export class UcpError extends HttpError {
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(status, message);
    this.code = code;
  }
}

/** The address in a `UCP-Agent` header. */
export function profileUrlIn(header: unknown): string | undefined {
  return /(?:^|[,;])\s*profile="([^"]*)"/.exec(typeof header === "string" ? header : "")?.[1];
}

export type Platform = Profile & { release: Release };

/** The caller chose the address, so it is told nothing of what is there. */
export async function fetchPlatform(given: string | undefined, guard: AddressGuard): Promise<Platform> {
  const url = webUrl.max(2000).safeParse(given).success ? new URL(given as string) : undefined;
  // Its keys are trusted, so nobody on the way may be able to change them.
  if (!url || !(url.protocol === "https:" || isLoopback(url.hostname))) {
    throw new UcpError(400, "invalid_profile_url", "The request needs the https URL of the platform's profile");
  }
  const refusal = guard.refusal(url.hostname);
  if (refusal) throw new UcpError(400, "invalid_profile_url", refusal.message);
  const reply = await fetchJson(url, { guard, timeout: FETCH_MS }).catch(() => undefined);
  if (reply?.status !== 200) throw new UcpError(424, "profile_unreachable", "The platform's profile cannot be fetched");
  const { data, error } = profile.safeParse(reply.json);
  if (!data) {
    const problem = describeIssues(error.issues.slice(0, 1));
    throw new UcpError(422, "profile_malformed", `The platform's profile is not valid: ${problem}`);
  }
  const release = RELEASES.find(({ version }) => version === data.ucp.version);
  if (!release) throw new UcpError(422, "version_unsupported", `This business supports UCP ${VERSIONS}`);
  return { ...data, release };
}
