import { type Api, commonRules, isOfType, nodesIn, type Wire } from "./api.ts";

function toolRules(tools: ReturnType<Api["tools"]>, strict: boolean): Record<string, unknown> {
  const nodes = tools.flatMap(({ schema }) => nodesIn(schema));
  const open = (node: Wire) =>
    node.additionalProperties !== false || Object.keys(node.properties ?? {}).length !== (node.required ?? []).length;
  return {
    ...commonRules(tools),
    "There may be at most 128 tools": tools.length > 128,
    "object schema missing properties": tools.some(({ schema }) => !schema.properties),
    "array schema missing items": nodes.some((node) => isOfType(node, "array") && !node.items),
    "A strict schema must be closed, and require every key":
      strict && nodes.some((node) => isOfType(node, "object") && open(node)),
  };
}

function callRules(calls: string[], results: string[]): Record<string, unknown> {
  return {
    "Each call needs one result": `${calls}` !== `${results}`,
    "A call's id is too long": calls.some((id) => id.length > 40),
  };
}

const itemsOf = ({ input }: Wire, type: string): Wire[] => input.filter((item: Wire) => item.type === type);

/** The Responses API, in which a tool is strict unless it says that it is not. */
export const openai: Api = {
  model: "openai/gpt-6.2-sol",
  env: (url) => ({ OPENAI_BASE_URL: url, OPENAI_API_KEY: "key" }),
  tools: ({ tools = [] }) => tools.map((tool: Wire) => ({ name: tool.name, schema: tool.parameters })),
  results: (body) => itemsOf(body, "function_call_output").map(({ output }) => output),
  broken(body) {
    const ids = (type: string) => itemsOf(body, type).map(({ call_id }) => call_id);
    return {
      ...toolRules(
        this.tools(body),
        body.tools?.some(({ strict }: Wire) => strict !== false),
      ),
      ...callRules(ids("function_call"), ids("function_call_output")),
      "Items are not stored":
        itemsOf(body, "item_reference").length || itemsOf(body, "reasoning").some((item) => !item.encrypted_content),
    };
  },
  events({ text, thought, signature, calls = [] }, id) {
    const item = (output_index: number, item: object, ...between: object[]) => [
      { type: "response.output_item.added", output_index, item },
      ...between.map((event) => ({ output_index, ...event })),
      { type: "response.output_item.done", output_index, item: { ...item, status: "completed" } },
    ];
    const summary = {
      type: "response.reasoning_summary_text.delta",
      item_id: `rs_${id}`,
      summary_index: 0,
      delta: thought,
    };
    return [
      { type: "response.created", response: { id, created_at: 1, model: "m" } },
      ...(thought ? item(0, { type: "reasoning", id: `rs_${id}`, encrypted_content: signature }, summary) : []),
      ...(text
        ? item(
            1,
            { type: "message", id: `msg_${id}` },
            { type: "response.output_text.delta", item_id: `msg_${id}`, delta: text },
          )
        : []),
      ...calls.flatMap(({ name, args }, at) =>
        item(2 + at, {
          type: "function_call",
          id: `fc_${id}_${at}`,
          call_id: `call_${id}_${at}`,
          name,
          arguments: JSON.stringify(args),
        }),
      ),
      { type: "response.completed", response: { usage: { input_tokens: 10, output_tokens: 2 } } },
    ];
  },
};

/** Chat completions, held to OpenAI's rules. `more` gives a server's own. */
export function chat(model: string, variable: string, more: Api["broken"] = () => ({})): Api {
  return {
    model,
    env: (url) => ({ [variable]: url }),
    tools: ({ tools = [] }) => tools.map(({ function: { name, parameters } }: Wire) => ({ name, schema: parameters })),
    results: ({ messages }) => messages.flatMap(({ role, content }: Wire) => (role === "tool" ? content : [])),
    broken(body) {
      const messages: Wire[] = body.messages;
      const calls = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }: Wire) => id));
      const strict = body.tools?.some((tool: Wire) => tool.function.strict);
      return {
        ...more(body),
        ...toolRules(this.tools(body), strict),
        ...callRules(
          calls,
          messages.flatMap((one) => one.tool_call_id ?? []),
        ),
      };
    },
    events({ text: content, thought: reasoning_content, calls = [] }, id) {
      const tool_calls = calls.map(({ name, args, id: own }, index) => ({
        index,
        id: own ?? `call_${id}_${index}`,
        function: { name, arguments: JSON.stringify(args) },
      }));
      const choice = {
        delta: { content, reasoning_content, tool_calls },
        finish_reason: calls.length ? "tool_calls" : "stop",
      };
      return [{ choices: [choice], usage: { prompt_tokens: 10, completion_tokens: 2 } }];
    },
  };
}
