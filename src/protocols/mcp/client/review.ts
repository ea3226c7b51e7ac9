import { RefusedError } from "../../../core/errors.ts";
import { isObject, type JsonObject } from "../../../core/json.ts";
import type { TextPart } from "../../../core/parts.ts";
import type { SampleContent, SampleReply, SampleRequest } from "../../../core/sampling.ts";
import type { Step } from "../../../engine/step.ts";

// A person's look at what a server asks of a model, and at what the model says, before either is passed on.

interface Review {
  step: Step;
  slot: string;
  server: string;
}

export async function reviewRequest(review: Review, given: SampleRequest): Promise<SampleRequest> {
  const request = structuredClone(given);
  const system: TextPart = { type: "text", text: request.system ?? "" };
  const lines = request.messages.flatMap(({ role, content }) => content.map((item) => `${role}: ${shown(item)}`));
  if (system.text) lines.unshift(`system: ${system.text}`);
  if (request.tools) lines.push(`tools: ${request.tools.map(({ name }) => name).join(", ")}`);
  const heading = `MCP server "${review.server}" asks to use the model, for up to ${request.maxTokens} tokens. Allow it?`;
  const texts = textsIn(request.messages.flatMap(({ content }) => content));
  await edit(review, "request", [heading, ...lines], { system, ...texts });
  return { ...request, system: system.text || undefined };
}

export async function reviewReply(review: Review, given: SampleReply): Promise<SampleReply> {
  const reply = structuredClone(given);
  const heading = `Send the model's reply to MCP server "${review.server}"?`;
  await edit(review, "reply", [heading, ...reply.content.map(shown)], textsIn(reply.content));
  return reply;
}

/** Names the texts `text`, `text2`, `text3` and so on. */
function textsIn(content: SampleContent[]): Record<string, TextPart> {
  const texts = content.filter((item) => item.type === "text");
  return Object.fromEntries(texts.map((part, index) => [index === 0 ? "text" : `text${index + 1}`, part]));
}

function shown(item: SampleContent): string {
  if (item.type === "text") return item.text;
  if (item.type === "file") return `[${item.mediaType ?? "a file"}]`;
  if (item.type === "tool-result") return `[result: ${item.parts.map(shown).join(" ")}]`;
  return item.type === "tool-call"
    ? `[call ${item.name} with ${JSON.stringify(item.args)}]`
    : JSON.stringify(item.data);
}

/** Changes the texts as the person says. Throws unless they approve. */
async function edit({ step, slot }: Review, what: string, lines: string[], texts: Record<string, TextPart>) {
  const properties: JsonObject = { approve: { type: "boolean" } };
  for (const [name, { text }] of Object.entries(texts)) properties[name] = { type: "string", default: text };
  const schema = { type: "object", properties, required: ["approve"] };
  const answer = await step.ask(`${slot}${what}`, { kind: "input", message: lines.join("\n"), schema });
  if (!isObject(answer) || answer.approve !== true) throw new RefusedError(`A person refused the sampling ${what}`);
  for (const [name, part] of Object.entries(texts)) part.text = (answer[name] as string | undefined) ?? part.text;
}
