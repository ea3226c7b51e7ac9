import type { DataPart, Part } from "./parts.ts";

// A surface is a piece of user interface that an agent describes, in A2UI. Any protocol can carry one as a data part.

const SURFACE_TYPE = "application/a2ui+json";
export const BASIC_CATALOG = "https://a2ui.org/specification/v1_0/catalogs/basic/catalog.json";

export function surfacePart(messages: object[]): DataPart {
  return { type: "data", data: messages as never, mediaType: SURFACE_TYPE, metadata: { mimeType: SURFACE_TYPE } };
}

/** The A2UI messages that a part holds. */
export function surfaceMessagesIn(part: Part): unknown[] | undefined {
  const marked = part.mediaType === SURFACE_TYPE || part.metadata?.mimeType === SURFACE_TYPE;
  return marked && part.type === "data" ? [part.data].flat() : undefined;
}
