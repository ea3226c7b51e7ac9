import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { User } from "../core/task.ts";

/** A request that has passed the guards, as a protocol gets it. */
export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  user: User | undefined;
  /** The most bytes that the body may have. */
  maxBody: number;
  /** The longest that an event stream may be silent, in milliseconds. */
  keepAlive: number;
}

/** A request that is refused before any protocol has read it. */
export class HttpError extends Error {
  override name = "HttpError";
  readonly status: number;
  readonly headers: OutgoingHttpHeaders;

  constructor(status: number, message: string, headers: OutgoingHttpHeaders = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}

export function sendJson(response: ServerResponse, status: number, json: string): void {
  response.writeHead(status, ["content-type", "application/json", "content-length", String(Buffer.byteLength(json))]);
  response.end(json);
}

/** The body as JSON, or `undefined` if it is not JSON. */
export function readJson({ request, maxBody }: Exchange): Promise<unknown> {
  // A web page can post other types without the browser asking first.
  if (!/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(request.headers["content-type"] ?? "")) {
    throw new HttpError(415, "The Content-Type must be application/json");
  }
  // A framework that Hawser is mounted in may have parsed it already.
  if (request.readableEnded) return Promise.resolve((request as { body?: unknown }).body);
  const tooLarge = () => new HttpError(413, `The request is larger than the limit of ${maxBody} bytes`);
  if (Number(request.headers["content-length"]) > maxBody) throw tooLarge();

  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= maxBody) chunks.push(chunk);
      else if (size - chunk.length <= maxBody) reject(tooLarge());
    });
    request.on("end", () => {
      try {
        resolve(JSON.parse(utf8.decode(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks))));
      } catch {
        resolve(undefined);
      }
    });
    request.on("error", () => reject(new HttpError(400, "The request was cut off")));
  });
}

const utf8 = new TextDecoder("utf-8", { fatal: true });
