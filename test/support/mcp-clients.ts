import {
  Client,
  type ElicitRequest,
  type ElicitResult,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { onTestFinished } from "vitest";

export type Era = "modern" | "legacy";
export type Person = (params: ElicitRequest["params"], signal: AbortSignal) => ElicitResult | Promise<ElicitResult>;

/** The official client, closed when the test ends. Without a person it cannot ask. */
export async function mcpClient(to: string | Transport, era: Era, person?: Person): Promise<Client> {
  const client = new Client(
    { name: "test", version: "1" },
    {
      capabilities: person ? { elicitation: { form: {} } } : {},
      versionNegotiation: era === "modern" ? { mode: "auto" } : undefined,
    },
  );
  if (person) client.setRequestHandler("elicitation/create", ({ params }, ctx) => person(params, ctx.mcpReq.signal));
  onTestFinished(() => client.close());
  await client.connect(typeof to === "string" ? new StreamableHTTPClientTransport(new URL(to)) : to);
  return client;
}

export function textIn({ content }: { content: { type: string; text?: string }[] }): string {
  return content.flatMap((block) => block.text ?? []).join("\n");
}
