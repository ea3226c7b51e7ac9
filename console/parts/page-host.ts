import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";
import type { JsonObject } from "../../src/core/json.ts";
import { PAGE_TYPE } from "../../src/engine/pages.ts";
import type { Request } from "../../src/inspector/requests.ts";
import { currentTheme } from "../theme.ts";

const TALLEST = 800;

interface Hosting {
  frame: HTMLIFrameElement;
  uri: string;
  args: JsonObject;
  result: JsonObject;
  /** Makes a request of the page's own server. */
  ask(request: Request): Promise<JsonObject>;
  onLink(url: string): void;
  signal: AbortSignal;
}

type Contents = { mimeType?: string; text?: string; blob?: string; _meta?: { ui?: { csp?: object } } };

export async function hostPage({ frame, uri, args, result, ask, onLink, signal }: Hosting): Promise<void> {
  const { contents } = await ask({ type: "resource", uri });
  const { mimeType, text, blob = "", _meta } = (contents as Contents[])[0] ?? {};
  if (mimeType?.replaceAll(" ", "") !== PAGE_TYPE) throw new Error(`${uri} is ${mimeType}, and not ${PAGE_TYPE}`);
  const html = text ?? new TextDecoder().decode(Uint8Array.fromBase64(blob));
  const declared = Object.entries(_meta?.ui?.csp ?? {}).flatMap(([name, origins]) =>
    [origins].flat().map((origin) => [name, String(origin)]),
  );

  const hostContext = { theme: currentTheme(), displayMode: "inline", locale: navigator.language } as const;
  const bridge = new AppBridge(
    null,
    { name: "hawser-console", version: "1" },
    { serverTools: {}, serverResources: {}, openLinks: {} },
    { hostContext },
  );
  bridge.onsandboxready = () => void bridge.sendSandboxResourceReady({ html });
  bridge.oninitialized = () =>
    void bridge.sendToolInput({ arguments: args }).then(() => bridge.sendToolResult(result as never));
  bridge.onsizechange = ({ height }) => {
    if (height) frame.style.height = `${Math.min(height, TALLEST)}px`;
  };
  bridge.oncalltool = ({ name, arguments: given = {} }) =>
    ask({ type: "tool", name, args: given as JsonObject, byPage: true }) as never;
  bridge.onreadresource = (params) => ask({ type: "resource", uri: params.uri }) as never;
  bridge.onopenlink = async ({ url }) => {
    onLink(url);
    return {};
  };
  if (signal.aborted) return;
  signal.addEventListener("abort", () => void bridge.close());
  await bridge.connect(new PostMessageTransport(frame.contentWindow as Window, frame.contentWindow as Window));
  frame.src = `sandbox.html?${new URLSearchParams(declared)}`;
}
