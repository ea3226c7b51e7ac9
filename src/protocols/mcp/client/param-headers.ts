import { isObject, type JsonObject } from "../../../core/json.ts";
import { encodeHeader } from "../revisions.ts";

const KEYWORD = "x-mcp-header";
const TOKEN = /^[!#$%&'*+.^_`|~\w-]+$/;
const TYPES = ["string", "integer", "boolean"];
/** Their values are data, in which the keyword means nothing. */
const DATA_KEYWORDS = ["const", "default", "enum", "examples"];

export interface Mirrored {
  header: string;
  path: string[];
}

/** The arguments that a tool wants repeated in headers. Throws if it asks in a way that the specification forbids. */
export function mirroredIn(inputSchema: unknown): Mirrored[] {
  const found: Mirrored[] = [];
  function scan(schema: unknown, path: string[] | undefined): void {
    if (typeof schema !== "object" || schema === null) return;
    for (const [key, value] of Object.entries(schema)) {
      if (key === KEYWORD) {
        const header = `mcp-param-${value}`.toLowerCase();
        const types = [(schema as JsonObject).type].flat().filter((type) => type !== "null");
        const placed = path?.length && types.length > 0 && types.every((type) => TYPES.includes(type as string));
        const named = typeof value === "string" && TOKEN.test(value) && !found.some((one) => one.header === header);
        if (!placed || !named) throw new Error(`its ${KEYWORD} ${JSON.stringify(value)} is not valid`);
        found.push({ header, path });
      } else if (key === "properties" && isObject(value)) {
        for (const [name, field] of Object.entries(value)) scan(field, path && [...path, name]);
      } else if (!DATA_KEYWORDS.includes(key)) scan(value, undefined);
    }
  }
  scan(inputSchema, []);
  return found;
}

export function paramHeaders(mirrored: Mirrored[], args: JsonObject): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const { header, path } of mirrored) {
    const value = path.reduce<unknown>((at, key) => (isObject(at) ? at[key] : undefined), args);
    if (["string", "number", "boolean"].includes(typeof value)) headers[header] = encodeHeader(String(value));
  }
  return headers;
}
