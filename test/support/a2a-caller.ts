import { saying } from "./http.ts";
import { until } from "./processes.ts";

export interface WirePart {
  text?: string;
  raw?: string;
  filename?: string;
  data?: { questions?: { id: string; kind: string; message: string }[] };
}

export interface WireTask {
  id: string;
  contextId: string;
  status: { state: string; message?: { parts: WirePart[] } };
  artifacts?: { parts: WirePart[] }[];
}

/** A bare A2A 1.0 caller that holds no connection, so it outlives the server's restarts. */
export function a2aCaller(url: string) {
  async function rpc<T>(method: string, params: object): Promise<T> {
    const response = await fetch(`${url}/a2a`, {
      method: "POST",
      headers: { "content-type": "application/json", "a2a-version": "1.0", connection: "close" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
    const { result, error } = (await response.json()) as { result: T; error?: { message: string } };
    if (error) throw new Error(error.message);
    return result;
  }
  const get = (id: string) => rpc<WireTask>("GetTask", { id });

  return {
    get,
    cancel: (id: string) => rpc<WireTask>("CancelTask", { id }),
    /** Resolves once the message is acknowledged. */
    async send(text: string, ids: { taskId?: string; contextId?: string } = {}): Promise<WireTask> {
      return (await rpc<{ task: WireTask }>("SendMessage", saying(text, ids, { returnImmediately: true }))).task;
    },
    /** Waits until the task pauses or ends. */
    settled: (id: string) =>
      until(async () => get(id).then((task) => (/WORKING|SUBMITTED/.test(task.status.state) ? undefined : task))),
  };
}

export function questionsOf({ status }: WireTask) {
  return status.message?.parts.flatMap((part) => part.data?.questions ?? []) ?? [];
}

export function outputOf({ artifacts = [] }: WireTask): WirePart[] {
  return artifacts.flatMap(({ parts }) => parts);
}

type Artifact = { artifactId: string; parts: WirePart[] };

/** The text that a stream's events add up to. */
export function foldText(
  events: { task?: { artifacts?: Artifact[] }; artifactUpdate?: { artifact: Artifact; append?: boolean } }[],
): string {
  const texts = new Map<string, string>();
  for (const { task, artifactUpdate } of events) {
    for (const { artifactId, parts } of artifactUpdate ? [artifactUpdate.artifact] : (task?.artifacts ?? [])) {
      const before = artifactUpdate?.append ? texts.get(artifactId) : "";
      texts.set(artifactId, before + parts.map(({ text }) => text).join(""));
    }
  }
  return [...texts.values()].join("");
}
