import { ensure } from "../core/options.ts";

export function httpUrl(value: string | URL, what: string): URL {
  const url = URL.canParse(String(value)) ? new URL(value) : undefined;
  ensure(url && /^https?:$/.test(url.protocol), `${what} must be an http or https URL, not "${value}"`);
  ensure(!url.username && !url.password, `${what} must not hold a user name or password. Use a header.`);
  return url;
}

/** A URL for errors, logs and the journal. Its query may hold a key. */
export function shownUrl(url: URL): string {
  return url.origin + url.pathname;
}
