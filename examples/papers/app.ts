import { app, prompt, resource, tool } from "hawser";
import { z } from "zod";
import { type ArxivOptions, arxiv, Paper } from "./arxiv.ts";

const CATEGORIES = ["astro-ph.EP", "cs.AI", "cs.CL", "cs.DC", "cs.LG", "gr-qc", "hep-th", "math.CO", "quant-ph"];
const ID = /^(\d{4}\.\d{4,5}|[a-z-]+(\.[A-Z]{2})?\/\d{7})(v\d+)?$/;

function markdown({ title, authors, published, url, abstract }: Paper): string {
  return `# ${title}\n\n${authors.join(", ")} (${published})\n${url}\n\n${abstract}`;
}

export function papers(options: ArxivOptions) {
  const query = arxiv(options);

  function find(topic: string, category: string | undefined, limit: number, signal: AbortSignal) {
    // Quotes keep a word such as OR from being taken as part of arXiv's query language.
    const words = topic.match(/[\p{L}\p{N}][\p{L}\p{N}.'-]*/gu)?.map((word) => `all:"${word}"`);
    if (!words) throw new Error("The topic needs at least one word");
    const terms = category ? [...words, `cat:${category}`] : words;
    return query({ search_query: terms.join(" AND "), max_results: String(limit) }, signal);
  }

  async function byId(id: string, signal: AbortSignal): Promise<Paper | undefined> {
    return ID.test(id) ? (await query({ id_list: id }, signal))[0] : undefined;
  }

  const subject = z.object({
    topic: z.string().describe("Words that must all appear"),
    category: z
      .string()
      .regex(/^[\w.-]*$/)
      .optional()
      .describe("An arXiv category, such as cs.LG"),
  });

  const search = tool({
    name: "search_papers",
    description: "Search arXiv, best match first. Each paper can be read at arxiv://papers/<id>.",
    effect: "read",
    input: subject.extend({ limit: z.int().min(1).max(50).default(5) }),
    output: z.object({ papers: z.array(Paper) }),
    run: async ({ topic, category, limit }, ctx) => ({ papers: await find(topic, category, limit, ctx.signal) }),
  });

  const explain = tool({
    name: "explain_paper",
    description: "Explain a paper's abstract in plain words, using your own model",
    effect: "read",
    input: z.object({ id: z.string().describe("Such as 1706.03762") }),
    async run({ id }, ctx) {
      // As a step, the download is not made again when the call comes back with the model's reply.
      const found = await ctx.step("download", ({ signal }) => byId(id, signal), { effect: "read" });
      if (!found) throw new Error(`arXiv has no paper "${id}"`);
      const system = "Explain this abstract in three plain sentences.";
      return (await ctx.sample({ system, prompt: markdown(found), maxTokens: 400 })).text;
    },
  });

  const paper = resource({
    // With `+` the id may have a slash, as those from before 2007 do.
    uri: "arxiv://papers/{+id}",
    name: "paper",
    description: "A paper's title, authors and abstract",
    mediaType: "text/markdown",
    async read({ id }, ctx) {
      const found = await byId(id, ctx.signal);
      return found && markdown(found);
    },
  });

  const review = prompt({
    name: "literature_review",
    description: "Review the papers that best match a topic",
    input: subject,
    complete: { category: CATEGORIES },
    async run({ topic, category }, ctx) {
      const found = await find(topic, category, 5, ctx.signal);
      if (found.length === 0) throw new Error(`arXiv has no papers on "${topic}"`);
      return [`Review these papers on ${topic}. Say where they agree, and what is open.`, ...found.map(markdown)].join(
        "\n\n",
      );
    },
  });

  return app({ name: "papers", tools: [search, explain], resources: [paper], prompts: [review] });
}

export default papers({ url: process.env.ARXIV_URL });
