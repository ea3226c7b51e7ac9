import { type CreateMessageRequestParams, isSpecType } from "@modelcontextprotocol/client";
import { messageOf, RefusedError } from "../../../core/errors.ts";
import { digest } from "../../../core/ids.ts";
import { copyJson, isObject, type Json, type JsonObject } from "../../../core/json.ts";
import type { SampleReply, SampleRequest } from "../../../core/sampling.ts";
import { borrow } from "../../../engine/asking.ts";
import type { Step } from "../../../engine/step.ts";
import { sampleWith } from "../../../models/sampling.ts";
import { INTERNAL_ERROR, RpcError } from "../../json-rpc.ts";
import { fromElicitation } from "../forms.ts";
import { STATELESS } from "../revisions.ts";
import { fromSamplingParams, toSamplingResult } from "../sampling.ts";
import type { Lending } from "./options.ts";
import type { Pool } from "./pool.ts";
import { reviewReply, reviewRequest } from "./review.ts";
import type { ServerRequest } from "./rpc.ts";

/** The code for a request that a person turned down. */
const REJECTED = -1;
const LIVE = "mcp:live:";

/** What the step of a call saves, so that the call goes on after a restart. It is part of the store's format. */
export interface Saved {
  /** The latest `input_required` result, and its count. `links` marks pages to visit before an older server goes on. */
  round?: number;
  requests?: JsonObject;
  state?: string;
  links?: true;
  /** Set once the call has become a task. */
  task?: { tool: string; write: boolean; outputSchema?: JsonObject };
  /** The slots whose replies have been sent. An answer is used once. */
  replied?: string[];
  /** The model's replies, by slot, so that the one that a person reviews is the one that is sent. */
  sampled?: Record<string, SampleReply>;
}

/** Replies to what a server asks in the course of one call. A slot ends in ":", and may hold several questions. */
export class Replies {
  readonly step: Step;
  readonly pool: Pool;
  saved: Saved;
  /** The slots of the requests that an older server is waiting on. */
  readonly #live = new Set<string>();

  constructor(step: Step, pool: Pool) {
    this.step = step;
    this.pool = pool;
    this.saved = (step.entry?.saved ?? {}) as Saved;
  }

  save(saved: Saved): void {
    this.saved = copyJson(saved);
    this.step.save(this.saved as Json);
  }

  /** Like `save`, except in the middle of a write, whose outcome must stay in doubt. */
  note(more: Saved): void {
    if (this.step.entry?.inDoubt || this.step.outcome) this.saved = { ...this.saved, ...more };
    else this.save({ ...this.saved, ...more });
  }

  async to(request: unknown, slot: string, revision = STATELESS): Promise<JsonObject> {
    const { method, params = {} } = (isObject(request) ? request : {}) as Partial<ServerRequest>;
    const { name, offered, lending } = this.pool.settings;
    if (method === "elicitation/create" && offered.elicitation) return this.#elicit(params, slot);
    if (method === "sampling/createMessage" && lending) return this.#sample(params, slot, lending, revision);
    const roots = method === "roots/list" && (await this.pool.identify(this.step.context)).roots;
    if (roots) return { roots } as unknown as JsonObject;
    throw new Error(`MCP server "${name}" asked for ${method}, which is not offered to it`);
  }

  /** Replies to a request that waits on a connection, and so keeps the task in memory until one of the signals aborts. */
  async live(request: ServerRequest, revision: string, signals: AbortSignal[]): Promise<JsonObject> {
    const { step } = this;
    const { _meta, elicitationId: _, ...asked } = request.params ?? {};
    const stem = `${LIVE}${step.entry?.attempts ?? 0}:${digest(JSON.stringify(asked))}`;
    let count = 0;
    while (this.#live.has(`${stem}:${count}:`) || this.saved.replied?.includes(`${stem}:${count}:`)) count++;
    const slot = `${stem}:${count}:`;
    const dropped = Promise.withResolvers<never>();
    const drop = () => dropped.reject(new RefusedError("The call is over"));
    for (const signal of signals) signal.addEventListener("abort", drop);
    this.#live.add(slot);
    this.withdrawExcept(LIVE, this.#live);
    step.holds++;
    try {
      if (signals.some(({ aborted }) => aborted)) throw new RefusedError("The call is over");
      return await Promise.race([this.to(request, slot, revision), dropped.promise]);
    } catch (error) {
      if (error instanceof RefusedError) throw new RpcError(REJECTED, error.message);
      this.pool.host.log("warning", `${request.method} of "${this.pool.settings.name}" failed: ${messageOf(error)}`);
      throw new RpcError(INTERNAL_ERROR, `The client could not answer ${request.method}`);
    } finally {
      step.holds--;
      for (const signal of signals) signal.removeEventListener("abort", drop);
      this.#live.delete(slot);
      this.withdrawExcept(LIVE, this.#live);
      this.markReplied(slot);
    }
  }

  markReplied(slot: string): void {
    const { [slot]: _, ...sampled } = this.saved.sampled ?? {};
    this.note({ replied: [...(this.saved.replied ?? []), slot], sampled });
  }

  /** Withdraws the open questions under `stem` that the server no longer asks. */
  withdrawExcept(stem: string, slots: Iterable<string>): void {
    const wanted = [...slots];
    const isStale = (slot: string) => slot.startsWith(stem) && !wanted.some((one) => `${slot}:`.startsWith(one));
    this.step.withdraw(this.step.openQuestions.filter(({ slot }) => isStale(slot)));
  }

  async #elicit(params: JsonObject, slot: string): Promise<JsonObject> {
    const form = fromElicitation(params);
    if (!form) throw new Error(`MCP server "${this.pool.settings.name}" asked with a form or a link that is not valid`);
    const question = { ...form.question, from: this.pool.settings.name };
    const reply = form.reply(await this.step.ask(slot.slice(0, -1), question));
    const { requestedSchema: schema } = params;
    const fields = reply.content && isObject(schema) && isObject(schema.properties) ? schema.properties : {};
    const defaults = Object.entries(fields).map(([name, field]) => [name, isObject(field) ? field.default : undefined]);
    const content = reply.content && { ...Object.fromEntries(defaults), ...reply.content };
    return copyJson({ ...reply, content }) as JsonObject;
  }

  async #sample(params: JsonObject, slot: string, { source, review }: Lending, revision: string): Promise<JsonObject> {
    const { step } = this;
    const { name: server } = this.pool.settings;
    if (!isSpecType.CreateMessageRequestParams(params)) {
      throw new Error(`MCP server "${server}" sent a sampling request that is not valid`);
    }
    const asked = fromSamplingParams(params as CreateMessageRequestParams);
    const request = review ? await reviewRequest({ step, slot, server }, asked) : asked;
    let reply = source === "caller" ? await borrow(step, `${slot}model`, request) : this.saved.sampled?.[slot];
    if (!reply) {
      reply = await this.#callModel(source as Exclude<typeof source, "caller">, request);
      if (slot.startsWith(LIVE) && !this.#live.has(slot)) throw new RefusedError("The call is over");
      this.note({ sampled: { ...this.saved.sampled, [slot]: reply } });
    }
    if (review) reply = await reviewReply({ step, slot: `${slot}${digest(JSON.stringify(reply))}:`, server }, reply);
    return copyJson(toSamplingResult(reply, revision)) as JsonObject;
  }

  async #callModel(source: Exclude<Lending["source"], "caller">, request: SampleRequest): Promise<SampleReply> {
    const { step } = this;
    step.holds++;
    try {
      if ("load" in source) return copyJson(await sampleWith(await source.load(), request, step.run.signal));
      const reply = await source.callback(request, step.context);
      if (typeof reply !== "string") return copyJson(reply, "The sampled reply");
      return { content: [{ type: "text", text: reply }], model: "callback", stopReason: "endTurn" };
    } finally {
      step.holds--;
    }
  }
}
