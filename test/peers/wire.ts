import { request } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import { createParser } from "eventsource-parser";
import { linesOf, tempFolder } from "../support/files.ts";
import { listening } from "../support/http.ts";
import { PEERS } from "./peers.ts";

export type Side = "client" | "server";

/** One message, or a batch, as it crossed the wire. */
export interface Passed {
  from: Side;
  json: string;
}

export interface Tapped {
  /** What to give a client in place of the server: a URL, or a command and its arguments. */
  target: [string, ...string[]];
  passed(): Passed[];
}

export function tapStdio(command: string[]): Tapped {
  const log = join(tempFolder(), "wire");
  return {
    target: [process.execPath, join(PEERS, "tap.mjs"), log, ...command],
    passed: () => linesOf(log).map((line) => JSON.parse(line)),
  };
}

export async function tapHttp(url: string): Promise<Tapped> {
  const { origin, pathname } = new URL(url);
  const passed: Passed[] = [];
  const proxy = await listening(async (incoming, outgoing) => {
    const body = await text(incoming);
    if (body) passed.push({ from: "client", json: body });
    const { method, headers } = incoming;
    const upstream = request(origin + incoming.url, { method, headers, agent: false }, (reply) => {
      const type = reply.headers["content-type"] ?? "";
      const heard = (json: string) => json && passed.push({ from: "server", json });
      const events = createParser({ onEvent: ({ event = "message", data }) => event === "message" && heard(data) });
      let whole = "";
      reply.setEncoding("utf8").on("data", (chunk: string) => {
        if (type.startsWith("text/event-stream")) events.feed(chunk);
        // Only a POST is answered with a message. The body that refuses a GET or a DELETE may be anything.
        else if (method === "POST" && type.startsWith("application/json")) whole += chunk;
      });
      reply.on("end", () => heard(whole));
      outgoing.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      pipeline(reply, outgoing, () => {});
    });
    upstream.on("error", () => outgoing.destroy()).end(body);
    outgoing.on("close", () => upstream.destroy());
  });
  return { target: [proxy + pathname], passed: () => passed };
}
