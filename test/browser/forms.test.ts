import { app, tool } from "hawser";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { consoleOf, press, shot } from "./browser.ts";

const text = { type: "string" };
const object = (properties: object, required: string[] = []) => ({ type: "object", properties, required });

/** The form of a tool that gives its arguments back. */
async function formOf(input: object): Promise<Page> {
  const echo = tool({ name: "echo", input: input as never, run: (args) => ({ args }) });
  const page = await consoleOf(app({ name: "forms", tools: [echo] }), { timezoneId: "Asia/Tokyo" });
  await press(page, "This app");
  await page.getByRole("button", { name: "Call" }).waitFor();
  return page;
}

async function sent(page: Page): Promise<unknown> {
  await press(page, "Call");
  return JSON.parse((await page.getByRole("region", { name: "Result" }).locator("pre").textContent()) ?? "").args;
}

test.each([{ additionalProperties: false }, { title: "Arguments" }])(
  "a tool that names no arguments is called with none: %j",
  async (fields) => expect(await sent(await formOf({ type: "object", ...fields }))).toEqual({}),
);

test("a tool that takes any arguments has a place for them", async () => {
  const page = await formOf({ ...object({}), additionalProperties: text });
  await page.getByLabel("Arguments").fill('{"a":"b"}');
  expect(await sent(page)).toEqual({ a: "b" });
});

test("choices and objects behind references and unions get their own controls", async () => {
  const level = { $ref: "#/$defs/Level" };
  const page = await formOf({
    ...object({
      optional: { anyOf: [level, { type: "null" }], default: null },
      wrapped: { allOf: [level], default: "2" },
      owner: { oneOf: [{ $ref: "#/$defs/a~1Owner" }, { type: "null" }] },
      code: { anyOf: ["^\\d+$", "^[a-z]+$"].map((pattern) => ({ ...text, pattern })) },
      kind: { const: "issue" },
    }),
    $defs: { Level: { title: "Level", type: "string", enum: ["1", "2"] }, "a/Owner": object({ login: text }) },
  });
  await page.getByRole("combobox", { name: /^optional/ }).selectOption({ label: "1" });
  await page.getByRole("combobox", { name: /^kind/ }).selectOption({ label: "issue" });
  await page.getByLabel("login").fill("ada");
  await page.getByLabel("code").fill("2024");
  await shot(page, "form");
  expect(await sent(page)).toEqual({
    optional: "1",
    wrapped: "2",
    owner: { login: "ada" },
    code: "2024",
    kind: "issue",
  });
});

test("a blank is sent as null, as empty or not at all, and never brings back a default that was cleared", async () => {
  const properties = {
    parent: { type: ["integer", "null"] },
    replacement: text,
    prefix: { ...text, default: "Re:" },
    notify: { type: "array", items: { enum: ["email", "sms"] }, default: ["email"] },
    address: object({ city: text, country: { ...text, default: "NO" } }, ["city"]),
  };
  const page = await formOf(object(properties, ["parent", "replacement"]));
  await page.getByLabel("prefix").clear();
  await page.getByLabel("email").uncheck();
  expect(await sent(page)).toEqual({ parent: null, replacement: "", prefix: "", notify: [] });
});

test("a default time is shown in the person's zone, and a number that would be rounded is refused", async () => {
  const at = { ...text, format: "date-time", default: "2027-03-01T10:00:30Z" };
  const page = await formOf(object({ at, id: { type: "integer", minimum: 0.5 } }));
  expect(await page.getByLabel(/^at/).inputValue()).toBe("2027-03-01T19:00:30");
  await page.getByLabel(/^id/).fill("1234567890123456789");
  await press(page, "Call");
  await page.getByText("id is too large").waitFor();
  await page.getByLabel(/^id/).fill("3");
  expect(await sent(page)).toEqual({ at: "2027-03-01T10:00:30.000Z", id: 3 });
});
