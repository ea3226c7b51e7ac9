import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { SendMessageRequest, SendMessageResponse } from "@a2a-js/sdk";
import { A2AService } from "@a2a-js/sdk/server/grpc";
import { credentials, Metadata, makeGenericClientConstructor } from "@grpc/grpc-js";
import { hawser, program } from "../harness/contenders.ts";
import { httpTo } from "../harness/http.ts";
import type { Row } from "../harness/row.ts";
import { CALLS } from "../servers/callee.ts";
import { isEcho, messageOf, VERSION, type WireTask } from "./a2a.ts";

function check(reply: unknown, n: number): void {
  if (!isEcho((reply as { task?: WireTask }).task, n)) throw new Error(`Wrong reply: ${JSON.stringify(reply)}`);
}

export const BINDING_ROWS: Row[] = [
  {
    id: "a2a-rest",
    title: "A2A `SendMessage` over REST, 32 connections",
    inFlight: 32,
    contenders: [hawser("a2a/hawser", "http"), program("SDK in memory, Express", "a2a/sdk-express")],
    async connect(server) {
      const { post, close } = httpTo(await server.url(), VERSION);
      return {
        operate: async (n) => check(JSON.parse(await post("/a2a/message:send", JSON.stringify(messageOf(n)))), n),
        close,
      };
    },
  },
  {
    id: "a2a-grpc",
    title: "A2A `SendMessage` over gRPC, 32 in flight",
    inFlight: 32,
    contenders: [hawser("a2a/hawser", "grpc"), program("SDK in memory", "a2a/sdk-grpc")],
    async connect(server) {
      const [, address = ""] = /gRPC +(\S+)/.exec(await server.greeting()) ?? [];
      const client = new (makeGenericClientConstructor(A2AService, "A2AService"))(
        address,
        credentials.createInsecure(),
      );
      const send = promisify((client.sendMessage as () => void).bind(client)) as (
        ...args: unknown[]
      ) => Promise<SendMessageResponse>;
      const metadata = Metadata.fromHttp2Headers(VERSION);
      return {
        operate: async (n) =>
          check(SendMessageResponse.toJSON(await send(SendMessageRequest.fromJSON(messageOf(n)), metadata)), n),
        close: async () => client.close(),
      };
    },
  },
  {
    id: "ag-ui",
    title: "AG-UI run in a new thread, 32 connections",
    inFlight: 32,
    contenders: [hawser("a2a/hawser", "http")],
    async connect(server) {
      const { post, close } = httpTo(await server.url(), {});
      async function operate(n: number): Promise<void> {
        const run = { threadId: randomUUID(), runId: "r", messages: [{ id: "m", role: "user", content: `Run ${n}.` }] };
        const events = await post("/ag-ui", JSON.stringify(run));
        if (!events.includes(`Run ${n}.`) || !events.includes('"success"')) throw new Error(`Wrong reply: ${events}`);
      }
      return { operate, close };
    },
  },
  {
    id: "a2a-client",
    title: "A2A client call, 16 in flight",
    inFlight: 16,
    units: CALLS,
    contenders: [program("Hawser", "a2a-client/hawser"), program("SDK", "a2a-client/sdk")],
  },
];
