import type { ServerResponse } from "node:http";

/** Proxies drop connections that stay silent, commonly after 30 or 60 seconds. */
const KEEP_ALIVE_MS = 15_000;

/** A response of server-sent events. */
export class EventStream {
  readonly #response: ServerResponse;

  constructor(response: ServerResponse) {
    this.#response = response;
    if (response.destroyed) return;
    response.writeHead(200, {
      "content-type": "text/event-stream",
      "cache-control": "no-cache, no-transform",
      "x-accel-buffering": "no",
    });
    const timer = setInterval(() => response.writableEnded || response.write(":\n\n"), KEEP_ALIVE_MS).unref();
    response.once("close", () => clearInterval(timer));
  }

  /** `json` has no line breaks. Gives a promise if the reader is behind, which resolves when it has caught up or gone. */
  send(json: string): Promise<void> | undefined {
    const response = this.#response;
    if (response.destroyed || response.write(`data: ${json}\n\n`)) return undefined;
    return new Promise((resolve) => {
      const done = () => {
        response.off("drain", done).off("close", done);
        resolve();
      };
      response.on("drain", done).on("close", done);
    });
  }

  end(json?: string): void {
    this.#response.end(json === undefined ? undefined : `data: ${json}\n\n`);
  }
}
