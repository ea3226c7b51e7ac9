import { resolve } from "node:path";
import { checkOptions } from "../../../core/options.ts";
import type { User } from "../../../core/task.ts";
import type { Agent, CardInput } from "../../../engine/definitions.ts";
import { EXTENSION_URI } from "../extension.ts";
import { CARD_FIELDS, type Card, type Interface, parseCard, readCardFile } from "../wire/card.ts";
import { tidy } from "../wire/loose.ts";
import { OLDER_CARD_FIELDS } from "../wire/older-card.ts";

export interface Addresses {
  /** The JSON-RPC endpoint, with REST beneath it. */
  url: string;
  /** One gRPC port serves every agent. All but the first are told apart by `tenant`, which 0.3 does not have. */
  grpc?: { address: string; tenant?: string };
}

export interface CardOptions {
  version: string;
  /** The fields that say how callers are known. */
  security: Card | undefined;
  sign?(card: Card): Promise<Card>;
}

const MODES = ["text/plain", "application/json", "*/*"];
const EXTENSION = { uri: EXTENSION_URI, description: "Deduplicates messages by id, and asks questions as data" };

/** An agent's cards. They say nothing of its tools or its instruction. */
export interface Cards {
  /** The public card, less its addresses. */
  readonly declared: Card;
  public(addresses: Addresses): Promise<Card>;
  extended?(addresses: Addresses, user: User | undefined): Promise<Card>;
}

export async function cardsOf(agent: Agent, { version, security, sign }: CardOptions): Promise<Cards> {
  const { name, extendedCard } = agent;
  const description = agent.description || `The ${name} agent`;
  const built: Card = {
    name,
    description,
    version,
    capabilities: { streaming: true, pushNotifications: true },
    ...security,
    defaultInputModes: MODES,
    defaultOutputModes: MODES,
    skills: [{ id: name, name, description, tags: [name] }],
  };
  const read = (input: CardInput, option: string) =>
    readFields(input, `The "${option}" of agent "${name}"`, agent.home);
  const extend = (card: Card, fields: Card) => merged(card, fields, agent);
  const declared = extend(built, await read(agent.card ?? {}, "card"));
  const finished = async (card: Card, addresses: Addresses) => {
    const whole = { ...card, supportedInterfaces: interfacesAt(addresses) };
    return sign ? sign(whole) : whole;
  };
  const cards: Cards = { declared, public: (addresses) => finished(declared, addresses) };
  if (extendedCard === undefined) return cards;

  const fixed = typeof extendedCard === "function" ? undefined : await read(extendedCard, "extendedCard");
  return {
    ...cards,
    async extended(addresses, user) {
      const fieldsFor = extendedCard as (user: User | undefined) => object | Promise<object>;
      return finished(extend(declared, fixed ?? (await read(await fieldsFor(user), "extendedCard"))), addresses);
    },
  };
}

async function readFields(input: CardInput, what: string, folder = "."): Promise<Card> {
  const file = typeof input === "string" ? resolve(folder, input) : input instanceof URL ? input : undefined;
  const json = file ? await readCardFile(file, what) : input;
  checkOptions(what, tidy(json), [...CARD_FIELDS, ...OLDER_CARD_FIELDS, "$schema"]);
  return parseCard(json, what);
}

/** Addresses and signatures are always the server's own, as others would not be true of it. */
function merged(card: Card, { signatures: _, ...fields }: Card, agent: Agent): Card {
  const extendedAgentCard = agent.extendedCard !== undefined;
  const capabilities = { ...card.capabilities, ...fields.capabilities, extendedAgentCard };
  const others = capabilities.extensions?.filter(({ uri }) => uri !== EXTENSION_URI) ?? [];
  const skills = (fields.skills ?? card.skills)?.map((skill) => {
    const { name = skill.id, id = name, description = name, tags = [id ?? ""] } = skill;
    return { ...skill, id, name, description, tags };
  });
  const extensions = agent.deduplicate === false ? others : [...others, EXTENSION];
  return { ...card, ...fields, skills, capabilities: { ...capabilities, extensions } };
}

function interfacesAt({ url, grpc }: Addresses): Interface[] {
  return ["1.0", "0.3"].flatMap((protocolVersion) => [
    { url, protocolBinding: "JSONRPC", protocolVersion },
    { url, protocolBinding: "HTTP+JSON", protocolVersion },
    ...(grpc && !(grpc.tenant && protocolVersion === "0.3")
      ? [{ url: grpc.address, protocolBinding: "GRPC", protocolVersion, tenant: grpc.tenant }]
      : []),
  ]);
}
