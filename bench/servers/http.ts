import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

/** Listens on a free loopback port, and prints the address for the harness. */
export function listen(listener: RequestListener): void {
  // Connections stay open while the other contenders have their turns, as Hawser's do.
  const server = createServer({ keepAliveTimeout: 65_000 }, listener).listen(0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  });
}

/** Events cost less than `node:stream/consumers` or a web `Request`. */
export function readBody(request: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    request
      .on("data", (chunk) => chunks.push(chunk))
      .on("end", () => resolve(Buffer.concat(chunks).toString()))
      .on("error", reject);
  });
}
