import { randomUUID } from "node:crypto";
import { hawser, program } from "../harness/contenders.ts";
import { httpTo } from "../harness/http.ts";
import type { Client, Row } from "../harness/row.ts";
import { rpcOverHttp } from "../harness/rpc.ts";
import type { Server } from "../harness/server.ts";

export interface WireTask {
  id?: string;
  status?: { state?: string };
  artifacts?: { parts?: { text?: string }[] }[];
}

export const VERSION = { "a2a-version": "1.0" };
const STORED = 1000;

export function messageOf(n: number): { message: object } {
  return { message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: `Message ${n}` }] } };
}

export function isEcho(task: WireTask | undefined, n: number, size = 0): boolean {
  const [text = "", wanted] = [task?.artifacts?.[0]?.parts?.[0]?.text, `Echo: Message ${n}`];
  const whole = task?.artifacts?.length === 1 && text.startsWith(wanted) && text.length === wanted.length + size;
  return whole && task.status?.state === "TASK_STATE_COMPLETED";
}

export async function sender(server: Server, size?: number): Promise<Client> {
  const rpc = await rpcOverHttp(server, "/a2a", VERSION);
  return {
    operate: (n) => rpc.call<{ task?: WireTask }>(n, "SendMessage", messageOf(n), ({ task }) => isEcho(task, n, size)),
    close: rpc.close,
  };
}

/** Makes some tasks, and then gets them in turn. */
async function getter(server: Server): Promise<Client> {
  const rpc = await rpcOverHttp(server, "/a2a", VERSION);
  const ids: (string | undefined)[] = [];
  for (let n = 0; n < STORED; n++)
    await rpc.call<{ task?: WireTask }>(n, "SendMessage", messageOf(n), ({ task }) => ids.push(task?.id) > 0);
  return {
    operate: (n) => rpc.call<WireTask>(n, "GetTask", { id: ids[n % STORED] }, (task) => isEcho(task, n % STORED)),
    close: rpc.close,
  };
}

async function streamer(server: Server, chunks: number): Promise<Client> {
  const http = httpTo(await server.url(), VERSION);
  const wanted = Array.from({ length: chunks }, (_, i) => `${i} `).join("");
  async function operate(id: number): Promise<void> {
    const body = await http.post(
      "/a2a",
      JSON.stringify({ jsonrpc: "2.0", id, method: "SendStreamingMessage", params: messageOf(id) }),
    );
    const events = body
      .split("\n\n")
      .flatMap((event) => (event.startsWith("data:") ? JSON.parse(event.slice(5)).result : []));
    const text = events
      .map(({ task, artifactUpdate }) => (task?.artifacts?.[0] ?? artifactUpdate?.artifact)?.parts[0].text ?? "")
      .join("");
    const completed = events.at(-1)?.statusUpdate?.status.state === "TASK_STATE_COMPLETED";
    if (!completed || text !== wanted) throw new Error(`Wrong stream: ${body.slice(-500)}`);
  }
  return { operate, close: http.close };
}

const ours = hawser("a2a/hawser", "http");
const inMemory = program("SDK in memory, tuned", "a2a/sdk-memory");
const onSqlite = program("SDK on SQLite, tuned", "a2a/sdk-sqlite");
const all = [ours, inMemory, program("SDK in memory, Express", "a2a/sdk-express"), onSqlite];

function stream(chunks: number): Omit<Row, "contenders"> {
  const title = `A2A stream of ${chunks.toLocaleString("en-US")} chunks, per chunk`;
  return {
    id: `a2a-stream-${chunks}`,
    title,
    inFlight: 1,
    units: chunks,
    work: { chunks },
    connect: (server) => streamer(server, chunks),
  };
}

export const A2A_ROWS: Row[] = [
  { id: "a2a-send-32", title: "A2A `SendMessage`, 32 connections", inFlight: 32, contenders: all, connect: sender },
  {
    id: "a2a-send-1",
    title: "The same, one connection",
    inFlight: 1,
    contenders: [ours, inMemory, onSqlite],
    connect: sender,
  },
  {
    id: "a2a-get",
    title: "A2A `GetTask`, 32 connections",
    inFlight: 32,
    contenders: [ours, inMemory, onSqlite],
    connect: getter,
  },
  { ...stream(1000), contenders: [ours, inMemory] },
  { ...stream(100_000), contenders: [ours] },
  {
    id: "a2a-large",
    title: "A2A `SendMessage`, 10 MB artifact",
    inFlight: 1,
    work: { size: 1e7 },
    contenders: [ours, inMemory, onSqlite],
    connect: (server) => sender(server, 1e7),
  },
];
