// A sandbox that stands in for a payment provider. No money moves: a charge is a file in SANDBOX's "charges".
import { generateKeyPairSync, hash, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  type Allowance,
  type Charge,
  MandateError,
  type PaymentProvider,
  verifyMandates,
  type Wallet,
} from "hawser/commerce";

const FOLDER = process.env.SANDBOX ?? join(import.meta.dirname, ".hawser/sandbox");
const NAME = "com.example.sandbox";

/** Gives what the file holds. Only the first call for a name writes it, and whole. */
function once(kind: string, name: string, text: string): string {
  const [path, draft] = [join(FOLDER, kind, name), join(FOLDER, "drafts", randomUUID())];
  for (const folder of [kind, "drafts"]) mkdirSync(join(FOLDER, folder), { recursive: true });
  if (!existsSync(path)) {
    writeFileSync(draft, text, { mode: 0o600 });
    linkSync(draft, path);
  }
  return readFileSync(path, "utf8");
}

/** A private P-256 key that stays the same from run to run. */
export function keyOf(owner: string): string {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return once("keys", owner, String(privateKey.export({ type: "pkcs8", format: "pem" })));
}

export const wallet: Wallet = {
  handler: NAME,
  token(allowance) {
    const token = `sandbox_${randomUUID()}`;
    once("tokens", hash("sha256", token), JSON.stringify(allowance));
    return token;
  },
};

/** Whether a wallet's token, or the mandates of the one shopper that is trusted, allow the charge. */
async function allows({ amount, currency, checkoutId, token, mandates }: Charge): Promise<boolean> {
  const fits = (most: Pick<Allowance, "amount" | "currency" | "checkoutId">) =>
    most.checkoutId === checkoutId && most.currency === currency && amount <= most.amount;
  if (mandates) {
    const trusted = { keys: [keyOf("shopper")], merchant: { id: "kitchen", keys: [keyOf("merchant")] } };
    return verifyMandates(mandates, trusted).then(fits, (error) =>
      error instanceof MandateError ? false : Promise.reject(error),
    );
  }
  const path = join(FOLDER, "tokens", hash("sha256", token));
  if (!existsSync(path)) return false;
  const allowance = JSON.parse(readFileSync(path, "utf8")) as Allowance;
  return fits(allowance) && Date.now() <= Date.parse(allowance.expiresAt);
}

export const provider: PaymentProvider = {
  name: NAME,
  spec: "https://example.com/sandbox",
  async charge(charge) {
    const { amount, currency, checkoutId, idempotencyKey: id } = charge;
    // A charge that was made stays made, though its token may have expired since.
    if (!existsSync(join(FOLDER, "charges", id)) && !(await allows(charge)))
      return { declined: "The token does not allow this charge" };
    once("charges", id, JSON.stringify({ amount, currency, checkoutId }));
    return { id };
  },
};
