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

/** Whom a prompt is written for. */
type Reader = { model: Model; vision: boolean | undefined; fetched: Fetched };

/** Wrappers of models mark the last messages in place, such as for caching, so those are written afresh each time. */
const FRESH = 4;

/** A list of messages only grows. Whoever changes it in another way makes a new one. */
const writers = new WeakMap<ModelMessage[], PromptWriter>();
/** For a list that `branchOf` made: the one that it came from, and how long that was. */
const trunks = new WeakMap<ModelMessage[], { messages: ModelMessage[]; length: number }>();

/** A copy to add a turn's messages to. What is written of the original serves each such copy. */
export function branchOf(messages: ModelMessage[]): ModelMessage[] {
  const branch = messages.slice();
  trunks.set(branch, { messages, length: messages.length });
  return branch;
}

/** Writes a request in the AI SDK's form. Its two versions differ here only in how they hold a file. */
export function toPrompt(model: Model, request: ModelRequest, fetched: Fetched): LanguageModelV3Message[] {
  const { system, messages, vision } = request;
  const start: LanguageModelV3Message[] = system ? [{ role: "system", content: system.toWellFormed() }] : [];
  return writerOf(messages, { model, vision, fetched }).after(start);
}

function writerOf(messages: ModelMessage[], reader: Reader): PromptWriter {
  let writer = writers.get(messages);
  if (writer?.reader.model !== reader.model || writer.reader.vision !== reader.vision) {
    const trunk = trunks.get(messages);
    const usable = trunk && trunk.length === trunk.messages.length;
    writer = new PromptWriter(reader, usable ? writerOf(trunk.messages, reader) : undefined);
    // A short list costs less to write again than to remember.
    if (messages.length > FRESH) writers.set(messages, writer);
  }
  writer.catchUp(messages);
  return writer;
}

/** Keeps a growing conversation in one model's terms, so that each step pays only for what it adds. */
class PromptWriter {
  readonly reader: Reader;
  readonly #ids: Set<string>;
  readonly #adapt: ReturnType<typeof messageAdapter>;
  #read = 0;
  #adapted: ModelMessage[] = [];
  /** The tools' images since the last message of the user, and those of them that are shown. */
  #images: FilePart[] = [];
  #shown = new Set<Part>();
  /** The start of the prompt, and how many of `adapted` it stands for. */
  #settled: LanguageModelV3Message[] = [];
  #written = 0;

  constructor(reader: Reader, from?: PromptWriter) {
    this.reader = reader;
    this.#ids = new Set(from ? from.#ids : []);
    this.#adapt = messageAdapter(reader.model.provider, this.#ids);
    if (!from) return;
    [this.#read, this.#adapted] = [from.#read, from.#adapted.slice()];
    [this.#images, this.#shown] = [from.#images, from.#shown];
    [this.#settled, this.#written] = [from.#settled.slice(), from.#written];
  }

  catchUp(messages: ModelMessage[]): void {
    const { model, vision = takesImagesInResults(model) } = this.reader;
    const before = this.#images;
    while (this.#read < messages.length) {
      const message = this.#adapt(messages[this.#read++] as ModelMessage);
      if (message) this.#adapted.push(message);
      const added = message?.role === "tool" && vision ? imagesIn(message.outcomes) : [];
      // Those of earlier turns are left out, as they cost much and are seldom looked at again.
      if (message?.role === "user" && this.#images.length > 0) this.#images = [];
      else if (added.length > 0) this.#images = [...this.#images, ...added];
    }
    if (this.#images !== before) [this.#shown, this.#settled, this.#written] = [imagesToShow(this.#images), [], 0];
    while (this.#written < this.#adapted.length - FRESH)
      this.#write(this.#adapted[this.#written++] as ModelMessage, this.#settled);
  }

  after(start: LanguageModelV3Message[]): LanguageModelV3Message[] {
    const prompt = start.concat(this.#settled);
    for (const message of this.#adapted.slice(this.#written)) this.#write(message, prompt);
    return prompt;
  }

  #write(message: ModelMessage, to: LanguageModelV3Message[]): void {
    const { model, vision, fetched } = this.reader;
    const shown = this.#shown;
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

/** A provider reads its own cloud's buckets with the operator's rights, and the caller chose the address. */
function isBucket({ protocol, hostname }: URL): boolean {
  return !/^https?:$/.test(protocol) || /(^|\.)storage\.(mtls\.)?(googleapis|cloud\.google)\.com\.?$/.test(hostname);
}

function urlToFetch(url: string | undefined, mediaType: string, fetched: Fetched): URL | undefined {
  if (!url || !URL.canParse(url) || isBucket(new URL(url))) return undefined;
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
