import { EventSourceParserStream } from "eventsource-parser/stream";

const TOKEN = "hawser-token";

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN, token.trim());
}

async function request(path: string, init: RequestInit): Promise<Response> {
  const authorization = `Bearer ${sessionStorage.getItem(TOKEN) ?? ""}`;
  const response = await fetch(`api/${path}`, {
    ...init,
    headers: { authorization, "content-type": "application/json" },
  }).catch(() => Promise.reject(new ApiError(0, "The server cannot be reached")));
  if (response.ok) return response;
  const body = await response.json().catch(() => undefined);
  throw new ApiError(response.status, body?.error?.message ?? `The server answered ${response.status}`);
}

/** With a body it posts. Gives nothing where the server has nothing to say. */
export async function api<T = undefined>(path: string, body?: object, signal?: AbortSignal): Promise<T> {
  const response = await request(path, { method: body ? "POST" : "GET", body: JSON.stringify(body), signal });
  return response.status === 204 ? (undefined as T) : response.json();
}

export async function* eventsOf<T>(path: string, signal: AbortSignal): AsyncIterable<T> {
  const { body } = await request(path, { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  try {
    for (let next = await reader?.read(); next?.value; next = await reader?.read()) yield JSON.parse(next.value.data);
  } finally {
    await reader?.cancel();
  }
}

export function query(fields: Record<string, string | number | undefined>): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== "");
  return `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/** `randomUUID` is missing on a page that is not secure. */
export function newId(): string {
  return crypto.getRandomValues(new Uint8Array(16)).toHex();
}

/** The page's own actions make whatever is waiting to look again do so at once. */
const acted = new EventTarget();

export function refresh(): void {
  acted.dispatchEvent(new Event("acted"));
}

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(done, ms);
    function done() {
      clearTimeout(timer);
      acted.removeEventListener("acted", done);
      resolve();
    }
    acted.addEventListener("acted", done);
  });
}
