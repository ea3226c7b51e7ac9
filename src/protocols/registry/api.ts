import { z } from "zod";
import { HawserError, messageOf } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { parsed } from "../../core/schema.ts";
import { AddressGuard } from "../../http/address-guard.ts";
import { fetchJson } from "../../http/fetch-json.ts";
import { httpUrl, shownUrl } from "../../http/urls.ts";

const PAGE = 100;
const OFFICIAL = "io.modelcontextprotocol.registry/official";

const text = z.string().optional();
const list = <T>(entry: z.ZodType<T>) =>
  z
    .array(entry)
    .nullish()
    .transform((entries) => entries ?? []);
const plain = z.object({
  description: text,
  isRequired: z.boolean().optional(),
  isSecret: z.boolean().optional(),
  value: text,
  default: text,
  choices: z.array(z.string()).nullish(),
});
const variables = z.record(z.string(), plain).optional();
const input = plain.extend({ type: text, name: text, valueHint: text, variables });
export type Input = z.infer<typeof input>;

const detail = z.object({
  name: z.string(),
  description: z.string().default(""),
  version: z.string(),
  packages: list(
    z.object({
      registryType: z.string(),
      registryBaseUrl: text,
      identifier: z.string(),
      version: text,
      transport: z.object({ type: z.string() }),
      runtimeArguments: list(input),
      packageArguments: list(input),
      environmentVariables: list(input),
    }),
  ),
  remotes: list(z.object({ type: z.string(), url: z.string(), headers: list(input), variables })),
});
export type Detail = z.infer<typeof detail>;

const status = z.object({ [OFFICIAL]: z.object({ status: text, statusMessage: text }).optional() }).optional();
const page = z.object({
  servers: list(z.object({ server: detail.pick({ name: true, description: true, version: true }), _meta: status })),
  metadata: z.object({ nextCursor: z.string().nullish() }).optional(),
});

async function get(registry: string, path: string): Promise<unknown> {
  const url = new URL(httpUrl(registry, "The registry").href.replace(/\/$/, "") + path);
  const reply = await fetchJson(url, { guard: new AddressGuard(true), timeout: 30_000 }).catch((cause) => {
    throw new HawserError("unavailable", `The registry ${messageOf(cause)}`, { cause });
  });
  const { status, json } = reply;
  if (status === 200) return json;
  if (status === 404) throw new HawserError("not-found", `The registry has nothing at ${shownUrl(url)}`);
  const reason = isObject(json) ? (json.detail ?? json.error) : undefined;
  const because = typeof reason === "string" ? `: ${reason.slice(0, 300)}` : "";
  const code = status === 400 || status === 422 ? "invalid" : "unavailable";
  throw new HawserError(code, `The registry answered HTTP ${status} at ${shownUrl(url)}${because}`);
}

/** The latest version of each. */
export async function search(registry: string, words: string, limit: number) {
  const found: { name: string; description: string; version: string; status?: string }[] = [];
  const cursors = new Set<string>();
  for (let cursor = ""; !cursors.has(cursor) && found.length < limit;) {
    cursors.add(cursor);
    const query = new URLSearchParams({
      search: words,
      version: "latest",
      limit: `${Math.min(limit, PAGE)}`,
      ...(cursor && { cursor }),
    });
    const { servers, metadata } = parsed(page, await get(registry, `/v0.1/servers?${query}`), "The registry's reply");
    found.push(...servers.map(({ server, _meta }) => ({ ...server, status: _meta?.[OFFICIAL]?.status })));
    cursor = metadata?.nextCursor ?? "";
  }
  return found.slice(0, limit);
}

export async function serverAt(registry: string, name: string, version = "latest") {
  const path = `/v0.1/servers/${encodeURIComponent(name)}/versions/${encodeURIComponent(version)}`;
  // One that was deleted would otherwise look like one that never was, and why it went is worth knowing.
  const json = await get(registry, `${path}?include_deleted=true`);
  const { server, _meta } = parsed(z.object({ server: detail, _meta: status }), json, "The registry's reply");
  return { server, ..._meta?.[OFFICIAL] };
}
