import type { LanguageModelV3 } from "@ai-sdk/provider";
import { noop } from "../core/promises.ts";
import { type Signal, Stop } from "../core/stop.ts";
import { adaptTool, restoreCalls } from "./adapt.ts";
import { joiningBursts } from "./bursts.ts";
import { dialectOf } from "./dialects.ts";
import { BrokenReplyError, ModelError } from "./failures.ts";
import type { Model, ModelReply, ModelRequest } from "./model.ts";
import { toPrompt } from "./prompt.ts";
import { readReply } from "./read-reply.ts";

const DEFAULT_TIMEOUT_MS = 300_000;

export interface CallOptions {
  signal: Signal;
  /** How long the model may send nothing, in milliseconds. */
  timeout?: number;
  onText?(text: string): void;
}

/** Makes one streaming call, and gives the whole reply once it has ended properly. Throws `ModelError`. */
export async function callModel(model: Model, request: ModelRequest, options: CallOptions): Promise<ModelReply> {
  const { signal, timeout = DEFAULT_TIMEOUT_MS, onText = noop } = options;
  const abort = new Stop();
  const stop = () => abort.abort(signal.reason);
  let heardAt = Date.now();
  let timer = setTimeout(checkSilence, Math.min(timeout, 2 ** 31 - 1));
  function checkSilence(): void {
    const left = heardAt + timeout - Date.now();
    if (left > 0) timer = setTimeout(checkSilence, Math.min(left, 2 ** 31 - 1));
    else abort.abort(new BrokenReplyError(`it sent nothing for ${timeout} ms`));
  }
  function onPart(): void {
    heardAt = Date.now();
  }
  const text = joiningBursts(onText);
  signal.addEventListener("abort", stop);

  async function call(): Promise<ModelReply> {
    const dialect = dialectOf(model);
    const { settings = {} } = request;
    const providerOptions = { ...settings.providerOptions };
    for (const name in dialect.options) providerOptions[name] = { ...dialect.options[name], ...providerOptions[name] };
    const tools = request.tools.length > 0 ? request.tools.map((tool) => adaptTool(dialect, tool)) : undefined;
    const prompt = toPrompt(model, request, (await (model as Partial<LanguageModelV3>).supportedUrls) ?? {});
    const given = Object.assign({ prompt }, settings, { providerOptions, prompt, tools, abortSignal: abort.signal });
    const { stream } = await (model as unknown as LanguageModelV3).doStream(given);
    const reply = await readReply(model, stream, { signal: abort, onPart, onText: text.write });
    dialect.check?.(prompt, reply);
    return restoreCalls(dialect, reply, request);
  }

  try {
    signal.throwIfAborted();
    // A model may ignore its signal.
    return await new Promise((resolve, reject) => {
      abort.addEventListener("abort", reject);
      call().then(resolve, reject);
    });
  } catch (cause) {
    throw new ModelError(`${model.provider}/${model.modelId}`, abort.reason ?? cause);
  } finally {
    text.flush();
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
  }
}
