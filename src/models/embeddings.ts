import type { EmbeddingModel } from "../core/memory.ts";
import { ensure } from "../core/options.ts";
import { noop } from "../core/promises.ts";
import { ModelError } from "./failures.ts";
import { firstAnswer } from "./fallback.ts";
import { parseModelName } from "./providers.ts";

const RETRIES = 4;
const TIMEOUT_MS = 300_000;

/** An AI SDK embedding model, or one by `"provider/name"`, that is tried again after a failure that may pass. */
export function embeddingModel(given: EmbeddingModel | string): EmbeddingModel {
  const model = typeof given === "string" ? named(given) : given;
  ensure(typeof model?.doEmbed === "function", '"embedding" must be an AI SDK embedding model or "provider/name"');
  const { provider, modelId } = model;
  return {
    provider,
    modelId,
    async doEmbed({ values, abortSignal: outer }) {
      const abortSignal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(outer ? [outer] : [])]);
      async function call() {
        try {
          return await model.doEmbed({ values, abortSignal });
        } catch (cause) {
          throw new ModelError(`${provider}/${modelId}`, cause);
        }
      }
      const signal = { signal: abortSignal, throwIfAborted: () => abortSignal.throwIfAborted() };
      return firstAnswer([model], call, { retries: RETRIES, signal, onFailure: noop }).catch((error) => {
        // Its caller says which model failed.
        throw error instanceof ModelError ? error.cause : error;
      });
    },
  };
}

function named(name: string): EmbeddingModel {
  const { provider, id, load } = parseModelName("The embedding model", name, ["google", "openai", "ollama", "local"]);
  return { provider, modelId: id, doEmbed: async (options) => (await load()).embeddingModel(id).doEmbed(options) };
}
