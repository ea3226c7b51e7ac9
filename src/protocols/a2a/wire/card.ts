import { readFile } from "node:fs/promises";
import { z } from "zod";
import { HawserError, messageOf } from "../../../core/errors.ts";
import { ensure } from "../../../core/options.ts";
import { describeIssues } from "../../../core/schema.ts";
import { tidy } from "./loose.ts";
import { fromOlderCard } from "./older-card.ts";
import { metadata } from "./schemas.ts";

const text = z.string().optional();
const texts = z.array(z.string()).optional();
const flag = z.boolean().optional();
const requirements = z.array(z.object({ schemes: z.record(z.string(), z.object({ list: texts })).optional() }));

const skill = z.object({
  id: text,
  name: text,
  description: text,
  tags: texts,
  examples: texts,
  inputModes: texts,
  outputModes: texts,
  securityRequirements: requirements.optional(),
});
const extension = z.object({ uri: z.string(), description: text, required: flag, params: metadata });
const agentInterface = z.object({ url: text, protocolBinding: text, protocolVersion: text, tenant: text });

/** A card in the form of 1.0, or a part of one. Those who read it say what they cannot do without. */
const card = z
  .object({
    name: z.string(),
    description: z.string(),
    version: z.string(),
    supportedInterfaces: z.array(agentInterface),
    provider: z.object({ organization: text, url: text }),
    documentationUrl: z.string(),
    iconUrl: z.string(),
    capabilities: z.object({
      streaming: flag,
      pushNotifications: flag,
      extendedAgentCard: flag,
      extensions: z.array(extension).optional(),
    }),
    securitySchemes: z.record(z.string(), z.record(z.string(), z.record(z.string(), z.unknown()))),
    securityRequirements: requirements,
    defaultInputModes: z.array(z.string()),
    defaultOutputModes: z.array(z.string()),
    skills: z.array(skill),
    signatures: z.array(z.object({ protected: z.string(), signature: z.string(), header: metadata })),
  })
  .partial();

export type Card = z.infer<typeof card>;
export type Interface = z.infer<typeof agentInterface>;

export const CARD_FIELDS = Object.keys(card.shape);

export async function readCardFile(file: string | URL, what: string): Promise<unknown> {
  try {
    // The decoder drops a byte order mark.
    return JSON.parse(new TextDecoder().decode(await readFile(file)));
  } catch (cause) {
    throw new HawserError("invalid", `${what} cannot be read from ${file}: ${messageOf(cause)}`, { cause });
  }
}

/** Reads a card in either version's form. */
export function parseCard(json: unknown, what: string): Card {
  const { data, error } = card.safeParse(tidy(fromOlderCard(tidy(json))));
  ensure(data, `${what} is not a valid agent card: ${describeIssues(error?.issues ?? [])}`);
  return data;
}
