import { agent, tool } from "hawser";
import { z } from "zod";

const { TMDB_URL = "https://api.themoviedb.org", TMDB_TOKEN } = process.env;

const NAMED = /\b(?:watch (?:a|the) (?:movie|film)|watch|movie|film)\b\s*(.*)/i;

const found = z.object({
  results: z.array(
    z.object({
      title: z.string(),
      release_date: z.string().default(""),
      overview: z.string(),
      vote_average: z.number(),
    }),
  ),
});

const search = tool({
  name: "search",
  input: z.object({ query: z.string() }),
  effect: "read",
  untrusted: true,
  async run({ query }, { signal }) {
    if (!TMDB_TOKEN) throw new Error("The movie agent needs TMDB_TOKEN, a read access token for TMDB");
    const headers = { authorization: `Bearer ${TMDB_TOKEN}` };
    const response = await fetch(`${TMDB_URL}/3/search/movie?${new URLSearchParams({ query })}`, { headers, signal });
    if (!response.ok) throw new Error(`TMDB answered ${response.status}`);
    return found.parse(await response.json()).results.slice(0, 5);
  },
});

export default agent({
  name: "movies",
  description: "Looks films up on TMDB",
  card: { skills: [{ name: "Find a film", tags: ["movie", "film", "watch", "cinema"] }] },
  tools: [search],
  async run(ctx) {
    const query = NAMED.exec(ctx.text)?.[1] || (await ctx.ask("What is the film called?"));
    ctx.progress(`Searching for ${query}`);
    const { data } = await ctx.call(search, { query });
    const films = new Map<string, (typeof data)[number]>();
    for (const film of data) {
      const label = `${film.title} (${film.release_date.slice(0, 4) || "undated"})`;
      films.set(films.has(label) ? `${label} #${films.size + 1}` : label, film);
    }
    const titles = [...films.keys()];
    const title = titles.length > 1 ? await ctx.ask({ message: "Which one?", schema: { enum: titles } }) : titles[0];
    const film = title && films.get(title);
    if (!film) throw new Error(`TMDB has no film called ${query}`);
    return `${title}, rated ${film.vote_average.toFixed(1)} of 10. ${film.overview}`;
  },
});
