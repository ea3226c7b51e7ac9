import { expect, onTestFinished, test, vi } from "vitest";
import { listening } from "../../test/support/http.ts";
import { started } from "../../test/support/runtimes.ts";

test("a title is searched for whole, and films of one name and year can each be chosen", async () => {
  const queries: unknown[] = [];
  const film = (overview: string) => ({ title: "Home", release_date: "2015-03-18", overview, vote_average: 7 });
  const tmdb = await listening(({ url = "" }, response) => {
    queries.push(new URL(url, tmdb).searchParams.get("query"));
    response.end(JSON.stringify({ results: [film("The best match."), film("Another.")] }));
  });
  vi.stubEnv("TMDB_URL", tmdb).stubEnv("TMDB_TOKEN", "key");
  onTestFinished(() => void vi.unstubAllEnvs());
  const runtime = await started((await import("./movies.ts")).default);

  expect((await runtime.run("Watch a movie")).questions[0]?.message).toBe("What is the film called?");
  await runtime.run("Watch Scary Movie 3");
  const { questions } = await runtime.run("Watch the film Home");
  expect(queries).toEqual(["Scary Movie 3", "Home"]);
  expect(questions[0]?.schema.enum).toEqual(["Home (2015)", "Home (2015) #2"]);
});
