import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3TextPart,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import type { FilePart, Part, TextPart } from "../core/parts.ts";
import { messageAdapter } from "./adapt.ts";
import { inWords } from "./as-text.ts";
import { dialectOf } from "./dialects.ts";
import type { Model, ModelMessage, ModelReply, ModelRequest } from "./model.ts";
import { imagesIn, imagesToShow, takesImagesInResults, toToolResult } from "./tool-results.ts";

/** The URLs that a provider fetches for itself, by media type. */
type Fetched = Record<string, RegExp[]>;

/** How far a conversation has been put into a model's terms, so that each step pays only for what it adds. */
interface Progress {
  model: Model;
  vision: boolean | undefined;
  adapt: ReturnType<typeof messageAdapter>;
  read: number;
  adapted: ModelMessage[];
  /** The tools' images since the last message of the user, and those of them that are shown. */
  images: FilePart[];
  shown: Set<Part>;
  /** The start of the prompt, and how many of `adapted` it stands for. */
  settled: LanguageModelV3Message[];
  written: number;
}

/** Wrappers of models mark the last messages in place, such as for caching, so those are written afresh each time. */
const FRESH = 4;

/** A list of messages only grows. Whoever changes it in another way makes a new one. */
const progresses = new WeakMap<ModelMessage[], Progress>();

function catchUp(model: Model, { messages, vision }: ModelRequest): Progress {
  let progress = progresses.get(messages);
  if (progress?.model !== model || progress.vision !== vision) {
    const adapt = messageAdapter(model.provider);
    progress = { model, vision, adapt, read: 0, adapted: [], images: [], shown: new Set(), settled: [], written: 0 };
    // A short list costs less to write again than to remember.
    if (messages.length > FRESH) progresses.set(messages, progress);
  }
  const { images } = progress;
  while (progress.read < messages.length) {
    const message = progress.adapt(messages[progress.read++] as ModelMessage);
    if (message) progress.adapted.push(message);
    const added = message?.role === "tool" && (vision ?? takesImagesInResults(model)) ? imagesIn(message.outcomes) : [];
    // Those of earlier turns are left out, so that one which a provider refuses cannot fail every later turn.
    if (message?.role === "user" && progress.images.length > 0) progress.images = [];
    else if (added.length > 0) progress.images = [...progress.images, ...added];
  }
  if (progress.images !== images)
    Object.assign(progress, { shown: imagesToShow(progress.images), settled: [], written: 0 });
  return progress;
}

/** Writes a request in the AI SDK's form. Its two versions differ here only in how they hold a file. */
export function toPrompt(model: Model, request: ModelRequest, fetched: Fetched): LanguageModelV3Message[] {
  const progress = catchUp(model, request);
  const { adapted, settled, shown, vision } = progress;

  function write(message: ModelMessage, to: LanguageModelV3Message[]): void {
    if (message.role === "assistant") to.push(toAssistant(message.reply));
    else if (message.role === "tool") {
      to.push({ role: "tool", content: message.outcomes.map((one) => toToolResult(model, one, shown)) });
      const beside = shown.size > 0 && !takesImagesInResults(model);
      const images = beside ? imagesIn(message.outcomes).filter((part) => shown.has(part)) : [];
      if (images.length > 0) to.push({ role: "user", content: images.map((part) => toUserPart(model, part, fetched)) });
    } else {
      // Providers refuse text that is blank.
      const parts = message.parts.filter((part) => part.type !== "text" || part.text.trim());
      const content = parts.map((part) => (vision === false ? inWords(part) : toUserPart(model, part, fetched)));
      to.push({ role: "user", content: content.length > 0 ? content : [{ type: "text", text: "[An empty message]" }] });
    }
  }

  while (progress.written < adapted.length - FRESH) write(adapted[progress.written++] as ModelMessage, settled);
  const start: LanguageModelV3Message[] = request.system
    ? [{ role: "system", content: request.system.toWellFormed() }]
    : [];
  const prompt = start.concat(settled);
  for (const message of adapted.slice(progress.written)) write(message, prompt);
  return prompt;
}

/** An image or a PDF stays a file. Any other part is put into words. */
export function asModelPart(part: Part): TextPart | FilePart {
  const native = part.type === "file" && part.base64 && /^image\/|^application\/pdf$/.test(part.mediaType ?? "");
  return native ? part : inWords(part);
}

function toUserPart(model: Model, part: Part, fetched: Fetched): LanguageModelV3TextPart | LanguageModelV3FilePart {
  const { mediaType = "" } = part;
  const takes = part.type === "file" && dialectOf(model).files.test(mediaType);
  const content = takes && (part.base64 || urlToFetch(part.url, mediaType, fetched));
  if (!content) return inWords(part);
  const tagged = content instanceof URL ? { type: "url", url: content } : { type: "data", data: content };
  const data = model.specificationVersion === "v3" ? content : tagged;
  return { type: "file", filename: part.name?.toWellFormed(), mediaType, data: data as string };
}

function urlToFetch(url: string | undefined, mediaType: string, fetched: Fetched): URL | undefined {
  if (!url || !URL.canParse(url)) return undefined;
  const fits = Object.entries(fetched).some(
    ([types, urls]) => mediaType.startsWith(types.replace(/\*.*/, "")) && urls.some((pattern) => pattern.test(url)),
  );
  return fits ? new URL(url) : undefined;
}

function toAssistant({ content }: ModelReply): LanguageModelV3Message {
  return {
    role: "assistant",
    content: content.map((part) => {
      const providerOptions = part.metadata as SharedV3ProviderOptions | undefined;
      return part.type === "tool-call"
        ? { type: part.type, toolCallId: part.id, toolName: part.name, input: part.args, providerOptions }
        : { type: part.type, text: part.text.toWellFormed(), providerOptions };
    }),
  };
}
