import { Server } from "@modelcontextprotocol/server";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/server/validators/ajv";
import { callTool, INFO } from "./add.ts";

const options = { capabilities: { tools: {} }, jsonSchemaValidator: new AjvJsonSchemaValidator() };

export function lowLevelServer(): Server {
  const server = new Server(INFO, options);
  server.setRequestHandler("tools/call", callTool);
  return server;
}
