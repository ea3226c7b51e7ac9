import { AsyncLocalStorage } from "node:async_hooks";
import {
  type AskOptions,
  type Callable,
  type CallOptions,
  type Context,
  type Delegate,
  type DelegateOptions,
  EFFECTS,
  type NewArtifact,
  type StepOptions,
  type ToolInfo,
  type Turn,
} from "../core/context.ts";
import { messageOf } from "../core/errors.ts";
import { copyJson, type Json, type Stored, toJson } from "../core/json.ts";
import type { Memories, State } from "../core/memory.ts";
import { checkName } from "../core/options.ts";
import { file, type Input, type Message, type Part, type Result, textOf, toParts, toResult } from "../core/parts.ts";
import { handled } from "../core/promises.ts";
import { sampledText, toSampleRequest } from "../core/sampling.ts";
import type { Schema } from "../core/schema.ts";
import type { Signal } from "../core/stop.ts";
import type { LogLevel, Progress, User } from "../core/task.ts";
import { sumUsage } from "../core/usage.ts";
import { askPerson, borrow, sendPersonTo } from "./asking.ts";
import { callSpec, delegate, outputFromAnswer } from "./calls.ts";
import type { Agent, RemoteAgent, Tool } from "./definitions.ts";
import { toHistory, toTurn } from "./history.ts";
import { conversationHolder, reachInSteps, userHolder } from "./holders.ts";
import { memoriesAt } from "./memories.ts";
import type { Peer } from "./peer.ts";
import type { Program } from "./program.ts";
import { stateAt } from "./state.ts";
import type { Step } from "./step.ts";

const current = new AsyncLocalStorage<Step>();

/** Runs user code as the body of a step. A context that it captured from outside then belongs to this step too. */
export function inside<T>(step: Step, body: (ctx: Context) => T): T {
  step.ownWork = true;
  return step.parent ? current.run(step, body, step.context) : body(step.context);
}

/** The methods are bound, so that users can take them apart: `async run({ step, ask })`. */
export class StepContext implements Context {
  readonly #own: Step;
  #message: Message | undefined;
  #turns: Turn[] | undefined;
  #history: Message[] | undefined;

  constructor(step: Step) {
    this.#own = step;
  }

  get #step(): Step {
    const step = current.getStore();
    return step?.run === this.#own.run ? step : this.#own;
  }

  /** The W3C trace context of the step that a context is now for. */
  static traceparentOf(ctx: Context): string | undefined {
    return #own in ctx ? ctx.#step.traceparent : undefined;
  }

  /** A remote agent, as the context's runtime and user reach it. */
  static reach(ctx: Context, agent: RemoteAgent): Promise<Peer> {
    return (ctx as StepContext).#own.run.program.reach(agent, ctx);
  }

  static programOf(ctx: Context): Program {
    return (ctx as StepContext).#own.run.program;
  }

  /** Like the context's signal, and cheaper. */
  static stopOf(ctx: Context): Signal {
    return (ctx as StepContext).#own.run.stop;
  }

  /**
   * A read step of ours that runs beside no other. Its commit is waited for by the next step, and not by its caller.
   * Its value must be JSON already, and is not copied.
   */
  static eagerStep<T>(ctx: Context, name: string, fn: (ctx: Context) => Promise<T>): Promise<T> {
    const body = (step: Step) => step.enter("read").then(() => inside(step, fn));
    return (ctx as StepContext).#step.child({ name, eager: true, body });
  }

  get taskId(): string {
    return this.#own.run.id;
  }

  get contextId(): string {
    return this.#own.run.ledger.task.created.contextId;
  }

  get message(): Message {
    this.#message ??= copyJson(this.#own.run.ledger.task.created.message);
    return this.#message;
  }

  get text(): string {
    return textOf(this.#own.run.ledger.task.created.message.parts);
  }

  get turns(): readonly Turn[] {
    this.#turns ??= this.#own.run.earlierTurns.map(toTurn);
    return this.#turns;
  }

  get history(): Message[] {
    this.#history ??= toHistory(this.turns);
    return this.#history;
  }

  get user(): User | undefined {
    return copyJson(this.#own.run.ledger.task.created.user);
  }

  get signal(): AbortSignal {
    return this.#own.run.signal;
  }

  get idempotencyKey(): string {
    return this.#step.idempotencyKey;
  }

  get state(): State {
    return stateAt(reachInSteps(() => this.#step, "state", conversationHolder));
  }

  get userState(): State {
    return stateAt(reachInSteps(() => this.#step, "userState", userHolder));
  }

  get memory(): Memories {
    return memoriesAt(reachInSteps(() => this.#step, "memory", userHolder));
  }

  get step(): Context["step"] {
    return <T>(name: string, fn: (ctx: Context) => T, { effect = "write", input, answerWithin }: StepOptions = {}) => {
      if (typeof name !== "string" || typeof fn !== "function") throw new TypeError("Use ctx.step(name, function)");
      if (!EFFECTS.includes(effect)) throw new TypeError(`The effect of step "${name}" must be ${EFFECTS.join(", ")}`);
      return this.#step.child({
        name,
        answerWithin,
        input: toJson(input, `The input of step "${name}"`),
        async body(step) {
          await step.enter(effect);
          return toJson(await inside(step, fn), `Step "${name}" ran, but its result`) as Stored<Awaited<T>>;
        },
      });
    };
  }

  get call(): Context["call"] {
    return (tool: Callable | string, args: unknown = {}, options?: CallOptions) => {
      const spec = callSpec(tool as Tool | string, toJson(args, "The arguments") ?? null, options?.byModel ?? false);
      return handled(
        this.#step.child({ ...spec, answerWithin: options?.answerWithin }).then(toResult) as Promise<Result<never>>,
      );
    };
  }

  get delegate(): Context["delegate"] {
    return (to: Delegate | string, input: Input, options?: DelegateOptions) => {
      const name = (typeof to === "string" ? to : (to as Agent | RemoteAgent).name) ?? "agent";
      const parts = toParts(input, "The message");
      if (parts.length === 0) throw new TypeError(`The message for "${name}" is empty`);
      const output = this.#step.child({
        name: `delegate:${name}`,
        input: (typeof input === "string" ? input : parts) as Json,
        label: `The request to ${name}`,
        span: () => ({ operation: "invoke_agent", subject: name, kind: "CLIENT", attributes: {} }),
        answerWithin: options?.answerWithin,
        fromAnswer: (value) => outputFromAnswer(value),
        async body(step) {
          const agent = typeof to === "string" ? await step.run.program.findAgent(step.run.kit, to, step.context) : to;
          return delegate(step, agent as Agent | RemoteAgent, { name, parts }, options);
        },
      });
      return handled(output.then(toResult));
    };
  }

  get tools(): () => Promise<ToolInfo[]> {
    return () => this.#own.run.program.list(this.#own.run.kit, this, this.#step);
  }

  get now(): Context["now"] {
    return () => this.#recorded(this.#step.scope.nextKey("now()"), Date.now);
  }

  get random(): Context["random"] {
    return () => this.#recorded(this.#step.scope.nextKey("random()"), Math.random);
  }

  get patched(): Context["patched"] {
    return (id) => this.#recorded(`patched:${id}`, () => !this.#step.scope.replaying);
  }

  get ask(): Context["ask"] {
    return (question: string | (AskOptions & { schema?: Schema; url?: string })) => {
      const options = typeof question === "string" ? { message: question } : question;
      if (typeof options?.message !== "string") throw new TypeError("Use ctx.ask({ message })");
      if (options.id !== undefined) checkName("A question", options.id);
      const asking =
        options.url === undefined ? askPerson(this.#step, options) : sendPersonTo(this.#step, options.url, options);
      return handled(asking as Promise<never>);
    };
  }

  get sample(): Context["sample"] {
    return (input) => {
      const request = toSampleRequest(input);
      const reply = this.#step.child({ name: "sample()", body: (step) => borrow(step, "sample", request) });
      return handled(reply.then((sampled) => ({ ...sampled, text: sampledText(sampled) })));
    };
  }

  get roots(): Context["roots"] {
    return () => this.#step.child({ name: "roots()", body: (step) => borrow(step, "roots", "roots") });
  }

  get sleep(): Context["sleep"] {
    return (ms) => {
      if (!(Math.abs(ms) < 1e15)) throw new TypeError(`ctx.sleep needs a number of milliseconds, not ${ms}`);
      return this.#step.child({ name: "sleep()", body: (step) => step.sleep(Number(ms)) });
    };
  }

  get write(): Context["write"] {
    return (text, options) => this.#step.output[options?.replace ? "rewrite" : "write"](String(text), options?.draft);
  }

  get artifact(): Context["artifact"] {
    return (artifact) => {
      const { name, description, metadata, key } = artifact;
      if (key !== undefined) checkName("An artifact's key", key);
      const content = copyJson({ name, description, metadata, parts: partsIn(artifact) }, "The artifact");
      this.#step.output.artifact(content, key && `key-${key}`, artifact.private || undefined);
    };
  }

  get progress(): Context["progress"] {
    return (progress: string | Progress) => {
      const { message, done, total }: Progress = typeof progress === "string" ? { message: progress } : progress;
      const step = this.#step;
      step.output.note(copyJson({ type: "progress", at: Date.now(), step: step.key, message, done, total }));
    };
  }

  get usage(): Context["usage"] {
    return ({ input, output, cached }) => {
      const { output: own } = this.#step;
      const counts = [input, output, cached].map((count) => count ?? 0);
      if (!counts.every((count) => count >= 0 && count < Infinity))
        throw new TypeError("Usage must be numbers of tokens");
      own.setUsage(sumUsage([own.usage ?? {}, { calls: 1, input, output, cached }]));
    };
  }

  get log(): Context["log"] {
    return (message, { level = "info", data }: { level?: LogLevel; data?: Json } = {}) => {
      const step = this.#step;
      const entry = { type: "log", at: Date.now(), step: step.key, level, message: messageOf(message), data } as const;
      step.output.note(copyJson(entry, "The log"));
    };
  }

  #recorded<T extends number | boolean>(key: string, make: () => T): T {
    const { run } = this.#own;
    const earlier = run.ledger.value(key);
    if (earlier !== undefined) return earlier as T;
    const value = make();
    if (!run.stopped) run.journal.append({ type: "value", key, value });
    return value;
  }
}

function partsIn(artifact: NewArtifact): Part[] {
  if ("parts" in artifact && artifact.parts.length > 0) return toParts(artifact.parts, "The artifact");
  if ("text" in artifact) return [{ type: "text", text: String(artifact.text), mediaType: artifact.mediaType }];
  if ("data" in artifact) return [{ type: "data", data: toJson(artifact.data, "The artifact") ?? null }];
  if (!("content" in artifact)) throw new TypeError("An artifact needs parts, text, data or content");
  return [file({ name: artifact.name, mediaType: artifact.mediaType, content: artifact.content })];
}
