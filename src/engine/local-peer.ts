import { HawserError } from "../core/errors.ts";
import type { Link } from "../core/records.ts";
import { isFinal, REPLY_ID, type Task } from "../core/task.ts";
import type { Agent } from "./definitions.ts";
import type { Engine } from "./engine.ts";
import { type Peer, PeerError, type PeerMessage, type PeerTask } from "./peer.ts";
import type { Run } from "./run.ts";

/** An agent of this process as a peer. What it is given is a task of its own, for the same user. */
export class LocalPeer implements Peer {
  readonly name: string;
  readonly description: string;
  readonly deduplicates = true;
  readonly #engine: Engine;
  readonly #parent: Run;

  constructor(engine: Engine, agent: Pick<Agent, "name" | "description">, parent: Run) {
    this.name = agent.name;
    this.description = agent.description;
    this.#engine = engine;
    this.#parent = parent;
  }

  async *send(message: PeerMessage, signal: AbortSignal): AsyncIterable<PeerTask> {
    const { user, offers, id: parent } = this.#parent.ledger.task.created;
    const { id, contextId, metadata, trail } = message;
    const sent =
      "parts" in message
        ? this.#engine.submit({
            kind: "agent",
            name: this.name,
            message: { id, role: "user", parts: message.parts, metadata },
            contextId,
            user,
            offers,
            key: id,
            parent,
            trail,
            untrusted: this.#parent.untrusted || undefined,
          })
        : this.#engine.answer(message.taskId, { id, answers: message.answers });
    const watch = await sent.catch(asTrouble);
    watch.close();
    yield* this.watch(watch.task.id, signal);
  }

  async *watch(taskId: string, signal: AbortSignal): AsyncIterable<PeerTask> {
    for (let woken = false; !signal.aborted;) {
      const watch = await this.#engine.watch(taskId, isFinal).catch(asTrouble);
      const close = () => watch.close();
      signal.addEventListener("abort", close);
      if (signal.aborted) close();
      // A task whose agent no other agent lists is parked at start, until its parent brings the agent along.
      if (!woken && watch.task.state === "parked") {
        woken = true;
        this.#engine.wake(taskId);
      }
      const task = toPeerTask(watch.task);
      yield task;
      // Text and progress are passed on as they are. For anything else a new snapshot is simpler than a fold.
      for (;;) {
        const { value: event } = await watch.next().catch(asTrouble);
        if (event?.type === "text" && !event.replace) yield { ...task, appended: { id: REPLY_ID, text: event.text } };
        else if (event?.type === "progress") yield { ...task, parts: textParts(event.message), appended: { text: "" } };
        else if (event?.type !== "log") break;
      }
      close();
      signal.removeEventListener("abort", close);
    }
  }

  async cancel({ taskId, messageId }: Link): Promise<void> {
    const user = this.#parent.ledger.task.created.user;
    const id = taskId ?? (await this.#engine.findByKey({ name: this.name, user, key: messageId }));
    try {
      if (id) await this.#engine.cancel(id);
    } catch (error) {
      if (!(error instanceof HawserError && (error.code === "finished" || error.code === "not-found"))) throw error;
    }
  }
}

function textParts(text: string | undefined): PeerTask["parts"] {
  return text ? [{ type: "text", text }] : [];
}

function toPeerTask({ id, contextId, state, questions, artifacts, error, note, usage, untrusted }: Task): PeerTask {
  const parts = textParts(state === "parked" ? undefined : (error ?? note));
  return { id, contextId, state, questions, artifacts, parts, usage, untrusted };
}

/** An answer that comes too late is lost in the same way as one that was not acknowledged: look again. */
function asTrouble(error: unknown): never {
  if (!(error instanceof HawserError) || error.code === "invalid") throw error;
  throw new PeerError(error.code === "not-found" ? "gone" : "lost", error.message, { cause: error });
}
