import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { listen } from "../http.ts";
import { add, addInput, INFO, textResult } from "./add.ts";
import { guarded } from "./guarded.ts";

// The guide builds the schema inside the factory, which runs for each request.
const handler = createMcpHandler(() => {
  const server = new McpServer(INFO);
  server.registerTool(add.name, { description: add.description, inputSchema: addInput() }, async (args) =>
    textResult(add.run(args)),
  );
  return server;
});

listen(guarded(toNodeHandler(handler)));
