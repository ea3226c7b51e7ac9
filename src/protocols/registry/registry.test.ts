import { expect, test } from "vitest";
import { registry } from "../../../test/support/registry.ts";
import { search, serverAt } from "./api.ts";
import { entryFor } from "./entry.ts";

test("a search that the registry refuses fails with its reason", async () => {
  await expect(search(await registry(), "db", 10)).rejects.toMatchObject({
    code: "invalid",
    message: expect.stringContaining("Search for three characters or more"),
  });
});

test("a server that was deleted is found, so that its status can be told", async () => {
  expect((await serverAt(await registry(), "com.acme/gone")).status).toBe("deleted");
});

test("an optional input gets its default, a value must be one of its choices, and a flag may stand alone", async () => {
  const { server } = await serverAt(await registry(), "com.acme/modes");
  const argsWith = (values: Record<string, string>) => entryFor(server, { key: "modes", values });
  const start = ["-y", "@acme/files@1.2.3", "-t"];
  expect(argsWith({})).toMatchObject({ args: [...start, "stdio"] });
  expect(argsWith({ t: "sse", quiet: "" })).toMatchObject({ args: [...start, "sse", "--quiet"] });
  expect(() => argsWith({ t: "ws" })).toThrow("takes one of these for t: stdio, sse");
});
