import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { lowLevelServer } from "./sdk2-low-level.ts";

await lowLevelServer().connect(new StdioServerTransport());
