import type { Context } from "../core/context.ts";
import { checkOptions, ensure } from "../core/options.ts";
import { file } from "../core/parts.ts";
import { matcherFor } from "../core/uri-template.ts";
import type { Completer, Resource, ResourceInfo } from "../engine/definitions.ts";
import { tool } from "./tool.ts";

/** The variables of a URI template, such as `id` in `papers://{id}`. */
type Variables<Uri> = Uri extends `${string}{${infer Names}}${infer Rest}` ? NamesIn<Names> | Variables<Rest> : never;
type NamesIn<Names> = Names extends `${"+" | "#" | "." | "/" | "?" | "&"}${infer Rest}`
  ? NamesIn<Rest>
  : Names extends `${infer First},${infer Rest}`
    ? NamesIn<First> | NamesIn<Rest>
    : Names extends `${infer Name}*`
      ? Name
      : Names;
/** Those of the query may be absent. */
type Values<Uri> = { uri: string } & (Uri extends `${infer Path}{?${infer Query}`
  ? Record<Variables<Path>, string> & Partial<Record<Variables<`{${Query}`>, string>>
  : Record<Variables<Uri>, string>);

/** Suggestions for each argument: a list, which is narrowed to what has been typed, or a function. */
export type Completions<Name extends string> = { [K in Name]?: readonly string[] | Completer };

export interface ResourceOptions<Uri extends string> {
  /** A URI, or an RFC 6570 template such as `"papers://{id}"`. */
  uri: Uri;
  /** The default is the URI. */
  name?: string;
  title?: string;
  description?: string;
  mediaType?: string;
  /** How long a client may keep what it read, in milliseconds. The default is 0. */
  ttl?: number;
  /** Returns text, bytes, a JSON value or parts, or nothing if there is no such resource. */
  read(variables: Values<Uri>, ctx: Context): unknown;
  /** For a template: the resources of it that are worth listing. */
  list?(caller: Pick<Context, "user">): ResourceInfo[] | Promise<ResourceInfo[]>;
  complete?: Completions<Variables<Uri>>;
}

export interface OwnResource extends Resource {
  /** Tells the clients that subscribe to it. A template needs the URI that changed. */
  changed(uri?: string): void;
}

export function resource<const Uri extends string>(options: ResourceOptions<Uri>): OwnResource {
  checkOptions("A resource", options, [
    "uri",
    "name",
    "title",
    "description",
    "mediaType",
    "ttl",
    "read",
    "list",
    "complete",
  ]);
  const { uri, name = uri, title, description, mediaType, ttl = 0, read, list } = options;
  ensure(
    typeof uri === "string" && /^[a-z][a-z\d+.-]*:/i.test(uri),
    `A resource needs a URI with a scheme, not "${uri}"`,
  );
  matcherFor(uri);
  ensure(typeof read === "function", `Resource "${uri}" needs a "read" function`);
  ensure(Number.isInteger(ttl) && ttl >= 0, `The ttl of resource "${uri}" must be a whole number of milliseconds`);
  const reader = tool({
    name: "read",
    effect: "read",
    async run({ uri: wanted, variables }: { uri?: string; variables?: object }, ctx) {
      const value = await read({ uri: wanted, ...variables } as never, ctx);
      return value instanceof Uint8Array ? file({ content: value }) : (value ?? undefined);
    },
  });
  const listeners = new Set<(uri: string) => void>();
  return {
    kind: "resource",
    uri,
    name,
    title,
    description,
    mediaType,
    ttl,
    tool: { ...reader, name: `resource:${uri}` },
    list,
    complete: completerOf(options.complete),
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    changed(which = uri) {
      for (const listener of listeners) listener(which);
    },
  };
}

export function completerOf(completions: Completions<string> = {}): Resource["complete"] {
  return (name, value, context) => {
    const source = Object.hasOwn(completions, name) ? completions[name] : undefined;
    if (typeof source === "function") return source(value, context);
    return source?.filter((option) => option.toLowerCase().startsWith(value.toLowerCase())) ?? [];
  };
}
