import { AppBridge, type McpUiHostContext, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";
import type { JsonObject } from "../../src/core/json.ts";
import { PAGE_TYPE } from "../../src/engine/pages.ts";
import type { Request } from "../../src/inspector/requests.ts";
import { currentTheme, onThemeChange } from "../theme.ts";
import type { PageProps } from "./page.tsx";

const TALLEST = 800;
const TEARDOWN_MS = 2000;

interface Hosting extends Omit<PageProps, "session"> {
  /** Gets the page's frame. */
  holder: HTMLElement;
  /** Makes a request of the page's own server. */
  ask(request: Request): Promise<JsonObject>;
  onLink(url: string): void;
  signal: AbortSignal;
}

type Contents = { mimeType?: string; text?: string; blob?: string; _meta?: { ui?: { csp?: object } } };

export async function hostPage({ holder, report, uri, args, result, ask, onLink, signal }: Hosting): Promise<void> {
  const { contents } = await ask({ type: "resource", uri });
  const { mimeType, text, blob = "", _meta } = (contents as Contents[])[0] ?? {};
  if (mimeType?.replaceAll(" ", "") !== PAGE_TYPE) throw new Error(`${uri} is ${mimeType}, and not ${PAGE_TYPE}`);
  const html = text ?? new TextDecoder().decode(Uint8Array.fromBase64(blob));
  const listed = report.resources.find((resource) => resource.uri === uri) as Contents | undefined;
  const declared = Object.entries((_meta?.ui ?? listed?._meta?.ui)?.csp ?? {}).flatMap(([name, origins]) =>
    [origins].flat().map((origin) => [name, String(origin)]),
  );

  const frame = Object.assign(document.createElement("iframe"), { className: "page", title: uri });
  frame.sandbox = "allow-scripts allow-forms";
  const context = (): McpUiHostContext => ({
    theme: currentTheme(),
    displayMode: "inline",
    containerDimensions: { maxHeight: TALLEST },
    locale: navigator.language,
  });
  const bridge = new AppBridge(
    null,
    { name: "hawser-console", version: "1" },
    { serverTools: {}, serverResources: {}, openLinks: {} },
    { hostContext: context() },
  );
  bridge.onsandboxready = () => void bridge.sendSandboxResourceReady({ html });
  let isReady = false;
  bridge.oninitialized = () => {
    isReady = true;
    onThemeChange(() => bridge.setHostContext(context()), signal);
    void bridge.sendToolInput({ arguments: args }).then(() => bridge.sendToolResult(result as never));
  };
  bridge.onsizechange = ({ height }) => {
    if (height) frame.style.height = `${Math.min(height, TALLEST)}px`;
  };
  bridge.oncalltool = ({ name, arguments: given = {} }) =>
    ask({ type: "tool", name, args: given as JsonObject, byPage: true }) as never;
  bridge.onreadresource = (params) => ask({ type: "resource", uri: params.uri }) as never;
  bridge.onlistresources = async () => ({ resources: report.resources }) as never;
  bridge.onlistresourcetemplates = async () => ({ resourceTemplates: report.resourceTemplates }) as never;
  bridge.onopenlink = async ({ url }) => {
    onLink(url);
    return {};
  };
  if (signal.aborted) return;
  signal.addEventListener("abort", async () => {
    // Any other way of moving a frame would load it again.
    if (isReady && "moveBefore" in document.body) {
      frame.hidden = true;
      document.body.moveBefore(frame, null);
      await bridge.teardownResource({}, { timeout: TEARDOWN_MS }).catch(() => {});
    }
    frame.remove();
    await bridge.close();
  });
  holder.append(frame);
  await bridge.connect(new PostMessageTransport(frame.contentWindow as Window, frame.contentWindow as Window));
  frame.src = `sandbox.html?${new URLSearchParams(declared)}`;
}
