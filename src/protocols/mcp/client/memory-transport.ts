import { copyJson } from "../../../core/json.ts";
import type { User } from "../../../core/task.ts";
import type { ToolsetHost } from "../../../engine/definitions.ts";
import { ServerConnection } from "../server/connection.ts";
import type { Inbox, Transport } from "./transport.ts";

/** An app in this process, which takes the calls as those of `user`. */
export function memoryTransport(
  { engine, served }: Awaited<ReturnType<ToolsetHost["openApp"]>>,
  user: User | undefined,
  inbox: Inbox,
): Transport {
  const server = new ServerConnection(engine, served, { user, send: (json) => inbox.receive(JSON.parse(json)) });
  return {
    streams: false,
    send: async (message) => void server.receive(copyJson(message)),
    close: async () => server.close(),
  };
}
