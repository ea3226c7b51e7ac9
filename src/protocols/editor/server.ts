import {
  type AgentContext,
  agent,
  type ClientCapabilities,
  type NewSessionRequest,
  PROTOCOL_VERSION,
  RequestError,
  type ResumeSessionRequest,
  type Stream,
} from "@agentclientprotocol/sdk";
import { checkStorable, newId } from "../../core/ids.ts";
import type { Json } from "../../core/json.ts";
import type { Question } from "../../core/question.ts";
import type { Kit } from "../../engine/definitions.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Program } from "../../engine/program.ts";
import { EditorSession } from "./session.ts";

/** One session's editor. */
export interface Editor extends Pick<NewSessionRequest, "cwd" | "mcpServers"> {
  client: AgentContext;
  sessionId: string;
  can: ClientCapabilities;
}

/** The parts that are MCP's, which this protocol borrows. */
export interface Borrowed {
  /** The editor's files and servers, as tools. */
  tools(editor: Editor): Kit["tools"];
  form(editor: Editor, question: Question): Promise<Json | undefined>;
}

function unknown(sessionId: string): RequestError {
  return new RequestError(-32002, "There is no such session", { sessionId });
}

/** Serves an agent until the editor closes the connection. */
export function serveEditor(engine: Engine, name: string, stream: Stream, borrowed: Borrowed): Promise<void> {
  const program = engine.program as Program;
  const sessions = new Map<string, EditorSession>();
  let can: ClientCapabilities = {};

  async function open({ sessionId, cwd, mcpServers = [] }: ResumeSessionRequest, client: AgentContext, isNew = false) {
    checkStorable(sessionId);
    const editor = { client, sessionId, can, cwd, mcpServers };
    const form = (question: Question) => borrowed.form(editor, question);
    const session = new EditorSession({ engine, agent: name, sessionId, client, form });
    if (!isNew && !(await session.rejoin()) && !sessions.has(sessionId)) throw unknown(sessionId);
    program.lend(sessionId, borrowed.tools(editor));
    sessions.set(sessionId, session);
    return session;
  }

  return agent({ name })
    .onRequest("initialize", ({ params }) => {
      can = params.clientCapabilities ?? {};
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: { name, version: program.app.version },
        agentCapabilities: {
          loadSession: true,
          sessionCapabilities: { resume: {}, close: {} },
          promptCapabilities: { image: true, audio: true, embeddedContext: true },
          mcpCapabilities: { http: true, sse: true },
        },
      };
    })
    .onRequest("session/new", async ({ params, client }) => {
      const sessionId = newId();
      await open({ ...params, sessionId }, client, true);
      return { sessionId };
    })
    .onRequest("session/load", async ({ params, client }) => (await open(params, client)).replay())
    .onRequest("session/resume", ({ params, client }) => open(params, client).then(() => ({})))
    .onRequest("session/close", ({ params: { sessionId } }) => {
      sessions.get(sessionId)?.cancel();
      // That ends the session's servers.
      if (sessions.delete(sessionId)) program.lend(sessionId, []);
    })
    .onRequest("session/prompt", async ({ params: { sessionId, prompt } }) => {
      const session = sessions.get(sessionId);
      if (!session) throw unknown(sessionId);
      return { stopReason: await session.prompt(prompt) };
    })
    .onNotification("session/cancel", ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(stream).closed;
}
