import type { OpenAICompatibleProviderSettings } from "@ai-sdk/openai-compatible";
import type { EmbeddingModel } from "../core/memory.ts";
import { ensure } from "../core/options.ts";
import type { Model } from "./model.ts";
import { withOllamasReasoning } from "./ollama.ts";

interface Provider {
  languageModel(id: string): Model;
  embeddingModel(id: string): EmbeddingModel;
}

/** `fetch` gives up after five minutes of silence, which a model's `timeout` may exceed. A proxy that is set stays. */
async function patientFetch(): Promise<typeof fetch> {
  const { getGlobalDispatcher } = await import("undici");
  return (url, init) => {
    const dispatcher = getGlobalDispatcher().compose(
      (dispatch) => (options, handler) => dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler),
    );
    return fetch(url, { ...init, dispatcher } as unknown as RequestInit);
  };
}

async function compatible(settings: OpenAICompatibleProviderSettings): Promise<Provider> {
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  return createOpenAICompatible({ includeUsage: true, ...settings });
}

const KEY = "a key in the environment variable";

/** `needs` gives a variable's value, or throws. */
type Connect = (needs: (variable: string, as?: string) => string, fetch: typeof globalThis.fetch) => Promise<Provider>;

const PROVIDERS = {
  anthropic: async (needs, fetch) =>
    (await import("@ai-sdk/anthropic")).createAnthropic({ apiKey: needs("ANTHROPIC_API_KEY"), fetch }),
  google: async (needs, fetch) =>
    (await import("@ai-sdk/google")).createGoogleGenerativeAI({
      apiKey: needs("GOOGLE_GENERATIVE_AI_API_KEY"),
      baseURL: process.env.HAWSER_GOOGLE_URL || undefined,
      fetch,
    }),
  openai: async (needs, fetch) =>
    (await import("@ai-sdk/openai")).createOpenAI({ apiKey: needs("OPENAI_API_KEY"), fetch }),
  ollama: (_, fetch) =>
    compatible({
      name: "ollama",
      baseURL: process.env.HAWSER_OLLAMA_URL || "http://127.0.0.1:11434/v1",
      transformRequestBody: withOllamasReasoning,
      fetch,
    }),
  local: (needs, fetch) =>
    compatible({
      name: "local",
      baseURL: needs("HAWSER_MODEL_URL", "its server's base URL, ending in /v1, in"),
      apiKey: process.env.HAWSER_MODEL_KEY,
      fetch,
    }),
} satisfies Record<string, Connect>;

type ProviderName = keyof typeof PROVIDERS;

/** Checks `"provider/name"` now. `load` gets the provider's package, and reads its variables. */
export function parseModelName(what: string, name: string, known = Object.keys(PROVIDERS) as ProviderName[]) {
  const [first, ...rest] = name.split("/");
  const [provider, id] = [known.find((one) => one === first), rest.join("/")];
  ensure(provider && id, `${what} "${name}" must be "provider/name", with one of: ${known.join(", ")}`);
  function needs(variable: string, as = KEY): string {
    const value = process.env[variable];
    ensure(value, `${what} "${name}" needs ${as} ${variable}`);
    return value;
  }
  return { provider, id, load: async (): Promise<Provider> => PROVIDERS[provider](needs, await patientFetch()) };
}

/** Checks the setting now, and loads the provider's package when the model is first used. */
export function modelLoader(model: Model | string): () => Model | Promise<Model> {
  if (typeof model !== "string") {
    const version = model?.specificationVersion;
    ensure(version === "v3" || version === "v4", `A model must follow AI SDK specification v3 or v4, not ${version}`);
    return () => model;
  }
  const { id, load } = parseModelName("The model", model);
  let loaded: Model | undefined;
  return async () => {
    loaded ??= (await load()).languageModel(id);
    return loaded;
  };
}
