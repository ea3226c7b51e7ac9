import { hawser, peer } from "../harness/contenders.ts";
import type { Client, Row } from "../harness/row.ts";
import { type Rpc, rpcOverHttp, rpcOverStdio } from "../harness/rpc.ts";

const STATELESS = "2026-07-28";
/** The newest revision that every stdio contender speaks. */
const HANDSHAKE = "2025-11-25";
const CLIENT = { name: "bench", version: "1.0.0" };

interface ToolResult {
  isError?: boolean;
  content?: { text?: string }[];
}

function caller(rpc: Rpc, _meta?: object): Client {
  return {
    operate: (n) =>
      rpc.call<ToolResult>(
        n,
        "tools/call",
        { name: "add", arguments: { a: n, b: 1 }, _meta },
        ({ isError, content }) => !isError && content?.length === 1 && content[0]?.text === String(n + 1),
      ),
    close: rpc.close,
  };
}

export const mcpHttp: Row = {
  id: "mcp-http",
  title: "MCP `tools/call`, HTTP, 16 in flight",
  inFlight: 16,
  contenders: [
    hawser("mcp/hawser", "http"),
    peer("SDK 2, tuned", "mcp/sdk2-http-tuned"),
    peer("SDK 2, as documented", "mcp/sdk2-http"),
  ],
  async connect(server) {
    const rpc = await rpcOverHttp(server, "/mcp", {
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": STATELESS,
      "mcp-method": "tools/call",
      "mcp-name": "add",
    });
    return caller(rpc, {
      "io.modelcontextprotocol/protocolVersion": STATELESS,
      "io.modelcontextprotocol/clientInfo": CLIENT,
      "io.modelcontextprotocol/clientCapabilities": {},
    });
  },
};

export const mcpStdio: Row = {
  id: "mcp-stdio",
  title: "MCP `tools/call`, stdio, 16 in flight",
  inFlight: 16,
  contenders: [
    hawser("mcp/hawser", "stdio"),
    peer("SDK 1, tuned", "mcp/sdk1-stdio"),
    peer("SDK 2, tuned", "mcp/sdk2-stdio"),
  ],
  async connect(server) {
    const rpc = rpcOverStdio(server);
    await rpc.call<{ protocolVersion?: string }>(
      0,
      "initialize",
      { protocolVersion: HANDSHAKE, capabilities: {}, clientInfo: CLIENT },
      ({ protocolVersion }) => protocolVersion === HANDSHAKE,
    );
    rpc.notify("notifications/initialized");
    return caller(rpc);
  },
};
