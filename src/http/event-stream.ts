import type { ServerResponse } from "node:http";
import type { Exchange } from "./exchange.ts";

/** A response of server-sent events. */
export class EventStream {
  readonly #response: ServerResponse;
  #caughtUp: Promise<void> | undefined;

  constructor({ response, keepAlive }: Exchange) {
    this.#response = response;
    if (response.destroyed) return;
    response.writeHead(200, {
      "content-type": "text/event-stream",
      "cache-control": "no-cache, no-transform",
      "x-accel-buffering": "no",
    });
    const timer = setInterval(() => this.keepAlive(), keepAlive).unref();
    response.once("close", () => clearInterval(timer));
  }

  /** Sends a comment, as proxies drop connections that stay silent. */
  keepAlive(): void {
    if (!this.#response.writableEnded) this.#response.write(":\n\n");
  }

  /** `json` has no line breaks. Gives a promise if the reader is behind, which resolves when it has caught up or gone. */
  send(json: string): Promise<void> | undefined {
    const response = this.#response;
    if (response.destroyed || response.writableEnded || response.write(`data: ${json}\n\n`)) return undefined;
    this.#caughtUp ??= new Promise((resolve) => {
      const done = () => {
        response.off("drain", done).off("close", done);
        this.#caughtUp = undefined;
        resolve();
      };
      response.on("drain", done).on("close", done);
    });
    return this.#caughtUp;
  }

  end(json?: string): void {
    this.#response.end(json === undefined ? undefined : `data: ${json}\n\n`);
  }
}
