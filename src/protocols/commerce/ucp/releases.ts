export const SERVICE = "dev.ucp.shopping";
export const CHECKOUT = `${SERVICE}.checkout`;

/** Where the releases of UCP differ, for a checkout. */
export interface Release {
  version: string;
  /** The field of a profile that has its signing keys. */
  keys: "keys" | "signing_keys";
  checkoutPage: string;
  mandates: { name: string; page: string; schema: string };
}

/** Newest first. */
export const RELEASES: readonly [Release, ...Release[]] = [
  {
    version: "2026-08-25",
    keys: "keys",
    checkoutPage: "shopping/checkout",
    mandates: {
      name: "dev.ucp.common.payment.ap2_mandate",
      page: "payment/extensions/ap2-mandates",
      schema: "common/payment_ap2_mandate",
    },
  },
  {
    version: "2026-04-08",
    keys: "signing_keys",
    checkoutPage: "checkout",
    mandates: { name: `${SERVICE}.ap2_mandate`, page: "ap2-mandates", schema: "shopping/ap2_mandate" },
  },
];

export const VERSIONS = RELEASES.map(({ version }) => version).join(" or ");

export function siteOf({ version }: Release): string {
  return `https://ucp.dev/${version}`;
}

/** A profile describes one release. Those of older ones are beneath the address of the newest. */
export function addressFor(release: Release, newest: string): string {
  return release === RELEASES[0] ? newest : `${newest}/${release.version}`;
}
