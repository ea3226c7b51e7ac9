import { setTimeout as delay } from "node:timers/promises";
import { XMLParser } from "fast-xml-parser";
import { z } from "zod";

export const Paper = z.object({
  id: z.string(),
  title: z.string(),
  authors: z.array(z.string()),
  published: z.string(),
  abstract: z.string(),
  url: z.string(),
});
export type Paper = z.infer<typeof Paper>;

export interface ArxivOptions {
  url?: string;
  /** Milliseconds between requests. arXiv's terms ask for three seconds, and one request at a time. */
  pause?: number;
}

const line = z.string().transform((text) => text.replace(/\s+/g, " "));
const Entry = z.object({
  id: line.default(""),
  title: line.default(""),
  summary: line.default(""),
  published: line.default(""),
  author: z.array(z.object({ name: line })).default([]),
});
const Feed = z.object({ feed: z.object({ entry: z.array(Entry).default([]) }) });

const parser = new XMLParser({
  parseTagValue: false,
  htmlEntities: true,
  isArray: (name) => name === "entry" || name === "author",
});

/** Gives a function that makes one query of arXiv's API. */
export function arxiv({ url = "https://export.arxiv.org/api/query", pause = 3000 }: ArxivOptions) {
  let turn: Promise<unknown> = Promise.resolve();
  return (query: Record<string, string>, signal: AbortSignal): Promise<Paper[]> => {
    const papers = turn.then(() => download(`${url}?${new URLSearchParams(query)}`, signal));
    const rest = () => delay(pause);
    turn = papers.then(rest, rest);
    return papers;
  };
}

async function download(url: string, signal: AbortSignal): Promise<Paper[]> {
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(30_000)]) });
  const entries = Feed.safeParse(parser.parse(await response.text())).data?.feed.entry;
  // A query that arXiv cannot read is answered with a feed of one entry, which gives the reason.
  const refusal = entries?.find(({ id }) => id.includes("/api/errors"));
  if (refusal) throw new Error(`arXiv refused the query: ${refusal.summary}`);
  if (!response.ok || !entries) throw new Error(`arXiv answered HTTP ${response.status}, with no list of papers`);
  return entries
    .filter(({ id, title }) => id.includes("/abs/") && title)
    .map(({ id, title, summary, published, author }) => ({
      id: id.replace(/.*\/abs\//, ""),
      title,
      authors: author.map(({ name }) => name),
      published: published.slice(0, 10),
      abstract: summary,
      url: id,
    }));
}
