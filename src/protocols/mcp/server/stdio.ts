import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { parseJson } from "../../../core/json.ts";
import { Changes, noop } from "../../../core/promises.ts";
import type { Served } from "../../../engine/definitions.ts";
import type { Engine } from "../../../engine/engine.ts";
import { errorJson, INVALID_REQUEST, RpcError } from "../../json-rpc.ts";
import { readLines } from "../lines.ts";
import { ServerConnection } from "./connection.ts";

interface Pipes {
  input: Readable;
  write(text: string): void;
  maxBody: number;
}

/** Serves one client over a pair of pipes. Resolves when the client closes its end, with a promise for the calls left. */
export async function mcpOverStdio(engine: Engine, served: Served, pipes: Pipes): Promise<{ calls: Promise<unknown> }> {
  // Replies that are ready together share one write.
  let unsent = "";
  function send(json: string): void {
    if (unsent === "") setImmediate(flush);
    unsent += `${json}\n`;
  }
  function flush(): void {
    pipes.write(unsent);
    unsent = "";
  }
  const connection = new ServerConnection(engine, served, { send });
  let calls = 0;
  const answered = new Changes();
  const onAnswered = () => --calls === 0 && answered.tell();
  const tooLarge = new RpcError(INVALID_REQUEST, `The message is larger than the limit of ${pipes.maxBody} characters`);
  readLines(
    pipes.input,
    pipes.maxBody,
    (line) => {
      calls++;
      void connection.receive(parseJson(line)).then(onAnswered);
    },
    () => send(errorJson(undefined, tooLarge)),
  );
  await finished(pipes.input, { writable: false }).catch(noop);
  connection.endInput();
  return { calls: calls > 0 ? answered.next() : Promise.resolve() };
}
