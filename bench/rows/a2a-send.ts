import { randomUUID } from "node:crypto";
import { hawser, peer } from "../harness/contenders.ts";
import type { Row } from "../harness/row.ts";
import { rpcOverHttp } from "../harness/rpc.ts";

interface SendResult {
  task?: { status?: { state?: string }; artifacts?: { parts?: { text?: string }[] }[] };
}

export function sendMessage(connections: number): Row {
  return {
    id: `a2a-send-${connections}`,
    title: `A2A \`SendMessage\`, ${connections} connection${connections === 1 ? "" : "s"}`,
    inFlight: connections,
    contenders: [
      hawser("a2a/hawser", "http"),
      peer("SDK in memory, tuned", "a2a/sdk-memory"),
      peer("SDK in memory, Express", "a2a/sdk-express"),
      peer("SDK on SQLite, tuned", "a2a/sdk-sqlite"),
    ],
    async connect(server) {
      const rpc = await rpcOverHttp(server, "/a2a", { "a2a-version": "1.0" });
      return {
        operate: (n) =>
          rpc.call<SendResult>(
            n,
            "SendMessage",
            { message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: `Message ${n}` }] } },
            ({ task }) =>
              task?.status?.state === "TASK_STATE_COMPLETED" &&
              task.artifacts?.length === 1 &&
              task.artifacts[0]?.parts?.[0]?.text === `Echo: Message ${n}`,
          ),
        close: rpc.close,
      };
    },
  };
}
