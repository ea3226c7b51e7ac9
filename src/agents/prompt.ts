import type { Context } from "../core/context.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { checkName, checkOptions, ensure } from "../core/options.ts";
import { type Part, toParts } from "../core/parts.ts";
import type { Infer, Schema } from "../core/schema.ts";
import type { Prompt, PromptMessage } from "../engine/definitions.ts";
import { type Completions, completerOf } from "./resource.ts";
import { tool } from "./tool.ts";

type Content = string | Part | (string | Part)[];
type Messages = { role: "user" | "assistant"; content: Content }[];
type Rendered = Content | Messages;

export interface PromptOptions<S extends Schema> {
  name: string;
  title?: string;
  description?: string;
  /** An object of strings, which are the prompt's arguments. */
  input?: S;
  /** Returns what the user says, or a list of messages. */
  run(args: Infer<S>, ctx: Context): Rendered | Promise<Rendered>;
  complete?: Completions<keyof Infer<S> & string>;
}

export function prompt<const S extends Schema = { type: "object" }>(options: PromptOptions<S>): Prompt {
  checkOptions("A prompt", options, ["name", "title", "description", "input", "run", "complete"]);
  const { name, title, description, input, run } = options;
  checkName("A prompt", name);
  ensure(typeof run === "function", `Prompt "${name}" needs a "run" function`);
  const renderer = tool({
    name,
    input,
    effect: "read",
    async run(args, ctx) {
      const rendered = await run(args, ctx);
      const isList = Array.isArray(rendered) && rendered.every((item) => isObject(item) && "role" in item);
      const list = isList ? (rendered as Messages) : [{ role: "user" as const, content: rendered }];
      ensure(
        list.every(({ role }) => role === "user" || role === "assistant"),
        'A prompt\'s roles are "user" and "assistant"',
      );
      const messages: PromptMessage[] = list.map(({ role, content }) => ({
        role,
        parts: toParts(content, "The prompt"),
      }));
      return { messages };
    },
  });
  const { properties, required } = renderer.inputSchema;
  const fields = Object.entries(isObject(properties) ? (properties as Record<string, JsonObject>) : {});
  const choices = fields
    .filter(([, field]) => Array.isArray(field.enum))
    .map(([key, field]) => [key, (field.enum as unknown[]).filter((value) => typeof value === "string")]);
  return {
    kind: "prompt",
    name,
    title,
    description,
    arguments: fields.map(([key, field]) => ({
      name: key,
      description: field.description as string | undefined,
      required: Array.isArray(required) && required.includes(key),
    })),
    tool: { ...renderer, name: `prompt:${name}` },
    complete: completerOf({ ...Object.fromEntries(choices), ...options.complete }),
  };
}
