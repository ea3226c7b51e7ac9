import type { Agent } from "../../../engine/definitions.ts";
import { EXTENSION_URI } from "../extension.ts";

export interface CardOptions {
  version: string;
  /** Whether callers need a bearer token. */
  secured: boolean;
}

/** The agent's card, as JSON. `url` is its JSON-RPC endpoint. It says nothing of the agent's tools or instruction. */
export function cardOf(agent: Agent, url: string, { version, secured }: CardOptions): object {
  const { name } = agent;
  const description = agent.description || `The ${name} agent`;
  const extension = { uri: EXTENSION_URI, description: "Deduplicates messages by id, and asks questions as data" };
  const security = {
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
  };
  return {
    name,
    description,
    version,
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true, pushNotifications: false, extensions: [extension] },
    ...(secured && security),
    defaultInputModes: ["text/plain", "application/json"],
    defaultOutputModes: ["text/plain", "application/json"],
    skills: [{ id: name, name, description, tags: [name] }],
  };
}
