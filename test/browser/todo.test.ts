import { join } from "node:path";
import { expect, test } from "vitest";
import { needs } from "../peers/needs.ts";
import { built } from "../peers/peers.ts";
import { ROOT, tempStore } from "../support/files.ts";
import { listening } from "../support/http.ts";
import { freePort, hawserServe, type Launched, launch, until } from "../support/processes.ts";
import { gate } from "../support/runtimes.ts";
import { press, shot, visit } from "./browser.ts";

const example = (name: string) => join(ROOT, "examples/todo", name);
const urlOf = (started: Launched) => until(() => /http:\S+/.exec(started.stdout())?.[0]);
const film = (release_date: string) => ({
  title: "Dune",
  release_date,
  overview: `Made in ${release_date}.`,
  vote_average: 7.8,
});

test("the to-do list hands each item to the agent that fits, and shows progress and questions", async (context) => {
  needs(context, "python");
  const forecast = gate();
  const services = await listening(async ({ url = "", headers }, response) => {
    const { pathname, searchParams: query } = new URL(url, "http://127.0.0.1");
    if (pathname === "/v1/forecast") await forecast;
    const replies: Record<string, unknown> = {
      "/v1/search":
        query.get("name") === "Oslo" ? { results: [{ name: "Oslo", latitude: 59.9, longitude: 10.7 }] } : {},
      "/v1/forecast": query.get("latitude") === "59.9" && {
        daily: { temperature_2m_min: [-4, -2], temperature_2m_max: [0, 3], precipitation_probability_max: [null, 80] },
      },
      "/3/search/movie": headers.authorization === "Bearer key" &&
        query.get("query") === "Dune" && { results: [film("2021-09-15"), film("1984-12-14")] },
    };
    response.writeHead(replies[pathname] ? 200 : 400).end(JSON.stringify(replies[pathname]));
  });
  const weather = launch([example("weather.py")], {
    program: built("python"),
    env: { PORT: "0", GEOCODING_URL: services, FORECAST_URL: services },
  });
  const movies = await hawserServe([example("movies.ts"), "--store", ":memory:"], {
    env: { TMDB_URL: services, TMDB_TOKEN: "key" },
  });
  const env = {
    AGENTS: `${await urlOf(weather)},${movies.url}`,
    PORT: `${await freePort()}`,
    HAWSER_STORE: tempStore(),
  };
  const backend = launch([example("backend.ts")], { env });
  const page = await visit(await urlOf(backend));
  async function add(text: string) {
    await page.getByLabel("New item").fill(text);
    await press(page, "Add");
    return page.getByRole("listitem").filter({ hasText: text });
  }

  const umbrella = await add("Do I need an umbrella tomorrow?");
  await umbrella.getByLabel("For which city?").fill("Oslo");
  await press(umbrella, "Answer");
  await umbrella.getByText("Looking up Oslo").waitFor();
  forecast.open();
  await umbrella.getByText("Oslo tomorrow: -2 to 3 °C, 80% chance of rain.").waitFor();
  await (await add("The weather in Oslo")).getByText("Oslo today: -4 to 0 °C.").waitFor();
  await (await add("Water the plants")).getByText("No agent fits this. There are: weather, movies").waitFor();
  const dune = await add("Watch Dune");
  await dune.getByText("Which one?").waitFor();
  await shot(page, "todo");

  await backend.kill();
  await page.getByText("The back end is away").waitFor();
  launch([example("backend.ts")], { env });
  await page.getByText("The back end is away").waitFor({ state: "hidden" });
  await press(dune, "Dune (1984)");
  await dune.getByText("Made in 1984-12-14").waitFor();
  expect(await page.locator("li small").allTextContents()).toEqual(["movies", "", "weather", "weather"]);
});
