import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { callTool, INFO } from "./add.ts";

const server = new Server(INFO, { capabilities: { tools: {} } });
server.setRequestHandler(CallToolRequestSchema, callTool);
await server.connect(new StdioServerTransport());
