import { readFileSync } from "node:fs";
import { agent, file } from "hawser";
import { actionOf, surface } from "hawser/a2ui";
import { expect, test } from "vitest";
import { z } from "zod";
import { BASIC_CATALOG, surfacePart } from "../../src/core/surfaces.ts";
import { webhook } from "../support/http.ts";
import { code, gate, served } from "../support/runtimes.ts";
import { consoleOf, press, say, shot, TOKEN, visit } from "./browser.ts";

test("a reply streams as Markdown, files go both ways, and the conversation is there after a reload", async () => {
  const rest = gate();
  const chart =
    '<svg xmlns="http://www.w3.org/2000/svg" width="240" height="60"><rect width="160" height="60" fill="teal"/></svg>';
  const page = await consoleOf(
    code(async (ctx) => {
      ctx.write("Sales are **up**");
      await rest;
      ctx.write(" in both regions.\n\n| Region | Growth |\n| --- | --- |\n| North | 12% |\n\n- one\n- `two`");
      ctx.artifact({ parts: ctx.message.parts.filter(({ type }) => type === "file") });
      ctx.artifact({ parts: [file({ name: "chart.svg", mediaType: "image/svg+xml", content: chart })] });
    }),
  );
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "q3.csv", mimeType: "text/csv", buffer: Buffer.from("région,12") });
  await say(page, "How did we do?");
  await page.locator("strong", { hasText: /^up$/ }).waitFor();
  expect(await page.getByRole("table").count()).toBe(0);
  rest.open();
  await page.getByRole("cell", { name: "12%" }).waitFor();

  await page.reload();
  const image = page.getByRole("img", { name: "chart.svg" });
  await expect.poll(() => image.evaluate((img: HTMLImageElement) => img.naturalWidth)).toBe(240);
  expect(await page.getByText("région,12").count()).toBe(2);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download" }).nth(1).click(),
  ]);
  expect(readFileSync(await download.path(), "utf8")).toBe("région,12");
  await shot(page, "chat");
});

test("markup, scripts and images from a model stay text, and fetch nothing", async () => {
  const outside = await webhook();
  const hostile = `<img src="${outside.url}" onerror="document.title='x'"> <script>document.title='x'</script> [link](javascript:alert(1)) ![pixel](${outside.url})`;
  const page = await consoleOf(
    code((ctx) => {
      ctx.write(hostile);
      return ctx.ask(hostile);
    }),
  );
  await say(page, hostile);
  await page.getByRole("region", { name: "Question" }).waitFor();
  const log = page.getByRole("log");
  expect(await log.locator("img, script, a[href^=javascript]").count()).toBe(0);
  expect((await log.textContent())?.split("<script>")).toHaveLength(4);
  expect(outside.posts).toEqual([]);
});

test("Markdown's entities, numbers and lines of markup are shown as they were meant", async () => {
  const text = "AT&amp;T&nbsp;&notit; `&amp;` [x](http://a.example/?a&amp;b)\n\n0. zero\n\n<note>\n  two\n</note>";
  const page = await consoleOf(code(() => text));
  await say(page, "Hello");
  const reply = page.locator(".markdown");
  expect(await reply.innerText()).toBe("AT&T\u00a0&notit; &amp; x\n\nzero\n\n<note>\n  two\n</note>");
  expect(await reply.getByRole("link").getAttribute("href")).toBe("http://a.example/?a&b");
  expect(await reply.getByRole("list").getAttribute("start")).toBe("0");
});

test("a wide table scrolls, and its numbers stay whole", async () => {
  const row = (cell: string) => `|${`${cell}|`.repeat(14)}\n`;
  const page = await consoleOf(code(() => row("Total") + row("---") + row("1234567.89")));
  await say(page, "Hello");
  expect(await page.getByRole("table").evaluate((table) => table.scrollWidth > table.clientWidth)).toBe(true);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(1200);
});

test("a part that cannot be shown says so, and the rest of the reply is there", async () => {
  const page = await consoleOf(code(() => [{ type: "file", mediaType: "text/csv", base64: "a,b" }, "The rest"]));
  await say(page, "Hello");
  await page.getByText("This part cannot be shown").waitFor();
  await page.getByText("The rest").waitFor();
});

test("a question is a form made from its schema, which works by keyboard on a phone", async () => {
  const schema = z.object({
    name: z.string().describe("As on your passport"),
    guests: z.number().int().min(1).default(2),
    room: z.enum(["single", "double"]),
    extras: z.array(z.enum(["breakfast", "parking"])),
    address: z.object({ city: z.string() }).optional(),
    quiet: z.boolean().nullable().optional(),
  });
  const phone = { viewport: { width: 390, height: 800 }, colorScheme: "dark" } as const;
  const page = await consoleOf(
    code((ctx) => ctx.ask({ message: "Who is staying?", schema })),
    phone,
  );
  await say(page, "Book a room");
  await page.getByLabel("name").focus();
  for (const key of ["A", "d", "a", "Tab", "Tab", "d", "Tab", "Space"]) await page.keyboard.press(key);
  await shot(page, "phone-form");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  await page.getByRole("button", { name: "Answer" }).press("Enter");
  const result = await page.locator(".turn > pre").textContent();
  expect(JSON.parse(result ?? "")).toEqual({ name: "Ada", guests: 2, room: "double", extras: ["breakfast"] });
});

test("Enter sends an answer, and with Shift starts a new line of it", async () => {
  const page = await consoleOf(code(async (ctx) => ({ address: await ctx.ask("Where?") })));
  await say(page, "Collect it");
  await page.getByRole("region", { name: "Question" }).getByRole("textbox").focus();
  for (const key of ["a", "Shift+Enter", "b", "Enter"]) await page.keyboard.press(key);
  expect(JSON.parse((await page.locator(".turn > pre").textContent()) ?? "")).toEqual({ address: "a\nb" });
});

test("a task can be cancelled", async () => {
  const page = await consoleOf(code((ctx) => ctx.sleep(60_000)));
  await say(page, "Wait");
  await press(page, "Cancel task");
  await page.getByText("Canceled").waitFor();
});

test("beneath a basePath, more turns than a browser has connections can wait, and all are answered", async () => {
  const rest = gate();
  const slow = code((ctx) => rest.then(() => `Done with ${ctx.text}`));
  const page = await consoleOf(slow, {}, { basePath: "/bots" });
  expect(new URL(page.url()).pathname).toBe("/bots/console/");
  for (let number = 1; number <= 8; number++) {
    await say(page, `job ${number}`);
    await page.getByRole("log").getByText(`job ${number}`).waitFor();
  }
  rest.open();
  await page.getByText("Done with job 8").waitFor();
});

test("an A2UI form sends its action, and the next turn changes it", async () => {
  const table = agent({
    name: "table",
    run(ctx) {
      const form = surface(ctx, "booking");
      const action = actionOf(ctx);
      if (action) return form.set("/status", `Booked for **${action.context.name}** <b>at 8</b>`);
      const event = { name: "book", context: { name: { "@path": "/name" } } };
      form.create({
        data: { name: "", status: "Not booked yet" },
        components: [
          { id: "root", component: "Card", child: "column" },
          { id: "column", component: "Column", children: ["title", "name", "book", "status"] },
          { id: "title", component: "Text", text: "## Book a table" },
          { id: "name", component: "TextField", label: "Your name", value: { "@path": "/name" } },
          { id: "book", component: "Button", variant: "primary", child: "label", action: { event } },
          { id: "label", component: "Text", text: "Book" },
          { id: "status", component: "Text", text: { "@path": "/status" } },
        ],
      });
    },
  });
  const page = await consoleOf(table);
  await say(page, "A table, please");
  await page.getByLabel("Your name").fill("Grace");
  await press(page, "Book");
  await page.getByText("Booked for Grace <b>at 8</b>").waitFor();
  await shot(page, "a2ui");
  await page.reload();
  await page.getByText("Booked for Grace").waitFor();
});

test("a surface that asks for it has its data sent with each message, and its icons have room", async () => {
  const components = [
    { id: "root", component: "Row", children: ["icon", "name"] },
    { id: "icon", component: "Icon", name: "accountCircle" },
    { id: "name", component: "TextField", label: "Your name", value: { "@path": "/name" } },
  ];
  const data = [
    { version: "1.0", createSurface: { surfaceId: "form", catalogId: BASIC_CATALOG, sendDataModel: true } },
    { version: "1.0", updateComponents: { surfaceId: "form", components } },
  ];
  const page = await consoleOf(code(({ message }) => message.metadata?.a2uiRendererDataModel ?? [surfacePart(data)]));
  await say(page, "A form, please");
  await page.getByLabel("Your name").fill("Grace");
  expect(await page.getByText("account_circle").evaluate((icon) => icon.scrollWidth - icon.clientWidth)).toBe(0);
  await say(page, "Done");
  const { surfaces } = JSON.parse((await page.locator(".turn > pre").textContent()) ?? "");
  expect(surfaces).toEqual({ form: { name: "Grace" } });
});

test("a surface follows an artifact that is replaced", async () => {
  const rest = gate();
  const saying = (text: string) => {
    const components = [{ id: "root", component: "Text", text }];
    const createSurface = { surfaceId: "status", catalogId: BASIC_CATALOG, components };
    return { key: "status", parts: [surfacePart([{ version: "1.0", createSurface }])] };
  };
  const page = await consoleOf(
    code(async (ctx) => {
      ctx.artifact(saying("Packing"));
      await rest;
      ctx.artifact(saying("Shipped"));
    }),
  );
  await say(page, "Send it");
  await page.getByText("Packing").waitFor();
  rest.open();
  await page.getByText("Shipped").waitFor();
  expect(await page.getByText("Packing").count()).toBe(0);
});

test("without its token the console shows nothing but a form for it", async () => {
  const { url } = await served(
    code(() => "Hello"),
    { console: { token: TOKEN } },
  );
  const page = await visit(`${url}/console`);
  await page.getByLabel("Token").fill("a-guess");
  await press(page, "Open");
  await page.getByText("That token is not").waitFor();
  await shot(page, "sign-in");
  await page.getByLabel("Token").fill(TOKEN);
  await press(page, "Open");
  await page.getByRole("heading", { name: "Chat" }).waitFor();
});
