import { copyJson } from "../../../core/json.ts";
import { type Artifact, type Part, textOf } from "../../../core/parts.ts";
import { isSettled } from "../../../core/task.ts";
import type { PeerTask } from "../../../engine/peer.ts";
import { fromWireArtifact, fromWireParts, fromWireState } from "../wire/parts.ts";
import type { WireArtifact, WireEvent, WireStatus } from "../wire/schemas.ts";
import { questionsIn } from "./questions.ts";
import { type Target, tooLarge } from "./transport.ts";

type Status = Pick<PeerTask, "state" | "questions" | "together" | "parts">;

const WORKING: Status = { state: "working", questions: [], parts: [] };

/** Folds the events of one stream into a task. An event costs the same however many came before it. */
export class Tracker {
  readonly #target: Target;
  #ids = { id: "", contextId: "" };
  #status: Status | undefined;
  #artifacts: Artifact[] = [];
  /** Where each artifact is in the list, and about how many bytes it has. */
  readonly #places = new Map<string, { index: number; size: number }>();
  #size = 0;

  constructor(target: Target) {
    this.#target = target;
  }

  /** Gives the task as it is now. Until it pauses or ends, later events change its artifacts in place. */
  apply({ task, message, statusUpdate, artifactUpdate }: WireEvent): PeerTask {
    const { taskId = task?.id, contextId = task?.contextId } = statusUpdate ?? artifactUpdate ?? message ?? {};
    this.#ids = { id: this.#ids.id || taskId || "", contextId: this.#ids.contextId || contextId || "" };
    let appended: PeerTask["appended"];
    if (task) {
      // The transport has checked the size of a whole task.
      this.#artifacts = (task.artifacts ?? [])
        .filter(({ role }) => role !== "ROLE_USER")
        .map(fromWireArtifact)
        .map((one) => ({ ...one, parts: joined([], one.parts) }));
      this.#places.clear();
      for (const [index, { id }] of this.#artifacts.entries()) this.#places.set(id, { index, size: 0 });
      this.#size = 0;
    }
    const status = (task ?? statusUpdate)?.status;
    if (status) this.#status = fromStatus(status);
    else if (artifactUpdate) appended = this.#add(artifactUpdate.artifact, artifactUpdate.append);
    else if (message?.role !== "ROLE_USER") {
      // Alone it is the whole reply. Within a task's stream it is only the latest thing said.
      this.#status = {
        ...(this.#status ?? { state: "completed", questions: [] }),
        parts: fromWireParts(message?.parts),
      };
    }
    return this.#task(appended);
  }

  /** Takes the task to be at work, whatever it showed. */
  resume(): PeerTask {
    this.#status = WORKING;
    return this.#task(undefined);
  }

  #task(appended: PeerTask["appended"]): PeerTask {
    this.#status ??= WORKING;
    const task = { ...this.#ids, ...this.#status, artifacts: this.#artifacts, appended };
    // What ends up in the journal must fit in it.
    return isSettled(task.state) && !appended ? copyJson(task, "The agent's reply") : task;
  }

  #add(given: WireArtifact, append = false): PeerTask["appended"] {
    if (given.role === "ROLE_USER") return undefined;
    const chunk = fromWireArtifact(given);
    const place = this.#places.get(chunk.id) ?? { index: this.#artifacts.length, size: 0 };
    const earlier = append ? this.#artifacts[place.index] : undefined;
    const size = earlier ? place.size + sizeOf(chunk.parts) : JSON.stringify(given).length;
    this.#size += size - place.size;
    if (this.#size > this.#target.maxSize) throw tooLarge(this.#target);
    this.#places.set(chunk.id, { ...place, size });
    const count = earlier?.parts.length;
    const parts = joined(earlier?.parts ?? [], chunk.parts);
    this.#artifacts[place.index] = { ...earlier, ...chunk, parts };
    return count === parts.length
      ? { id: chunk.id, text: chunk.parts.map((part) => textOf([part])).join("") }
      : undefined;
  }
}

function sizeOf(parts: Part[]): number {
  return parts.reduce((sum, part) => sum + (isPlainText(part) ? part.text : JSON.stringify(part)).length, 0);
}

function isPlainText(part: Part): part is Extract<Part, { type: "text" }> {
  return part.type === "text" && !part.name && !part.signature;
}

/** Adds to `parts`. Neighbouring text parts of one artifact are the chunks of one text. */
function joined(parts: Part[], more: Part[]): Part[] {
  for (const part of more) {
    const last = parts.at(-1);
    const goesOn = isPlainText(part) && last?.type === "text" && last.trace === part.trace;
    if (goesOn && (part.mediaType ?? last.mediaType) === last.mediaType) {
      parts[parts.length - 1] = { ...last, text: last.text + part.text };
    } else parts.push(part);
  }
  return parts;
}

function fromStatus({ state: given, message, timestamp }: WireStatus): Status {
  const state = fromWireState(given);
  const said = message?.role === "ROLE_USER" ? undefined : message;
  const parts = fromWireParts(said?.parts);
  if (state !== "input-required" && state !== "auth-required") return { state, questions: [], parts };
  return { state, parts, ...questionsIn(parts, said?.messageId ?? timestamp ?? "", state === "auth-required") };
}
