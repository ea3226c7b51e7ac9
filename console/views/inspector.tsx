import { useEffect, useMemo, useState } from "preact/hooks";
import { parseJson } from "../../src/core/json.ts";
import { RESULT_ID } from "../../src/core/task.ts";
import type { PeerReport, Report } from "../../src/inspector/report.ts";
import type { Logged } from "../../src/inspector/session.ts";
import { type ApiError, api, newId, query } from "../api.ts";
import { type Loaded, useAction, usePolled, useTask } from "../hooks.ts";
import { Code, Empty, Problem } from "../parts/basics.tsx";
import { Conversation } from "../parts/conversation.tsx";
import { dataIn, request } from "../parts/requests.ts";
import { Standing } from "../parts/turn.tsx";
import { Server } from "./server.tsx";

const MOST_MESSAGES = 500;

interface Connection {
  path: string;
  /** That of the task which describes it. */
  report: string;
  noCard?: string;
}

function headersIn(text: string): Record<string, string> {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  return Object.fromEntries(
    lines.map((line) => {
      const [, name, value = ""] = /^\s*([\w-]+)\s*:\s*(.*?)\s*$/.exec(line) ?? [];
      if (!name) throw new Error("Write each header on a line, as Name: value");
      return [name.toLowerCase(), value];
    }),
  );
}

export function Inspector() {
  const [connection, setConnection] = useState<Connection>();
  const { busy, error, run } = useAction();
  useEffect(() => () => void (connection && api(`${connection.path}/close`, {}).catch(() => {})), [connection]);
  const connect = (target: () => object) =>
    run(async () => {
      setConnection(undefined);
      const { id, noCard } = await api<{ id: string; noCard?: string }>("inspector", target());
      const path = `inspector/${id}`;
      setConnection({ path, noCard, report: await request(path, { type: "report" }) });
    });
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const data = new FormData(event.target as HTMLFormElement);
    void connect(() => ({ url: data.get("url"), headers: headersIn(String(data.get("headers"))) }));
  }
  return (
    <div class="view">
      <header>
        <h1>Inspector</h1>
      </header>
      <form class="connect" onSubmit={submit}>
        <input name="url" type="url" required aria-label="URL" placeholder="The URL of an MCP server or an A2A agent" />
        <button type="submit" class="primary" disabled={busy}>
          Connect
        </button>
        <button type="button" disabled={busy} onClick={() => connect(() => ({}))}>
          This app
        </button>
        <details>
          <summary>Headers</summary>
          <textarea name="headers" class="json" rows={2} aria-label="Headers" placeholder="Authorization: Bearer …" />
        </details>
      </form>
      <Problem error={error} />
      {connection && <Connected key={connection.path} connection={connection} />}
      {!connection && !busy && (
        <Empty title="Look inside a server or an agent">Browse what it offers, call it, and read every message.</Empty>
      )}
    </div>
  );
}

function Connected({ connection: { path, report: task, noCard } }: { connection: Connection }) {
  const { value, error } = useTask(task);
  const report = value?.state === "completed" ? dataIn<Report>(value, ({ id }) => id === RESULT_ID) : undefined;
  const messages = useMessages(path);
  const lost = (messages.error as ApiError | undefined)?.status === 404 ? messages.error : undefined;
  const self = Object(report?.protocol === "mcp" ? report.info : report?.card);
  return (
    <>
      <Problem error={error ?? lost} />
      {value && !report && <Standing path={task} task={value} />}
      {value?.state === "failed" && <Problem error={noCard} />}
      {report && (
        <section class="card">
          <header>
            <h2>
              {String(self.name ?? "A server")} <small>{String(self.version ?? "")}</small>
            </h2>
            <span class="badge good">
              {report.protocol === "mcp" ? `MCP ${report.revision}` : `A2A ${report.version}, ${report.binding}`}
            </span>
          </header>
          <p class="muted">{report.protocol === "mcp" ? report.instructions : self.description}</p>
          <div class="buttons">
            {report.features.map((feature) => (
              <code key={feature}>{feature}</code>
            ))}
          </div>
          {report.problems.map(({ level, message }) => (
            <p key={message} class={`problem ${level}`}>
              {message}
            </p>
          ))}
        </section>
      )}
      {report?.protocol === "mcp" && <Server path={path} report={report} />}
      {report?.protocol === "a2a" && <Peer path={path} report={report} />}
      <Messages messages={messages.value ?? []} />
    </>
  );
}

function Peer({ path, report: { card } }: { path: string; report: PeerReport }) {
  const contextId = useMemo(newId, []);
  return (
    <div class="split">
      <div class="card">
        <h3>Skills</h3>
        {(card.skills as { name?: string; description?: string }[]).map(({ name, description }) => (
          <p key={name}>
            <strong>{name}</strong> <span class="muted">{description}</span>
          </p>
        ))}
        <details>
          <summary>Card</summary>
          <Code value={card} />
        </details>
      </div>
      <div class="card peer-chat">
        <Conversation base={`${path}/tasks`} agent="peer" contextId={contextId}>
          <Empty title="Send it a message" />
        </Conversation>
      </div>
    </div>
  );
}

function useMessages(path: string): Loaded<Logged[]> {
  return usePolled<Logged[]>(path, async (signal, last = []) => {
    const more = await api<Logged[]>(`${path}/messages${query({ after: last.at(-1)?.number })}`, undefined, signal);
    return [...last, ...more].slice(-MOST_MESSAGES);
  });
}

function Messages({ messages }: { messages: Logged[] }) {
  return (
    <section aria-label="Messages">
      <h2>Messages</h2>
      <div class="timeline">
        {messages.toReversed().map((message) => (
          <MessageRow key={message.number} message={message} />
        ))}
      </div>
    </section>
  );
}

function MessageRow({ message: { at, direction, text } }: { message: Logged }) {
  const [open, setOpen] = useState(false);
  return (
    <details class="message" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <span class={`badge ${direction === "sent" ? "busy" : direction === "note" ? "warn" : ""}`}>{direction}</span>
        <code>{text.replace('"jsonrpc":"2.0",', "").slice(0, 200)}</code>
        <small>{new Date(at).toLocaleTimeString()}</small>
      </summary>
      {open && <Code value={parseJson(text) ?? text} />}
    </details>
  );
}
