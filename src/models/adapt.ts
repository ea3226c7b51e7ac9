import type { ToolInfo } from "../core/context.ts";
import { digest } from "../core/ids.ts";
import { isObject, type Json, type JsonObject } from "../core/json.ts";
import { withoutHidden } from "../core/untrusted.ts";
import type { Dialect } from "./dialects.ts";
import type { ModelMessage, ModelReply, ModelRequest, ToolCall } from "./model.ts";
import { leavesOf, type Portable, portableSchema, typesOf } from "./portable-schema.ts";

// Puts a request in terms that a provider accepts, and its reply back in the tools' own.

const TOOL_NAME = /^[A-Za-z_][\w-]{0,63}$/;
const CALL_ID = /^[\w-]{1,40}$/;

/** What a model calls a tool. It depends on that tool's name alone, so it is the same in every request. */
export function nameForModel(name: string): string {
  return fitted(name, TOOL_NAME);
}

function fitted(name: string, allowed: RegExp | undefined): string {
  if (!allowed || allowed.test(name)) return name;
  const plain = name.replace(/\W/g, "_").replace(/^(?=\d)/, "_");
  const short = plain.length > 55 ? `${plain.slice(0, 20)}_${plain.slice(-34)}` : plain;
  return `${short}_${digest(name).slice(0, 8)}`;
}

const legible = (text: string) => withoutHidden(text).toWellFormed();
const visible = (_: string, value: unknown) => (typeof value === "string" ? legible(value) : value);
const portables = new WeakMap<JsonObject, Portable>();

function portableOf({ inputSchema }: ToolInfo): Portable {
  if (!portables.has(inputSchema))
    portables.set(inputSchema, portableSchema(JSON.parse(JSON.stringify(inputSchema, visible))));
  return portables.get(inputSchema) as Portable;
}

type FunctionTool = ToolInfo & { type: "function"; strict?: false };

const adaptedTools = new WeakMap<ToolInfo, { dialect: Dialect; tool: FunctionTool }>();

export function adaptTool(dialect: Dialect, tool: ToolInfo): FunctionTool {
  const known = adaptedTools.get(tool);
  if (known?.dialect === dialect) return { ...known.tool };
  const { parameter, schema: own, strict } = dialect;
  const portable = portableOf(tool);
  const { properties = {}, required, ...rest } = own ? own.restrict(portable) : portable;
  const fields = Object.entries(properties).map(([name, field]) => [fitted(name, parameter), field]);
  const inputSchema = {
    ...rest,
    properties: Object.fromEntries(fields),
    ...(required && { required: required.map((name) => fitted(name, parameter)) }),
  } as JsonObject;
  const [name, description] = [nameForModel(tool.name), legible(tool.description)];
  adaptedTools.set(tool, { dialect, tool: { type: "function", name, description, inputSchema, strict } });
  return adaptTool(dialect, tool);
}

/**
 * Gives a function that is to be given a conversation's messages in order. Earlier replies may be another provider's,
 * whose reasoning, signatures and ids mean nothing to this one. A reply that says nothing is left out. `ids`
 * holds those of the calls so far.
 */
export function messageAdapter(
  provider: string,
  ids = new Set<string>(),
): (message: ModelMessage) => ModelMessage | undefined {
  /** The last reply's calls, by the ids that they had. */
  let calls: { id: string; sent: ToolCall }[] = [];

  function adaptCall(call: ToolCall, own: boolean): ToolCall {
    const usable = !ids.has(call.id) && (own || CALL_ID.test(call.id));
    const id = usable ? call.id : `call_${digest(`${ids.size}${call.id}`)}`;
    ids.add(id);
    const { type, args, written = args, metadata } = call;
    const sent = {
      type,
      id,
      name: nameForModel(call.name),
      args: own ? written : args,
      metadata: own ? metadata : undefined,
    };
    calls.push({ id: call.id, sent });
    return sent;
  }

  return (message) => {
    if (message.role === "user") return message;
    if (message.role === "tool") {
      // By id, as middleware may have copied the messages.
      const outcomes = message.outcomes.map((outcome) => {
        const index = calls.findIndex(({ id }) => id === outcome.call.id);
        return { ...outcome, call: (index < 0 ? undefined : calls.splice(index, 1)[0]?.sent) ?? outcome.call };
      });
      return { role: "tool", outcomes };
    }
    calls = [];
    const own = message.reply.provider === provider;
    const content: ModelReply["content"] = [];
    for (const part of message.reply.content) {
      if (part.type === "tool-call") content.push(adaptCall(part, own));
      else if (own && (part.metadata || part.text.trim())) content.push(part);
      else if (part.type === "text" && part.text.trim()) content.push({ type: "text", text: part.text });
    }
    const says = content.some(({ type }) => type !== "reasoning");
    return says ? { role: "assistant", reply: { provider, content } } : undefined;
  };
}

export function restoreCalls(dialect: Dialect, reply: ModelReply, request: ModelRequest): ModelReply {
  reply.content = reply.content.map((part) => (part.type === "tool-call" ? restoreCall(dialect, part, request) : part));
  return reply;
}

function restoreCall({ parameter, schema: own }: Dialect, call: ToolCall, request: ModelRequest): ToolCall {
  const isCalled = ({ name }: ToolInfo) => nameForModel(name) === call.name;
  const tool = request.tools.find(isCalled) ?? request.unlisted?.find(isCalled);
  if (!tool || !isObject(call.args)) return call;
  const asWritten = !parameter && !own && !Object.values(call.args).includes(null);
  if (asWritten) return { ...call, name: tool.name };
  const schema = portableOf(tool);
  const fields = new Map(Object.entries(schema.properties ?? {}));
  const names = new Map([...fields.keys()].map((name) => [fitted(name, parameter), name]));
  const entries = Object.entries(call.args)
    .map(([name, value]): [string, Json] => [names.get(name) ?? name, value])
    // Models write null for a parameter that they mean to leave out.
    .filter(([name, value]) => value !== null || schema.required?.includes(name) || allowsNull(fields.get(name)));
  const args = own ? own.read(Object.fromEntries(entries), schema) : Object.fromEntries(entries);
  const changed = JSON.stringify(args) !== JSON.stringify(call.args);
  return { ...call, name: tool.name, args, ...(changed && { written: call.args }) };
}

function allowsNull(field: Portable = {}): boolean {
  return leavesOf(field).some((leaf) =>
    leaf.type ? typesOf(leaf).includes("null") : leaf.enum?.includes(null) !== false,
  );
}
