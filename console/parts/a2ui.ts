import {
  type ActionPayload,
  type AgentToRendererMessage,
  basicCatalog,
  effect,
  getValue,
  injectBasicCatalogStyles,
  MessageProcessor,
  NodeResolver,
  renderA2uiNode,
  setMarkdownRenderer,
} from "@a2ui/web_core/v1_0";
import { nothing, render } from "lit";
import { h, render as renderElements } from "preact";
import { Markdown } from "./markdown.tsx";

injectBasicCatalogStyles();
// The catalog wants HTML, so it gets that of our own elements.
setMarkdownRenderer(async (text) => {
  const holder = document.createElement("div");
  renderElements(h(Markdown, { text }), holder);
  return holder.innerHTML;
});

/** The surfaces of one conversation. */
export class Renderer {
  readonly #processor: MessageProcessor;
  /** Takes a surface off the page. */
  readonly #removers = new Map<string, () => void>();
  #host: HTMLElement | null = null;

  constructor(onAction: (action: ActionPayload) => void) {
    this.#processor = new MessageProcessor([basicCatalog], onAction);
    const { onSurfaceCreated, onSurfaceDeleted } = this.#processor.model;
    onSurfaceDeleted.subscribe((id) => this.#removers.get(id)?.());
    onSurfaceCreated.subscribe((surface) => {
      const place = document.createElement("div");
      this.#host?.append(place);
      const resolver = new NodeResolver(surface);
      const stop = effect(() => {
        const root = getValue(resolver.rootNode);
        render(root ? renderA2uiNode(root) : nothing, place);
      });
      this.#removers.set(surface.id, () => {
        stop();
        resolver.dispose();
        place.remove();
      });
    });
  }

  /** What is in the surfaces that have asked for it to be sent with each message. */
  dataModel(): object | undefined {
    return this.#processor.getRendererDataModel();
  }

  /** A surface that is created again moves to where that happened. */
  take(messages: unknown[], host: HTMLElement | null): void {
    this.#host = host;
    for (const message of messages as AgentToRendererMessage[]) {
      if ("createSurface" in message) this.#processor.model.deleteSurface(message.createSurface.surfaceId);
      this.#processor.processMessages([message]);
    }
  }
}
