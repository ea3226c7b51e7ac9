import type { AGUIEvent, Message } from "@ag-ui/core";
import { isObject, type Json } from "../../core/json.ts";
import { type Artifact, type Part, textOf } from "../../core/parts.ts";
import { surfaceMessagesIn } from "../../core/surfaces.ts";
import { REPLY_ID, type Task, type TaskEvent } from "../../core/task.ts";
import { idOf } from "./questions.ts";
import { partId, type Surfaces } from "./surfaces.ts";

type Spelt<E> = E extends { type: infer T extends string } ? Omit<E, "type"> & { type: `${T}` } : never;
/** An event, with its type as a plain string. */
export type WireEvent = Spelt<AGUIEvent>;

/**
 * One task's output as events. Ids are made from the task's, so the messages that a page sends back show how far it
 * has got, and it is told only the rest. Text cannot be taken back, so what replaces it is a new message.
 */
export class TaskEvents {
  readonly #task: Task;
  readonly #send: (event: WireEvent) => void;
  readonly #surfaces: Surfaces;
  /** The ids of the messages and tool calls that the page has. */
  readonly #known = new Set<string>();
  /** How many messages of text it has, and the last one, with where in the reply that starts. */
  #count = 0;
  #last = { offset: 0, text: "" };
  #length = 0;
  #open: string | undefined;

  constructor(task: Task, messages: Message[], surfaces: Surfaces, send: (event: WireEvent) => void) {
    this.#surfaces = surfaces;
    this.#task = task;
    this.#send = send;
    const prefix = `${task.id}:text:`;
    for (const message of messages) {
      this.#known.add(message.id);
      if (message.role !== "assistant") continue;
      for (const { id } of message.toolCalls ?? []) this.#known.add(id);
      if (!message.id.startsWith(prefix)) continue;
      this.#count++;
      this.#last = { offset: Number.parseInt(message.id.slice(prefix.length), 10), text: message.content ?? "" };
    }
  }

  /** Tells what the task had put out before it was watched. */
  async catchUp(): Promise<void> {
    for (const artifact of this.#task.artifacts) {
      if (artifact.id !== REPLY_ID) {
        await this.#artifact(artifact);
        continue;
      }
      const [reply, { offset, text }] = [textOf(artifact.parts), this.#last];
      this.#length = reply.startsWith(text, offset) ? offset + text.length : 0;
      this.#text(reply.slice(this.#length));
    }
  }

  async take(event: TaskEvent): Promise<void> {
    if (event.type === "text") {
      if (event.replace) {
        this.endText();
        this.#length = 0;
      }
      this.#text(event.text);
    } else if (event.type === "artifact") await this.#artifact(event.artifact);
    else if (event.type === "progress") {
      const { message, done, total } = event;
      this.#activity(`${this.#task.id}:progress`, "progress", { message, done, total });
    }
  }

  /** Asks for the page's tools that the task waits on, and gives the ids of those calls. */
  calls({ id, questions }: Task): string[] {
    return questions
      .filter(({ kind }) => kind === "call")
      .map((question) => {
        this.#call(idOf(id, question), question.tool as string, question.args);
        return idOf(id, question);
      });
  }

  endText(): void {
    if (this.#open) this.#send({ type: "TEXT_MESSAGE_END", messageId: this.#open });
    this.#open = undefined;
  }

  #text(delta: string): void {
    if (delta === "") return;
    if (!this.#open) {
      this.#open = `${this.#task.id}:text:${this.#length}:${this.#count++}`;
      this.#send({ type: "TEXT_MESSAGE_START", messageId: this.#open, role: "assistant" });
    }
    this.#length += delta.length;
    this.#send({ type: "TEXT_MESSAGE_CONTENT", messageId: this.#open, delta });
  }

  async #artifact({ id, name, description, parts }: Artifact): Promise<void> {
    for (const [index, part] of parts.entries()) {
      const messageId = partId(this.#task.id, id, index);
      const operations = surfaceMessagesIn(part);
      if (operations) {
        for (const surface of await this.#surfaces.take(messageId, operations))
          this.#activity(surface.messageId, "a2ui-surface", { a2ui_operations: surface.operations });
      } else if (part.trace === "plan") this.#activity(messageId, "plan", part.type === "data" ? part.data : {});
      else if (part.trace) this.#trace(messageId, part);
      else if (part.type === "text" && name === undefined) this.#say(messageId, part.text);
      else this.#activity(messageId, "artifact", { name, description, part });
    }
  }

  #say(messageId: string, delta: string): void {
    if (this.#known.has(messageId) || delta === "") return;
    this.endText();
    this.#send({ type: "TEXT_MESSAGE_START", messageId, role: "assistant" });
    this.#send({ type: "TEXT_MESSAGE_CONTENT", messageId, delta });
    this.#send({ type: "TEXT_MESSAGE_END", messageId });
  }

  #trace(messageId: string, part: Part): void {
    if (this.#known.has(messageId)) return;
    if (part.type === "text" && part.text !== "") {
      this.#send({ type: "REASONING_START", messageId });
      this.#send({ type: "REASONING_MESSAGE_START", messageId, role: "reasoning" });
      this.#send({ type: "REASONING_MESSAGE_CONTENT", messageId, delta: part.text });
      this.#send({ type: "REASONING_MESSAGE_END", messageId });
      this.#send({ type: "REASONING_END", messageId });
    }
    if (part.type !== "data" || !isObject(part.data)) return;
    const { id, name, args, response = null } = part.data;
    // A page runs any call that names one of its tools, so it hears of those only when it is asked to.
    if (this.#task.history[0]?.tools?.some((tool) => tool.name === name)) return;
    const toolCallId = `${this.#task.id}:trace:${id}`;
    if (part.trace === "tool-call") this.#call(toolCallId, String(name), args);
    else this.#send({ type: "TOOL_CALL_RESULT", messageId, toolCallId, content: JSON.stringify(response) });
  }

  #call(toolCallId: string, toolCallName: string, args: Json = {}): void {
    if (this.#known.has(toolCallId)) return;
    this.endText();
    this.#send({ type: "TOOL_CALL_START", toolCallId, toolCallName });
    this.#send({ type: "TOOL_CALL_ARGS", toolCallId, delta: JSON.stringify(args) });
    this.#send({ type: "TOOL_CALL_END", toolCallId });
  }

  #activity(messageId: string, activityType: string, content: unknown): void {
    this.#send({ type: "ACTIVITY_SNAPSHOT", messageId, activityType, content: isObject(content) ? content : {} });
  }
}
