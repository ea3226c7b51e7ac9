import type { Context } from "../../core/context.ts";
import { messageOf } from "../../core/errors.ts";
import { copyJson, isObject } from "../../core/json.ts";
import type { Stop } from "../../core/stop.ts";
import { StepContext } from "../../engine/context.ts";
import { through } from "../../engine/middleware.ts";
import { inSpan, isObserved } from "../../engine/telemetry.ts";
import { callModel } from "../../models/call-model.ts";
import { firstAnswer } from "../../models/fallback.ts";
import type { ModelReply, ModelRequest } from "../../models/model.ts";
import { omittingRefused } from "../../models/omissions.ts";
import { callCallersModel } from "../../models/sampling.ts";
import type { Loop, Source } from "./options.ts";

export interface Asking {
  ctx: Context;
  signal: Stop;
  /** Gets the reply's text as it comes. With `replace`, an earlier try's text is taken back. */
  onText?(text: string, replace?: boolean): void;
  onReply(reply: ModelReply): void;
}

/** Makes one request of the agent's models: through its middleware, with retries and fallbacks. */
export function askModel(loop: Loop, request: ModelRequest, asking: Asking): Promise<ModelReply> {
  const { ctx, signal, onText, onReply } = asking;
  const { sources, retries, timeout, vision, middleware } = loop;

  const warn = (error: unknown, how = "") => ctx.log(`${messageOf(error)}. Trying again${how}.`, { level: "warning" });

  async function call(source: Source, request: ModelRequest): Promise<ModelReply> {
    onText?.("", true);
    if (source === "caller") return callCallersModel(ctx, request);
    const model = await source();
    const once = () => callModel(model, { vision, ...request }, { signal, timeout, onText });
    if (!isObserved()) return once();
    const attributes = {
      "gen_ai.provider.name": model.provider.split(".")[0],
      "gen_ai.conversation.id": ctx.contextId,
    };
    return inSpan(
      { operation: "chat", subject: model.modelId, kind: "CLIENT", attributes },
      StepContext.traceparentOf(ctx),
      async ({ tokens }) => {
        const reply = await once();
        tokens(reply.usage?.input, reply.usage?.output);
        return reply;
      },
    );
  }
  async function last(request: ModelRequest): Promise<ModelReply> {
    const ask = (source: Source) =>
      omittingRefused(
        request,
        (asked) => call(source, asked),
        (error, omission) => warn(error, ` without the conversation's earlier ${omission}`),
      );
    const reply = await firstAnswer(sources, ask, { retries, signal, onFailure: warn });
    onReply(reply);
    return reply;
  }

  const layers = middleware.flatMap(({ model }) => model ?? []);
  if (layers.length === 0) return last(request);
  // What a layer changes must not last beyond this request, as replay would not see it.
  const { messages, settings, tools } = request;
  const copy = { ...request, ...structuredClone({ messages, settings }), tools: [...tools] };
  // A layer may change the list in place between two calls.
  return through(layers, { ctx, read: toReply }, (changed: ModelRequest) =>
    last({ ...changed, messages: [...changed.messages] }),
  )(copy);
}

function toReply(given: unknown): ModelReply {
  if (typeof given === "string") return { provider: "", content: [{ type: "text", text: given }] };
  if (isObject(given) && Array.isArray(given.content)) return copyJson(given as ModelReply, "The middleware's reply");
  throw new Error('A model middleware must give what "next" gave, or text');
}
