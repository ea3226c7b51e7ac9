import { unescape as decode } from "node:querystring";
import { ensure } from "./options.ts";

export const MAX_URI = 8192;

/** Literal text, or a variable that takes any characters but `stops`. */
type Token = string | { name: string; stops: string };

/** What goes before an expression's first variable and between the rest, and what ends each. */
const OPERATORS: Record<string, [first: string, between: string, stops: string]> = {
  "": ["", ",", "/?#"],
  "+": ["", ",", ""],
  "#": ["#", ",", ""],
  ".": [".", ".", "/?#"],
  "/": ["/", "/", "/?#"],
};

export type Matcher = (uri: string) => Record<string, string> | undefined;

/**
 * Reads the variables of an RFC 6570 template back out of a URI. It takes linear time, where a regular expression, as
 * in the MCP SDK, lets one short URI hold the process for a minute. Throws on a form that cannot be read back.
 */
export function matcherFor(template: string): Matcher {
  if (!/[{}]/.test(template)) return (uri) => (uri === template ? {} : undefined);
  const refuse = (what: string) => `The URI template "${template}" has ${what}, which cannot be matched`;
  const tokens: Token[] = [];
  const query: string[] = [];
  for (const piece of template.split(/(\{[^{}]*\})/).filter(Boolean)) {
    const [, operator = "", list] = /^\{([+#./?&]?)([\w.]+\*?(?:,[\w.]+\*?)*)\}$/.exec(piece) ?? [];
    ensure(list || !/[{}]/.test(piece), refuse(piece));
    const inQuery = operator === "?" || (operator === "&" && query.length > 0);
    ensure(inQuery || (operator !== "&" && query.length === 0), refuse(`${piece} beside its query`));
    if (!list) tokens.push(piece);
    for (const [index, variable] of list?.split(",").entries() ?? []) {
      const name = variable.replace("*", "");
      const [first, between, stops] = OPERATORS[operator] ?? ["", "", ""];
      if (inQuery) query.push(name);
      else tokens.push(index === 0 ? first : between, { name, stops: name === variable ? stops : "?#" });
    }
  }
  return (uri) => {
    if (uri.length > MAX_URI) return undefined;
    const mark = query.length > 0 ? uri.indexOf("?") : -1;
    const found = match(tokens, mark < 0 ? uri : uri.slice(0, mark));
    const params = new URLSearchParams(mark < 0 ? "" : uri.slice(mark));
    const given = query.filter((name) => params.has(name)).map((name) => [name, params.getAll(name).join(",")]);
    return found && Object.fromEntries([...found, ...given]);
  };
}

/** Marks, from the end, where each token can start. Each variable then takes as much as leaves the rest a match. */
function match(tokens: Token[], text: string): string[][] | undefined {
  if (typeof tokens[0] === "string" && !text.startsWith(tokens[0])) return undefined;
  const end = new Uint8Array(text.length + 1).fill(1, text.length);
  const starts: Uint8Array[] = [end];
  for (const token of tokens.toReversed()) {
    const [rest = end] = starts;
    const here = new Uint8Array(text.length + 1);
    for (let at = text.length; at >= 0; at--) {
      const fits =
        typeof token === "string"
          ? rest[at + token.length] && text.startsWith(token, at)
          : (rest[at + 1] || here[at + 1]) && !token.stops.includes(text.charAt(at));
      here[at] = fits ? 1 : 0;
    }
    starts.unshift(here);
  }
  if (!starts[0]?.[0]) return undefined;

  let at = 0;
  return tokens.flatMap((token, index) => {
    const from = at;
    if (typeof token === "string") {
      at += token.length;
      return [];
    }
    for (let to = from; to < text.length && !token.stops.includes(text.charAt(to)); to++) {
      if (starts[index + 1]?.[to + 1]) at = to + 1;
    }
    return [[token.name, decode(text.slice(from, at))]];
  });
}
