// The fixtures that the MCP conformance suite asks a server for, as an ordinary app.
import { setTimeout as delay } from "node:timers/promises";
import { app, type Context, file, type Part, prompt, RefusedError, resource, tool } from "hawser";
import { z } from "zod";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const SILENCE = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQAAAAA=";
const image: Part = { type: "file", mediaType: "image/png", base64: PIXEL };
const text = (words: string): Part => ({ type: "text", text: words });
const embedded = (uri: string, content: string, mediaType = "text/plain") => file({ uri, mediaType, content });

/** A tool with no arguments and no effects. */
function fixture(name: string, run: (ctx: Context) => unknown, task?: "optional" | "required") {
  return tool({ name, description: `The ${name} fixture`, effect: "read", task, run: (_, ctx) => run(ctx) });
}

async function outcomeOf(asking: Promise<unknown>): Promise<string> {
  try {
    return `action=accept, content=${JSON.stringify(await asking)}`;
  } catch (error) {
    if (error instanceof RefusedError) return "action=decline";
    throw error;
  }
}

const askName = async (ctx: Context, id = "user_name") =>
  (await ctx.ask({ id, message: "What is your name?", schema: z.object({ name: z.string() }) })).name;
const confirm = (ctx: Context) =>
  ctx.ask({ id: "confirm", message: "Please confirm", schema: z.object({ ok: z.boolean() }) });
const confirmAction = (ctx: Context, message: string) =>
  ctx.ask({ message, schema: z.object({ confirm: z.boolean() }) });
const titled = (...values: string[]) => values.map((value) => ({ const: value, title: value.toUpperCase() }));

async function logThrice(ctx: Context): Promise<string> {
  for (const line of ["Tool execution started", "Tool processing data", "Tool execution completed"]) {
    ctx.log(line);
    await delay(50);
  }
  return "Logged";
}

const content = [
  fixture("test_simple_text", () => "This is a simple text response for testing."),
  fixture("test_image_content", () => image),
  fixture("test_audio_content", () => ({ type: "file", mediaType: "audio/wav", base64: SILENCE })),
  fixture("test_embedded_resource", () =>
    embedded("test://embedded-resource", "This is an embedded resource content."),
  ),
  fixture("test_multiple_content_types", () => [
    text("Multiple content types test:"),
    image,
    embedded("test://mixed-content-resource", '{"test":"data","value":123}', "application/json"),
  ]),
  fixture("test_error_handling", () =>
    Promise.reject(new Error("This tool intentionally returns an error for testing")),
  ),
  fixture("test_tool_with_logging", logThrice),
  fixture("test_logging_tool", logThrice),
  fixture("test_tool_with_progress", async (ctx) => {
    for (const done of [0, 50, 100]) {
      ctx.progress({ done, total: 100 });
      await delay(50);
    }
    return "Finished";
  }),
];

const schemas = [
  tool({
    name: "json_schema_2020_12_tool",
    description: "Tool with JSON Schema 2020-12 features",
    input: {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      type: "object",
      $defs: { address: { $anchor: "addressDef", type: "object", properties: { street: { type: "string" } } } },
      properties: { name: { type: "string" }, address: { $ref: "#/$defs/address" }, phone: { type: "string" } },
      allOf: [{ anyOf: [{ required: ["name"] }, { required: ["phone"] }] }],
      if: { required: ["address"] },
      // biome-ignore lint/suspicious/noThenProperty: it is a JSON Schema keyword
      then: { required: ["name"] },
      else: { required: ["phone"] },
      additionalProperties: false,
    },
    run: (args) => args,
  }),
  tool({
    name: "test_custom_header",
    description: "Mirrors its argument in a header",
    input: z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) }),
    effect: "read",
    run: ({ region }) => `Region: ${region}`,
  }),
];

const questions = [
  tool({
    name: "test_sampling",
    description: "Asks the client's model",
    input: z.object({ prompt: z.string() }),
    effect: "read",
    run: async ({ prompt }, ctx) => `LLM response: ${(await ctx.sample({ prompt, maxTokens: 100 })).text}`,
  }),
  tool({
    name: "test_elicitation",
    description: "Asks the client's user",
    input: z.object({ message: z.string() }),
    effect: "read",
    run: async ({ message }, ctx) =>
      `User response: ${await outcomeOf(ctx.ask({ message, schema: z.object({ username: z.string(), email: z.string() }) }))}`,
  }),
  fixture("test_elicitation_sep1034_defaults", async (ctx) => {
    const schema = z.object({
      name: z.string().default("John Doe"),
      age: z.int().default(30),
      score: z.number().default(95.5),
      status: z.enum(["active", "inactive", "pending"]).default("active"),
      verified: z.boolean().default(true),
    });
    return `Elicitation completed: ${await outcomeOf(ctx.ask({ message: "Review these", schema }))}`;
  }),
  fixture("test_elicitation_sep1330_enums", async (ctx) => {
    const options = { type: "string", enum: ["option1", "option2", "option3"] };
    const properties = {
      untitledSingle: options,
      titledSingle: { type: "string", oneOf: titled("value1", "value2", "value3") },
      legacyEnum: { type: "string", enum: ["opt1", "opt2", "opt3"], enumNames: ["One", "Two", "Three"] },
      untitledMulti: { type: "array", items: options },
      titledMulti: { type: "array", items: { anyOf: titled("value1", "value2", "value3") } },
    };
    return `Elicitation completed: ${await outcomeOf(ctx.ask({ message: "Choose", schema: { type: "object", properties } }))}`;
  }),
  fixture("test_missing_capability", async (ctx) => (await ctx.sample("Say hello")).text),
  fixture("test_streaming_elicitation", askName),
  fixture("test_input_required_result_elicitation", async (ctx) => `Hello, ${await askName(ctx)}!`),
  fixture(
    "test_input_required_result_sampling",
    async (ctx) => (await ctx.sample("What is the capital of France?")).text,
  ),
  fixture("test_input_required_result_list_roots", async (ctx) => (await ctx.roots()).map(({ uri }) => uri).join("\n")),
  fixture("test_input_required_result_request_state", (ctx) => confirm(ctx).then(() => "state-ok")),
  fixture("test_input_required_result_tampered_state", (ctx) => confirm(ctx).then(() => "state-ok")),
  fixture("test_input_required_result_capabilities", async (ctx) => (await ctx.sample("Say hello")).text),
  fixture("test_input_required_result_multiple_inputs", async (ctx) => {
    const [name, greeting, roots] = await Promise.all([askName(ctx), ctx.sample("Generate a greeting"), ctx.roots()]);
    return `${greeting.text} ${name}, with ${roots.length} roots`;
  }),
  fixture("test_input_required_result_multi_round", async (ctx) => {
    const name = await askName(ctx, "step1");
    const { color } = await ctx.ask({
      id: "step2",
      message: "Your favourite colour?",
      schema: z.object({ color: z.string() }),
    });
    return `${name} likes ${color}`;
  }),
];

const tasks = [
  tool({
    name: "greet",
    description: "Greets",
    input: z.object({ name: z.string() }),
    effect: "read",
    run: ({ name }) => `Hello, ${name}!`,
  }),
  tool({
    name: "slow_compute",
    description: "Takes its time",
    input: z.object({ seconds: z.number() }),
    effect: "read",
    task: "optional",
    run: ({ seconds }, ctx) => ctx.sleep(seconds * 1000).then(() => `Computed for ${seconds} s`),
  }),
  fixture("failing_job", (ctx) => ctx.sleep(200).then(() => Promise.reject(new Error("The job failed"))), "required"),
  fixture(
    "protocol_error_job",
    () => Promise.reject(Object.assign(new Error("The job broke"), { code: -32603 })),
    "optional",
  ),
  fixture(
    "confirm_delete",
    async (ctx) => ((await confirmAction(ctx, "Delete it?")).confirm ? "Deleted" : "Kept"),
    "optional",
  ),
  fixture("multi_input", (ctx) => Promise.all([askName(ctx), confirmAction(ctx, "Go on?")]), "optional"),
  fixture("test_tool_with_task", async (ctx) => {
    const name = await askName(ctx);
    await ctx.sleep(1000);
    return `Hello, ${name}!`;
  }),
];

const extras = {
  tools: fixture("extra", () => "extra"),
  prompts: prompt({ name: "extra", description: "Extra", run: () => "extra" }),
};

function toggle(list: keyof typeof extras): string {
  const present = (server[list] as readonly unknown[]).includes(extras[list]);
  server[present ? "remove" : "add"](extras[list]);
  return "Changed";
}

const server = app({
  name: "conformance",
  tools: [
    ...content,
    ...schemas,
    ...questions,
    ...tasks,
    fixture("test_trigger_tool_change", (): string => toggle("tools")),
    fixture("test_trigger_prompt_change", (): string => toggle("prompts")),
  ],
  resources: [
    resource({
      uri: "test://static-text",
      description: "Text",
      read: () => "This is the content of the static text resource.",
    }),
    resource({
      uri: "test://static-binary",
      description: "An image",
      mediaType: "image/png",
      read: () => Buffer.from(PIXEL, "base64"),
    }),
    resource({ uri: "test://watched-resource", description: "One to subscribe to", read: () => "Watched" }),
    resource({
      uri: "test://template/{id}/data",
      description: "A template",
      read: ({ id }) => ({ id, templateTest: true, data: `Data for ID: ${id}` }),
    }),
  ],
  prompts: [
    prompt({ name: "test_simple_prompt", description: "Simple", run: () => "This is a simple prompt for testing." }),
    prompt({
      name: "test_prompt_with_arguments",
      description: "With arguments",
      input: z.object({ arg1: z.string(), arg2: z.string() }),
      complete: { arg1: ["paris", "park", "party", "test"] },
      run: ({ arg1, arg2 }) => `Prompt with arguments: arg1='${arg1}', arg2='${arg2}'`,
    }),
    prompt({
      name: "test_prompt_with_embedded_resource",
      description: "With a resource",
      input: z.object({ resourceUri: z.string() }),
      run: ({ resourceUri }) => [
        embedded(resourceUri, "Embedded resource content for testing."),
        text("Please process the embedded resource above."),
      ],
    }),
    prompt({
      name: "test_prompt_with_image",
      description: "With an image",
      run: () => [image, text("Please analyze the image above.")],
    }),
    prompt({
      name: "test_input_required_result_prompt",
      description: "With a question",
      async run(_, ctx) {
        const schema = z.object({ context: z.string() });
        return (await ctx.ask({ id: "user_context", message: "What context should the prompt use?", schema })).context;
      },
    }),
  ],
});

export default server;
