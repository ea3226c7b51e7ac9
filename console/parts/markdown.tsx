import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { Outside } from "./basics.tsx";

// Markdown becomes elements and never HTML, so markup in it stays text. An image becomes a link, and is not fetched.

export function Markdown({ text }: { text: string }) {
  return <div class="markdown">{useMemo(() => all(lexer(text, { gfm: true, breaks: true })), [text])}</div>;
}

function all(tokens: Token[] = []): ComponentChildren {
  return (tokens as MarkedToken[]).map(one);
}

/** The lexer leaves named entities for a browser to read, so it is given each one, and nothing else. */
function decoded(text: string): string {
  return text.replace(/&[a-z][a-z\d]*;/gi, (entity) => {
    const { value } = Object.assign(document.createElement("textarea"), { innerHTML: entity });
    // HTML would also read the start of an unknown name, as the `&not` of `&notit;`.
    return /.;$/.test(value) ? entity : value;
  });
}

function cells(tag: string, row: Tokens.TableCell[]) {
  return h(
    "tr",
    {},
    row.map(({ tokens, align }) => h(tag, { style: { textAlign: align } }, all(tokens))),
  );
}

function one(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(token.depth + 1, 6)}`, {}, all(token.tokens));
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return h(token.type, {}, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type, {});
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return <Outside href={decoded(token.href)}>{all(token.tokens)}</Outside>;
    case "image":
      return <Outside href={decoded(token.href)}>{decoded(token.text) || "image"}</Outside>;
    case "list":
      return h(
        token.ordered ? "ol" : "ul",
        { start: token.ordered ? token.start : undefined },
        token.items.map(({ tokens }) => h("li", {}, all(tokens))),
      );
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return h(
        "table",
        {},
        h("thead", {}, cells("th", token.header)),
        h(
          "tbody",
          {},
          token.rows.map((row) => cells("td", row)),
        ),
      );
    case "text":
      return token.tokens ? all(token.tokens) : decoded(token.text);
    case "html":
      return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
    case "escape":
      return token.text;
    case "space":
    case "def":
      return null;
    default:
      return token.raw;
  }
}
