// The 1.x SDK's client. It uses the server at the URL or command in its arguments, and prints what it got.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [target, ...args] = process.argv.slice(2);
const { REVISION } = process.env;
const canAsk = REVISION >= "2025-06-18";
const report = {};

const transport = target.startsWith("http")
  ? new StreamableHTTPClientTransport(new URL(target))
  : new StdioClientTransport({ command: target, args });
// The SDK has no setting for the revision that it asks for.
const send = transport.send.bind(transport);
transport.send = (message, options) => {
  if (message.method === "initialize") message.params.protocolVersion = REVISION;
  return send(message, options);
};
const setVersion = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (revision) => {
  report.revision = revision;
  setVersion?.(revision);
};

const client = new Client(
  { name: "sdk1", version: "1" },
  { capabilities: { sampling: {}, ...(canAsk && { elicitation: {} }) } },
);
if (canAsk) client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "world" } }));
client.setRequestHandler(CreateMessageRequestSchema, () => ({
  role: "assistant",
  model: "test",
  content: { type: "text", text: "Roses" },
}));
await client.connect(transport);

report.tools = [];
let cursor;
do {
  const page = await client.listTools({ cursor });
  report.tools.push(...page.tools.map(({ name }) => name));
  cursor = page.nextCursor;
} while (cursor);

const call = (name, input = {}) => client.callTool({ name, arguments: input }, undefined, { onprogress() {} });
const said = async (name, input) => (await call(name, input)).content[0].text;
await client.setLoggingLevel("debug");
await client.ping();
const added = await call("add", { a: 2, b: 3 });
report.sum = (canAsk ? added.structuredContent : JSON.parse(added.content[0].text)).sum;
report.echo = await said("echo", { message: "héllo" });
if (canAsk) report.greeting = await said("greet");
report.poem = await said("poem");
report.failed = (await call("fail")).isError;
report.media = (await call("media")).content.length;
report.template = (await client.listResourceTemplates()).resourceTemplates[0].uriTemplate;
report.note = (await client.readResource({ uri: "notes://7" })).contents[0].text;
report.prompt = (await client.getPrompt({ name: "review", arguments: { language: "go" } })).messages[0].content.text;
const ref = { type: "ref/prompt", name: "review" };
report.completion = (await client.complete({ ref, argument: { name: "language", value: "j" } })).completion.values;
await client.close();
console.log(JSON.stringify(report));
