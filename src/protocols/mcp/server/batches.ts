import { INVALID_REQUEST, RpcError } from "../../json-rpc.ts";
import type { Client } from "./client.ts";

const MAX_BATCH = 100;

/** Only revision 2025-03-26 has batches. Gives the responses as one, or nothing if there are none. */
export async function respondToBatch(
  messages: unknown[],
  session: Client | undefined,
  respond: (message: unknown) => Promise<string | undefined>,
): Promise<string | undefined> {
  if (session?.revision !== "2025-03-26" || messages.length === 0 || messages.length > MAX_BATCH) {
    const why = `it must be one object, or in a 2025-03-26 session a list of 1 to ${MAX_BATCH}`;
    throw new RpcError(INVALID_REQUEST, `Invalid JSON-RPC message: ${why}`, { status: 400 });
  }
  const responses = (await Promise.all(messages.map(respond))).filter((json) => json !== undefined);
  return responses.length > 0 ? `[${responses.join(",")}]` : undefined;
}
