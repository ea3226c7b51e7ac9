// A server on the 1.x SDK, over "stdio", or over "http" or "sse" at the port that follows.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { completable } from "@modelcontextprotocol/sdk/server/completable.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const [kind, port] = process.argv.slice(2);
const said = (text) => ({ content: [{ type: "text", text }] });

async function serve(transport) {
  const server = new McpServer({ name: "sdk1", version: "1" });
  const schemas = { inputSchema: { a: z.number(), b: z.number() }, outputSchema: { sum: z.number() } };
  server.registerTool("add", schemas, ({ a, b }) => ({ ...said(`${a + b}`), structuredContent: { sum: a + b } }));
  server.registerTool("greet", {}, async ({ requestId }) => {
    const requestedSchema = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };
    const reply = await server.server.elicitInput(
      { message: "Who?", requestedSchema },
      { relatedRequestId: requestId },
    );
    return said(`Hello ${reply.content.name}`);
  });
  server.registerTool("poem", {}, async ({ requestId }) => {
    const request = { messages: [{ role: "user", content: { type: "text", text: "A poem" } }], maxTokens: 9 };
    return said((await server.server.createMessage(request, { relatedRequestId: requestId })).content.text);
  });
  server.registerTool("fail", {}, () => {
    throw new Error("Out of order");
  });
  server.registerResource("note", "notes://7", {}, ({ href }) => ({ contents: [{ uri: href, text: "Note 7" }] }));
  server.registerPrompt(
    "review",
    { argsSchema: { language: completable(z.string(), () => ["java"]) } },
    ({ language }) => ({
      messages: [{ role: "user", content: { type: "text", text: `Review my ${language}` } }],
    }),
  );
  await server.connect(transport);

  // The SDK agrees to any revision that it knows, so an older server is one that hears an older request.
  const hear = transport.onmessage;
  transport.onmessage = (message, extra) => {
    if (message.method === "initialize") message.params.protocolVersion = process.env.REVISION;
    hear(message, extra);
  };
  return transport;
}

const sessions = new Map();
const handlers = {
  async http(request, response) {
    const transport =
      sessions.get(request.headers["mcp-session-id"]) ??
      (await serve(
        new StreamableHTTPServerTransport({
          sessionIdGenerator: randomUUID,
          onsessioninitialized: (id) => sessions.set(id, transport),
        }),
      ));
    await transport.handleRequest(request, response);
  },
  async sse(request, response) {
    if (request.method === "GET") {
      const transport = new SSEServerTransport("/messages", response);
      sessions.set(`/messages?sessionId=${transport.sessionId}`, transport);
      await serve(transport);
    } else if (sessions.has(request.url)) await sessions.get(request.url).handlePostMessage(request, response);
    else response.writeHead(405).end();
  },
};

if (kind === "stdio") await serve(new StdioServerTransport());
else createServer(handlers[kind]).listen(Number(port), "127.0.0.1");
