import type { Context } from "../../core/context.ts";
import { copyJson, isObject, type Json, type JsonObject } from "../../core/json.ts";
import { checkOptions, ensure } from "../../core/options.ts";
import { BASIC_CATALOG, surfaceMessagesIn, surfacePart } from "../../core/surfaces.ts";
import { problemInAction, problemInMessage } from "./schemas.ts";

/** One of the basic catalog. The one whose id is `"root"` holds the others. */
export type Component = { id: string; component: string; [property: string]: unknown };

/** Each method throws unless what it would send is valid. What is sent is an artifact, so replay does not repeat it. */
export interface Surface {
  create(content: { components: Component[]; data?: object }): void;
  /** Adds components, and replaces those with the same ids. */
  update(components: Component[]): void;
  /** Changes the data at a JSON Pointer. `null` removes it. */
  set(path: string, value: unknown): void;
  delete(): void;
}

/** What a person did on a surface. */
export interface Action {
  name: string;
  surfaceId: string;
  sourceComponentId: string;
  timestamp: string;
  /** The action in words, if its component gave any. */
  userMessage?: string;
  /** The values that the component's action asked for. They come from the caller, like any input. */
  context: Record<string, Json>;
}

/** Says on an agent's card that it speaks A2UI. */
export const a2uiCard = {
  capabilities: {
    extensions: [{ uri: "https://a2ui.org/a2a-extension/a2ui/v1.0", params: { supportedCatalogIds: [BASIC_CATALOG] } }],
  },
};

/** Whether the caller has said, with this request, that it renders the basic catalog. */
export function rendersSurfaces({ message }: Pick<Context, "message">): boolean {
  const capabilities = [message, ...message.parts.filter(({ type }) => type === "data")]
    .map(({ metadata }) => metadata?.a2uiRendererCapabilities)
    .find(Boolean);
  const offered = isObject(capabilities) && isObject(capabilities["1.0"]) && capabilities["1.0"].supportedCatalogIds;
  return Array.isArray(offered) && offered.includes(BASIC_CATALOG);
}

/** The caller's surface of that id, which lasts across the turns of a conversation. */
export function surface(ctx: Context, surfaceId: string): Surface {
  ensure(rendersSurfaces(ctx), "The caller has not said that it renders A2UI 1.0 surfaces");
  function send(kind: string, fields: object): void {
    const body = copyJson({ surfaceId, ...fields }, "A surface") as JsonObject;
    const problem = problemInMessage(kind, body);
    ensure(!problem, `Surface "${surfaceId}" is not valid A2UI: ${problem}`);
    ctx.artifact({ parts: [surfacePart([{ version: "1.0", [kind]: body }])] });
  }
  return {
    create(content) {
      checkOptions("A surface", content, ["components", "data"]);
      const { components, data } = content;
      const rooted = Array.isArray(components) && components.some((component) => component?.id === "root");
      ensure(rooted, `Surface "${surfaceId}" needs a component whose id is "root"`);
      send("createSurface", { catalogId: BASIC_CATALOG, components, dataModel: data });
    },
    update: (components) => send("updateComponents", { components }),
    set: (path, value) => send("updateDataModel", { path, value }),
    delete: () => send("deleteSurface", {}),
  };
}

/** The action that started this turn, if one did. Throws if it is not valid. */
export function actionOf({ message }: Pick<Context, "message">): Action | undefined {
  const sent = message.parts.flatMap((part) => surfaceMessagesIn(part) ?? []);
  const found = sent.find((one) => isObject(one) && "action" in one);
  const problem = found && problemInAction(found);
  ensure(!problem, `The action is not valid A2UI: ${problem}`);
  return (found as { action: Action } | undefined)?.action;
}
