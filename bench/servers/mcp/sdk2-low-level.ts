import { Server } from "@modelcontextprotocol/server";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/server/validators/ajv";
import { callTool, INFO } from "./add.ts";

/** Shared, as over HTTP there is a server for each request. */
const jsonSchemaValidator = new AjvJsonSchemaValidator();

export function lowLevelServer(supportedProtocolVersions?: string[]): Server {
  const server = new Server(INFO, { capabilities: { tools: {} }, jsonSchemaValidator, supportedProtocolVersions });
  server.setRequestHandler("tools/call", callTool);
  return server;
}
