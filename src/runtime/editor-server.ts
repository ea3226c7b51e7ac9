import { realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { McpServer, Stream } from "@agentclientprotocol/sdk";
import { tool } from "../agents/tool.ts";
import { ensure } from "../core/options.ts";
import type { Kit, Toolset } from "../engine/definitions.ts";
import type { Engine } from "../engine/engine.ts";
import { type Borrowed, type Editor, serveEditor } from "../protocols/editor/server.ts";
import { mcp } from "../protocols/mcp/client/mcp.ts";
import { answerFromForm, toElicitation } from "../protocols/mcp/forms.ts";
import { STATELESS } from "../protocols/mcp/revisions.ts";
import type { App } from "./app.ts";

const path = { type: "string", description: "Absolute, or relative to the project" } as const;

/** Where a path leads once its links are followed. One that is not on the disk leads through its folder. */
function real(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return dirname(path) === path ? path : join(real(dirname(path)), basename(path));
  }
}

function fileTools({ client, sessionId, can, cwd }: Editor): Kit["tools"] {
  const at = (given: string) => ({ sessionId, path: resolve(cwd, given) });
  const outside = (given: string) => /^\.\.([\\/]|$)|^[a-z]:/i.test(relative(real(cwd), real(resolve(cwd, given))));
  const read = tool({
    name: "read_text_file",
    description: `Reads a file as the editor has it, with unsaved changes. The project is at ${cwd}.`,
    input: {
      type: "object",
      properties: { path, line: { type: "integer" }, limit: { type: "integer" } },
      required: ["path"],
    },
    effect: "read",
    untrusted: true,
    approve: (args) => outside(args.path),
    run: async ({ path, line, limit }) =>
      (await client.request("fs/read_text_file", { ...at(path), line, limit })).content,
  });
  const write = tool({
    name: "write_text_file",
    description: "Replaces a file's content through the editor, or creates the file.",
    input: { type: "object", properties: { path, content: { type: "string" } }, required: ["path", "content"] },
    approve: true,
    run: ({ path, content }) => client.request("fs/write_text_file", { ...at(path), content }).then(() => "Written."),
  });
  return [...(can.fs?.readTextFile ? [read] : []), ...(can.fs?.writeTextFile ? [write] : [])];
}

function mount(server: McpServer, cwd: string): Toolset {
  const record = (pairs: { name: string; value: string }[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const name = server.name.replace(/[^\w.-]+|^\W/g, "_").slice(0, 64) || "server";
  if ("command" in server)
    return mcp({ name, command: server.command, args: server.args, env: record(server.env), cwd });
  return mcp({ name, url: server.url, headers: record(server.headers), transport: server.type });
}

const BORROWED: Borrowed = {
  tools: (editor) => [...fileTools(editor), ...editor.mcpServers.map((server) => mount(server, editor.cwd))],
  async form({ client, sessionId, can }, question) {
    if (!can.elicitation?.form || question.url !== undefined) return undefined;
    const { _meta, ...params } = toElicitation(question, STATELESS).params;
    const reply = await client.request("elicitation/create", { ...params, sessionId } as never);
    return reply.action === "accept" || reply.action === "decline"
      ? answerFromForm(question, { ...reply, content: Object(reply).content ?? undefined } as never)
      : undefined;
  },
};

/** Serves the app's first agent to an editor, until that closes the connection. */
export function serveToEditor(engine: Engine, app: App, stream: Stream): Promise<void> {
  ensure(app.agents[0], `App "${app.name}" has no agent to put into an editor`);
  return serveEditor(engine, app.agents[0].name, stream, BORROWED);
}
