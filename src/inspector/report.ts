import { messageOf } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { isObject, type Json, type JsonObject } from "../core/json.ts";
import { checkJson } from "../core/schema.ts";
import type { User } from "../core/task.ts";
import type { RemoteAgent, ServerFacts, Toolset } from "../engine/definitions.ts";
import { SignInError } from "../engine/outside.ts";
import { pageSettingsIn } from "../engine/pages.ts";
import { type Peer, PeerError } from "../engine/peer.ts";
import type { Program } from "../engine/program.ts";
import { isLoopback } from "../http/hosts.ts";

// What a server or an agent offers, and what is wrong with it.

/** A client cannot use what has an error. It can do with a warning. */
type Problem = { level: "error" | "warning"; message: string };

type Findings = { features: string[]; problems: Problem[] };
export type ServerReport = Findings & ServerFacts & { protocol: "mcp" };
export type PeerReport = Findings & NonNullable<Peer["facts"]> & { protocol: "a2a" };
export type Report = ServerReport | PeerReport;

const PROBE_MS = 5000;

function problems(found: [level: Problem["level"], message: unknown][]): Problem[] {
  return found.flatMap(([level, message]) => (typeof message === "string" ? { level, message } : []));
}

/** On a server or a peer that an app uses. Gives nothing for one that is switched off. */
export async function reportOn(
  program: Program,
  entry: Toolset | RemoteAgent,
  user?: User,
): Promise<Report | undefined> {
  if (entry.kind === "remote") return peerReport(await program.reach(entry, { user }));
  const facts = await program.toolsets.open(entry).facts?.({ user });
  return facts && serverReport(facts);
}

export function serverReport(facts: ServerFacts): ServerReport {
  const { extensions, experimental: _, ...capabilities } = facts.capabilities;
  const features = Object.entries(capabilities).map(([name, value]) => {
    const options = Object.entries(isObject(value) ? value : {}).filter(([, on]) => on === true);
    return options.length > 0 ? `${name} (${options.map(([option]) => option).join(", ")})` : name;
  });
  features.push(...Object.keys(isObject(extensions) ? extensions : {}));
  const unnamed = !(isObject(facts.info) && typeof facts.info.name === "string") && "It does not give its name";
  return {
    protocol: "mcp",
    ...facts,
    features,
    problems: [...problems([["warning", unnamed]]), ...facts.tools.flatMap(problemsOfTool)],
  };
}

function problemsOfTool({ name, description, inputSchema, outputSchema, _meta }: JsonObject): Problem[] {
  const what = `Tool ${JSON.stringify(name)}`;
  const { page = "ui://" } = pageSettingsIn(_meta);
  const takesObject = isObject(inputSchema) && inputSchema.type === "object";
  return problems([
    ["warning", !/^[\w.-]{1,128}$/.test(String(name)) && `${what} has a name that some clients refuse`],
    ["warning", !description && `${what} has no description, so a model must guess what it does`],
    ["error", !takesObject && `${what} has no input schema of type "object"`],
    ["error", unusable(`${what} has an input schema`, inputSchema)],
    ["error", unusable(`${what} has an output schema`, outputSchema)],
    ["error", !page.startsWith("ui://") && `${what} has a page whose URI does not start with ui://`],
  ]);
}

function unusable(what: string, schema: Json | undefined): string | undefined {
  try {
    if (isObject(schema)) checkJson(schema, null);
    return undefined;
  } catch (error) {
    return `${what} that cannot be used: ${messageOf(error)}`;
  }
}

export async function peerReport(peer: Peer): Promise<PeerReport> {
  const trouble = await probe(peer);
  const facts = peer.facts as NonNullable<Peer["facts"]>;
  const { card } = facts;
  const { extensions = [], ...capabilities } = (card.capabilities ?? {}) as { extensions?: JsonObject[] };
  const features = [
    ...Object.entries(capabilities).flatMap(([name, on]) => (on ? name : [])),
    ...extensions.map(({ uri }) => String(uri)),
    ...Object.keys(card.securitySchemes ?? {}).map((name) => `security: ${name}`),
    ...(card.signatures ? ["signed card"] : []),
  ];
  const lacking = (what: string, value: JsonObject, fields: string[]) => {
    const missing = fields.filter((field) => !value[field]);
    return missing.length > 0 && `${what} lacks ${missing.join(", ")}`;
  };
  const { protocol, hostname } = new URL(facts.url);
  const found = problems([
    ["error", trouble],
    ["warning", lacking("Its card", card, ["description", "version", "defaultInputModes", "defaultOutputModes"])],
    ...(card.skills as JsonObject[]).map((skill): ["warning", unknown] => [
      "warning",
      lacking(`Skill ${JSON.stringify(skill.name ?? skill.id)}`, skill, ["id", "name", "description", "tags"]),
    ]),
    ["warning", protocol === "http:" && !isLoopback(hostname) && "It is reached without TLS"],
  ]);
  return { protocol: "a2a", ...facts, features, problems: found };
}

/** Asks for a task that does not exist, which starts nothing. Gives what went wrong, unless the agent said just that. */
async function probe(peer: Peer): Promise<string | undefined> {
  try {
    await peer.get?.(newId(), AbortSignal.timeout(PROBE_MS));
    return "It gave a task for an id that was made up";
  } catch (error) {
    if (error instanceof SignInError) throw error;
    return error instanceof PeerError && error.trouble === "gone" ? undefined : messageOf(error);
  }
}
