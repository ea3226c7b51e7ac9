import type { Effect } from "../../../core/context.ts";
import { messageOf } from "../../../core/errors.ts";
import { isObject } from "../../../core/json.ts";
import type { Agent, Caller, Prompt, ResourceInfo, Served, Tool } from "../../../engine/definitions.ts";
import { INVALID_PARAMS, RpcError } from "../../json-rpc.ts";
import { SINCE } from "../revisions.ts";
import { type Catalogue, isTemplate } from "./catalogue.ts";

/** How long a client may keep a list that only the app's own code can change. */
const LIST_TTL_MS = 60_000;

const ANNOTATIONS: Record<Effect, object> = {
  read: { readOnlyHint: true },
  idempotent: { readOnlyHint: false, idempotentHint: true },
  write: { readOnlyHint: false, idempotentHint: false },
};

const AGENT_INPUT = {
  type: "object",
  properties: {
    message: { type: "string", description: "What to ask the agent" },
    context: { type: "string", description: "A name of your choice. Calls with the same one form a conversation." },
  },
  required: ["message"],
};

/** Each list's method, and the member of the result that holds it. */
export const LISTS = {
  "tools/list": "tools",
  "resources/list": "resources",
  "resources/templates/list": "resourceTemplates",
  "prompts/list": "prompts",
} as const;
type Member = (typeof LISTS)[keyof typeof LISTS];

interface Page {
  /** The result's members, as JSON without its braces. */
  members: string;
  ttlMs: number;
}

interface PageRequest {
  member: Member;
  cursor: unknown;
  revision: string;
  caller: Caller;
}

/** Pages of the catalogue, as each revision spells them. */
export class Lists {
  readonly #catalogue: Catalogue;
  /** Pages of tools, while those are the app's own and unchanged. */
  readonly #toolPages = new WeakMap<Served["tools"], Map<string, Page>>();

  constructor(catalogue: Catalogue) {
    this.#catalogue = catalogue;
  }

  async page(request: PageRequest): Promise<Page> {
    const { served } = this.#catalogue;
    const { member, cursor, revision } = request;
    const start = offsetOf(member, cursor);
    const pages = this.#toolPages.get(served.tools) ?? new Map<string, Page>();
    const known = member === "tools" ? pages.get(`${revision} ${start}`) : undefined;
    if (known) return known;

    const { tools } = served;
    const { fronts } = this.#catalogue;
    const entries = await this.#entries(request);
    const end = start + served.pageSize;
    const nextCursor = end < entries.length ? Buffer.from(`${member}:${end}`).toString("base64url") : undefined;
    const members = JSON.stringify({ [member]: entries.slice(start, end), nextCursor }).slice(1, -1);
    const fixed = !fronts && !(member === "resources" && served.resources.some(({ list }) => list));
    const page = { members, ttlMs: fixed ? LIST_TTL_MS : 0 };
    if (member === "tools" && fixed && start % served.pageSize === 0 && start < entries.length) {
      this.#toolPages.set(tools, pages.set(`${revision} ${start}`, page));
    }
    return page;
  }

  async #entries({ member, revision, caller }: PageRequest): Promise<object[]> {
    const catalogue = this.#catalogue;
    if (member === "tools") return (await catalogue.all("tools", caller)).map((tool) => describeTool(tool, revision));
    if (member === "prompts") return (await catalogue.all("prompts", caller)).map(describePrompt);
    const resources = await catalogue.all("resources", caller);
    if (member === "resourceTemplates") {
      return resources
        .filter(isTemplate)
        .map((one) => ({ ...describeResource(one), uri: undefined, uriTemplate: one.uri }));
    }
    const listed = resources.map(async (resource) => {
      if (!isTemplate(resource)) return [resource];
      try {
        return ((await resource.list?.(caller)) ?? []).map((one) => ({ mediaType: resource.mediaType, ...one }));
      } catch (error) {
        catalogue.engine.log("warning", `Going on without the list of "${resource.uri}": ${messageOf(error)}`);
        return [];
      }
    });
    return (await Promise.all(listed)).flat().map(describeResource);
  }
}

function offsetOf(member: Member, cursor: unknown): number {
  if (cursor === undefined || cursor === null) return 0;
  const [, list, offset] =
    /^(\w+):(\d{1,9})$/.exec(typeof cursor === "string" ? `${Buffer.from(cursor, "base64url")}` : "") ?? [];
  if (list !== member) throw new RpcError(INVALID_PARAMS, "The cursor is not one of this list");
  return Number(offset);
}

function describeTool(entry: Tool | Agent, revision: string): object {
  const { name, description } = entry;
  const execution =
    revision === SINCE.tasks ? { taskSupport: (entry.kind === "tool" && entry.task) || "optional" } : undefined;
  if (entry.kind === "agent") return { name, description, inputSchema: AGENT_INPUT, execution };
  const { annotations, outputSchema, ...rest } = entry.listing ?? {};
  const since =
    isObject(outputSchema) && outputSchema.type === "object" ? SINCE.structuredObjects : SINCE.structuredValues;
  return {
    ...rest,
    name,
    description,
    inputSchema: entry.inputSchema,
    outputSchema: revision >= since ? outputSchema : undefined,
    annotations: { ...ANNOTATIONS[entry.effect], ...(annotations as object) },
    execution,
  };
}

function describePrompt({ name, title, description, arguments: args }: Prompt): object {
  return { name, title, description, arguments: args };
}

function describeResource({ uri, name, title, description, mediaType: mimeType }: ResourceInfo): object {
  return { uri, name, title, description, mimeType };
}
