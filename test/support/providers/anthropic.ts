import { type Api, commonRules, type Wire } from "./api.ts";

const blocks = (message: Wire, type: string): Wire[] =>
  [message?.content ?? []].flat().filter((block) => block.type === type);

export const anthropic: Api = {
  model: "anthropic/claude-sonnet-5-5",
  env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "key" }),
  tools: ({ tools = [] }) => tools.map((tool: Wire) => ({ name: tool.name, schema: tool.input_schema })),
  results: ({ messages }) => messages.flatMap((one: Wire) => blocks(one, "tool_result").map(({ content }) => content)),
  broken(body) {
    const messages: Wire[] = body.messages;
    const all = (type: string) => messages.flatMap((message) => blocks(message, type));
    const ids = all("tool_use").map(({ id }) => id);
    const keys = this.tools(body).flatMap(({ schema }) => Object.keys(schema.properties ?? {}));
    return {
      ...commonRules(this.tools(body)),
      "max_tokens is required": !body.max_tokens,
      "Property keys must match the pattern": keys.some((key) => !/^[\w.-]{1,64}$/.test(key)),
      "The conversation must begin and end with the user":
        messages[0].role !== "user" || messages.at(-1).role !== "user",
      "Text blocks must not be blank": all("text").some(({ text }) => !text.trim()),
      "tool_use ids must be unique, and match the pattern":
        new Set(ids).size < ids.length || ids.some((id) => !/^[\w-]+$/.test(id)),
      "Each tool_use needs its tool_result in the next message": messages.some(
        (one, at) =>
          `${blocks(one, "tool_use").map(({ id }) => id)}` !==
          `${blocks(messages[at + 1], "tool_result").map((result) => result.tool_use_id)}`,
      ),
      "A thinking block needs its signature": all("thinking").some(({ signature }) => !signature),
    };
  },
  events({ text, thought, signature, calls = [] }, id) {
    const contents: [object, ...object[]][] = calls.map(({ name, args }, at) => [
      { type: "tool_use", id: `toolu_${id}_${at}`, name, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(args) },
    ]);
    if (text)
      contents.unshift([
        { type: "text", text: "" },
        { type: "text_delta", text },
      ]);
    if (thought) {
      contents.unshift([
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking: thought },
        { type: "signature_delta", signature },
      ]);
    }
    return [
      { type: "message_start", message: { id, model: "m", role: "assistant", usage: { input_tokens: 10 } } },
      ...contents.flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: { stop_reason: calls.length ? "tool_use" : "end_turn" },
        usage: { output_tokens: 2 },
      },
      { type: "message_stop" },
    ];
  },
};
