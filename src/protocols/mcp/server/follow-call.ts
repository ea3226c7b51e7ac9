import { isFinal, isSettled, type Task } from "../../../core/task.ts";
import type { Engine } from "../../../engine/engine.ts";
import type { Watch } from "../../../engine/watch.ts";
import { META, STATELESS } from "../revisions.ts";
import type { Asker } from "./asker.ts";
import type { Channel } from "./channel.ts";
import { askableBy, type Client } from "./client.ts";
import { requestFor, takeReplies, type Untaken } from "./input-requests.ts";
import { Relay } from "./relay.ts";
import { stateFor } from "./request-state.ts";
import type { Result } from "./results.ts";
import { handleFor } from "./task-handles.ts";

/** How many answers in a row may fail to fit before an older client is no longer asked. It may have no person. */
const MAX_MISFITS = 3;
/** How long a stored call may run before a client that takes task handles is given one. */
const HANDLE_AFTER_MS = 100;

/** A request that runs, or waits on, a task. */
export interface Call {
  engine: Engine;
  asker: Asker;
  channel: Channel;
  client: Client;
  params: Record<string, unknown>;
  meta: Record<string, unknown> | undefined;
}

export interface Following {
  /** Makes the result, from a task that has ended or that this client cannot help on. */
  finish(task: Task): Result;
  /** Whether the request may end in a task handle. */
  handles?: boolean;
  /** Whether the request only waits on a task that has a handle, and so cannot cancel it. */
  related?: boolean;
}

/** Follows a task to the request's result, carrying its questions to the client. Gives nothing if the caller stops. */
export async function follow(call: Call, first: Watch, how: Following): Promise<Result | undefined> {
  const { engine, channel, client, params, meta } = call;
  const { id } = first.task;
  const stateless = client.revision === STATELESS;
  const related = how.related ? { [META.relatedTask]: { taskId: id } } : undefined;
  const logLevel = async () => (stateless ? meta?.[META.logLevel] : ((await channel.settings.get("level")) ?? "info"));
  const relay = new Relay(channel, meta?.progressToken, logLevel, related);
  let watch = first;
  const hold = (next: Watch) => {
    watch = next;
    if (channel.stopped) channel.onStop?.();
    return next;
  };
  channel.onStop = () => {
    watch.close();
    if (channel.stopped === "cancelled" && !related) engine.abandon(id);
  };

  let replies = stateless ? params.inputResponses : undefined;
  let untaken: Untaken | undefined;
  for (let misfits = 0; ; watch = await engine.watch(id, isSettled)) {
    hold(watch);
    const timer = how.handles ? setInterval(() => engine.isStored(id) && watch.close(), HANDLE_AFTER_MS) : undefined;
    const task = await (timer ? relay.run(watch).finally(() => clearInterval(timer)) : relay.run(watch));
    if (channel.stopped) return undefined;
    if (!task) return handleFor(await engine.get(id), client);
    if (task.questions.length === 0 || task.state === "parked") return how.finish(task);

    if (replies !== undefined) {
      // With no state nothing has been shown, so a reply can only be to a form that the tool's author gave a name.
      const named = task.questions.filter((open) => open.kind === "input" && !/^q\d|~/.test(open.id));
      const questions = params.requestState === undefined ? named : first.task.questions;
      untaken = await takeReplies(engine, { id, questions }, replies);
      replies = undefined;
      continue;
    }
    const askable = askableBy(client, task.questions);
    // A caller that sends a key outlives its connections, and a handle lets it cancel or hear of an answer meanwhile.
    if (how.handles && meta?.[META.idempotencyKey] !== undefined) return handleFor(task, client);
    const [question] = askable;
    if (!question || untaken?.dismissed || misfits === MAX_MISFITS) return how.finish(task);
    if (stateless) {
      const requests = askable.map((open) => [open.id, requestFor(open, STATELESS, untaken?.problems.get(open.id))]);
      return {
        resultType: "input_required",
        inputRequests: Object.fromEntries(requests),
        requestState: stateFor(task),
      };
    }
    const request = requestFor(question, client.revision, untaken?.problems.get(question.id));
    if (related) request.params._meta = { ...(request.params._meta as object), ...related };
    untaken = await call.asker.ask(hold(await engine.watch(id, isFinal)), question, request, { channel, relay });
    misfits = untaken?.problems.has(question.id) ? misfits + 1 : 0;
  }
}
