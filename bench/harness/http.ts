import { Pool } from "undici";

interface Http {
  post(path: string, json: string, more?: Record<string, string>): Promise<string>;
  close(): Promise<void>;
}

/** Each request in flight has a kept-alive connection of its own. */
export function httpTo(url: string, extraHeaders: Record<string, string>): Http {
  const pool = new Pool(url);
  const headers = { "content-type": "application/json", ...extraHeaders };
  const post: Http["post"] = (path, body, more) =>
    new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      pool.dispatch(
        { method: "POST", path, headers: more ? { ...headers, ...more } : headers, body },
        {
          onRequestStart() {},
          onResponseStart() {},
          onResponseData: (_, chunk) => void chunks.push(chunk),
          onResponseEnd: () => resolve(Buffer.concat(chunks).toString()),
          onResponseError: (_, error) => reject(error),
        },
      );
    });
  return { post, close: () => pool.destroy() };
}
