import { HawserError } from "../../core/errors.ts";
import { eventsBetween } from "../../core/events.ts";
import { newId } from "../../core/ids.ts";
import { type Part, withoutTraces } from "../../core/parts.ts";
import { parsed } from "../../core/schema.ts";
import type { Task } from "../../core/task.ts";
import type { Agent } from "../../engine/definitions.ts";
import type { Engine } from "../../engine/engine.ts";
import { notFound } from "../../engine/residents.ts";
import type { Watch } from "../../engine/watch.ts";
import { EventStream } from "../../http/event-stream.ts";
import { type Exchange, readJson, STATUS_OF, segmentsOf, sendJson } from "../../http/exchange.ts";
import type { Protocol } from "../protocol.ts";
import { createRequest, fromInput, fromMessage, resumeRequest, toMessage, toPart, toRun, wireName } from "./wire.ts";

// The entry point "hawser/agent-communication".

/** Serves the app's agents beneath `/acp`, to clients of the Agent Communication Protocol. */
export function agentCommunication(): Protocol {
  async function serve(exchange: Exchange, engine: Engine): Promise<void> {
    try {
      await route(exchange, engine);
    } catch (error) {
      if (!(error instanceof HawserError) || exchange.response.headersSent) throw error;
      const status = STATUS_OF[error.code];
      const code = status === 404 ? "not_found" : status < 429 ? "invalid_input" : "server_error";
      sendJson(exchange.response, status, JSON.stringify({ code, message: error.message }));
    }
  }
  return { kind: "protocol", routes: { "/acp/*": { serve: (exchange, { engine }) => serve(exchange, engine) } } };
}

function manifestOf({ name, description }: Agent): object {
  return { name: wireName(name), description, input_content_types: ["*/*"], output_content_types: ["*/*"] };
}

async function route(exchange: Exchange, engine: Engine): Promise<void> {
  const { request, response, user } = exchange;
  const [, collection, id = "", action] = segmentsOf(exchange);
  const reply = (json: object, status = 200) => sendJson(response, status, JSON.stringify(json));
  const agents = engine.program?.app.agents ?? [];
  function agentCalled(name: string): Agent {
    const found = agents.find((agent) => wireName(agent.name) === name);
    if (!found) throw new HawserError("not-found", `There is no agent "${name.slice(0, 100)}"`);
    return found;
  }
  /** To a caller, no task exists but their own of an agent that is served. */
  async function own(): Promise<Task> {
    const task = await engine.get(id, { user });
    if (task.kind !== "agent" || task.parent || !agents.some(({ name }) => name === task.name)) throw notFound(id);
    return task;
  }

  switch ([request.method, collection, id && "id", action].filter(Boolean).join(" ")) {
    case "GET ping":
      return reply({});
    case "GET agents":
      return reply({ agents: agents.map(manifestOf) });
    case "GET agents id":
      return reply(manifestOf(agentCalled(id)));
    case "GET runs id":
      return reply(toRun(await own()));
    case "POST runs id cancel":
      return reply(toRun(await engine.cancel((await own()).id)), 202);
    case "POST runs": {
      const { agent_name, session_id, session, input, mode } = parsed(
        createRequest,
        await readJson(exchange),
        "The run",
      );
      const message = { id: newId(), role: "user" as const, parts: fromInput(input) };
      const { name } = agentCalled(agent_name);
      return respond(
        exchange,
        mode,
        await engine.submit({ kind: "agent", name, user, message, contextId: session_id ?? session?.id }),
      );
    }
    case "POST runs id": {
      const { await_resume, mode } = parsed(resumeRequest, await readJson(exchange), "The resumption");
      const before = await own();
      return respond(
        exchange,
        mode,
        await engine.answer(id, { parts: fromMessage(await_resume.message), askAgain: true }),
        before,
      );
    }
    default:
      throw new HawserError("not-found", "There is nothing at this path");
  }
}

/** `before` is the task as a caller who resumes it has seen it. The task does not depend on the response. */
async function respond(exchange: Exchange, mode: string, watch: Watch, before?: Task): Promise<void> {
  const { response } = exchange;
  response.once("close", () => watch.close());
  if (mode === "async" || response.destroyed) watch.close();
  if (mode !== "stream")
    return sendJson(
      response,
      mode === "async" ? 202 : 200,
      JSON.stringify(toRun((await watch.settled()) ?? watch.task)),
    );

  const stream = new EventStream(exchange);
  const send = (type: string, fields: object) => stream.send(JSON.stringify({ type, ...fields }));
  const run = {
    ...toRun(watch.task),
    status: "in-progress",
    await_request: undefined,
    error: undefined,
    finished_at: undefined,
  };
  if (!before) await send("run.created", { run: { ...run, status: "created", output: [] } });
  await send("run.in-progress", { run });
  let said: Part[] = [];
  async function complete(): Promise<void> {
    if (said.length > 0) await send("message.completed", { message: toMessage(watch.task, said) });
    said = [];
  }
  for (const events of [eventsBetween(before, watch.task), watch]) {
    for await (const event of events) {
      // Text cannot be taken back, so what replaces it is a new message.
      if (event.type === "text" && event.replace) await complete();
      const parts: Part[] =
        event.type === "text"
          ? [{ type: "text", text: event.text }]
          : event.type === "artifact"
            ? withoutTraces(event.artifact.parts)
            : [];
      for (const part of parts) {
        if (said.push(part) === 1) await send("message.created", { message: toMessage(watch.task, []) });
        await send("message.part", { part: toPart(part) });
      }
    }
  }
  await complete();
  const last = watch.last && toRun(watch.last);
  stream.end(last && JSON.stringify({ type: `run.${last.status}`, run: last }));
}
