import { expect, test } from "vitest";
import { mcpClient, textIn } from "../../test/support/mcp-clients.ts";
import { served } from "../../test/support/runtimes.ts";
import moon from "./app.ts";

async function call(name: string, args: Record<string, unknown>) {
  const client = await mcpClient(`${(await served(moon)).url}/mcp`, "modern");
  return client.callTool({ name, arguments: args });
}

// The Sun is eclipsed only at new moon, and the Moon only when it is full.
test.each([
  ["the solar eclipse of 1919", "1919-05-29T13:08:00Z", "new moon", 0],
  ["the solar eclipse of 2017", "2017-08-21T11:26:00-07:00", "new moon", 0],
  ["the lunar eclipse of 2018", "2018-07-27T20:22:00Z", "full moon", 1],
  ["the landing of Apollo 11", "1969-07-20T20:17:00Z", "waxing crescent", 0.33],
])("the phase is right for %s", async (_, time, phase, lit) => {
  const { structuredContent } = await call("moon_phase", { time });
  expect(structuredContent).toMatchObject({ phase, lit: expect.closeTo(lit, 1) });
});

test.each([
  ["2024-04-19", "waxing gibbous"],
  ["2024-04-27", "waning gibbous"],
  ["2024-05-05", "waning crescent"],
])("between the quarters, %s has a %s", async (time, phase) => {
  expect((await call("moon_phase", { time })).structuredContent).toMatchObject({ phase });
});

test("the quarters that follow are within two minutes of the almanac's", async () => {
  const almanac = [
    ["new moon", "2024-04-08T18:21Z"],
    ["first quarter", "2024-04-15T19:13Z"],
    ["full moon", "2024-04-23T23:49Z"],
    ["last quarter", "2024-05-01T11:27Z"],
  ] as const;
  const { structuredContent } = await call("next_quarters", { after: "2024-04-05" });
  const { quarters } = structuredContent as { quarters: { phase: string; time: string }[] };
  expect(quarters.map(({ phase }) => phase)).toEqual(almanac.map(([phase]) => phase));
  const errors = almanac.map(([, time], index) => Math.abs(Date.parse(time) - Date.parse(`${quarters[index]?.time}`)));
  expect(Math.max(...errors)).toBeLessThan(120_000);
});

test.each(["2024-04-08T18:00:00", "04/08/2024", "2023-02-29"])(
  "the unclear or false time %s is refused",
  async (time) => {
    const result = await call("moon_phase", { time });
    expect([result.isError, textIn(result)]).toEqual([true, expect.stringContaining("ISO")]);
  },
);
