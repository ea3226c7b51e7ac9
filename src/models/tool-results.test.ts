import { text } from "node:stream/consumers";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { agent, type Model, type Part, tool } from "hawser";
import { type ScriptedRequest, scriptedModel } from "hawser/testing";
import { expect, test } from "vitest";
import { listening } from "../../test/support/http.ts";
import { started } from "../../test/support/runtimes.ts";

const image = (base64: string, mediaType = "image/png"): Part => ({ type: "file", mediaType, base64 });
const PNG = Buffer.alloc(200_000, "chart").toString("base64");
const CHART: Part[] = [{ type: "text", text: "Sales" }, image(PNG), { type: "data", data: { n: 1, png: PNG } }];
const LOOK = { calls: [{ name: "look" }] };

function lookingAt(parts: Part[], model: Model) {
  return started(agent({ name: "a", model, tools: [tool({ name: "look", effect: "read", run: () => parts })] }));
}

/** The body that a provider's own package sends, once a script has made the call. */
async function bodySentBy(make: (settings: { baseURL: string; apiKey: string }) => Model): Promise<string> {
  let body = "";
  const baseURL = await listening(async (request, response) => {
    body ||= await text(request);
    response.writeHead(400).end();
  });
  const real = make({ baseURL, apiKey: "key" });
  const script = scriptedModel([LOOK]);
  const { specificationVersion, provider, modelId } = real;
  const doStream = (request: ScriptedRequest) => (script.requests.length ? real : script).doStream(request as never);
  await (await lookingAt(CHART, { specificationVersion, provider, modelId, doStream })).run("Look");
  return body.replaceAll(PNG, "<png>");
}

test.each<[string, Parameters<typeof bodySentBy>[0], string]>([
  [
    "Anthropic",
    (settings) => createAnthropic(settings)("claude-sonnet-5-5"),
    '"media_type":"image/png","data":"<png>"',
  ],
  [
    "Google",
    (settings) => createGoogleGenerativeAI(settings)("gemini-2.5-pro"),
    '"mimeType":"image/png","data":"<png>"',
  ],
  ["OpenAI", (settings) => createOpenAI(settings)("gpt-6.2-sol"), '"image_url":"data:image/png;base64,<png>"'],
])("%s gets a tool's caption and its image once, as an image (field case 32)", async (_, make, native) => {
  const body = await bodySentBy(make);
  expect(body).toContain("Sales");
  expect(body).toContain(native);
  expect(body.match(/<png>/g)).toHaveLength(1);
});

test("a chat-completions server gets a placeholder, and no base64 (field case 32)", async () => {
  const body = await bodySentBy((settings) => createOpenAICompatible({ name: "local", ...settings })("small"));
  expect(body).toContain("[File (image/png), whose content cannot be shown]");
  expect(body).not.toContain("<png>");
});

async function outputsOf(parts: Part[], specificationVersion: "v3" | "v4" = "v3") {
  const script = scriptedModel([LOOK, "Seen", "Again"]);
  const doStream = (request: ScriptedRequest) => script.doStream(request as never);
  const runtime = await lookingAt(parts, {
    specificationVersion,
    provider: "anthropic.messages",
    modelId: "m",
    doStream,
  });
  await runtime.run("Again", { contextId: (await runtime.run("Look")).contextId });
  return script.requests.slice(1).map(({ prompt }) => {
    const [result] = prompt.find((message) => message.role === "tool")?.content ?? [];
    return result?.type === "tool-result" ? result.output : undefined;
  });
}

test("an image is shown in its own turn, and named in later ones", async () => {
  expect(await outputsOf([image("AAAA")], "v4")).toEqual([
    { type: "content", value: [{ type: "file", mediaType: "image/png", data: { type: "data", data: "AAAA" } }] },
    { type: "text", value: "[File (image/png), whose content cannot be shown]" },
  ]);
});

test.each([
  ["too many", Array.from({ length: 22 }, (_, index) => image(`AA${10 + index}`)), 2],
  ["too large together", ["A", "B", "C", "D"].map((letter) => image(letter.repeat(4e6))), 1],
  ["too large, or of another type", [image("A".repeat(6e6)), image("AAAA", "image/tiff"), image("BBBB")], 2],
])("of images that are %s, the newest that fit are shown and the rest are named", async (_, parts, named) => {
  const [output] = await outputsOf(parts);
  const [words, ...images] = output?.type === "content" ? output.value : [];
  expect(words?.type === "text" && words.text.split("\n")).toHaveLength(named);
  const sent = images.map((part) => part.type === "image-data" && part.data.slice(0, 4));
  expect(sent).toEqual(parts.slice(named).map((part) => part.type === "file" && part.base64?.slice(0, 4)));
});

test("a YAML file is read out", async () => {
  const [output] = await outputsOf([image(btoa("a: 1"), "application/yaml")]);
  expect(output).toEqual({ type: "text", value: "[File (application/yaml)]\na: 1" });
});

test("with vision, a chat-completions server gets the image after the result, and without it no model does", async () => {
  async function promptWith(provider: string, vision: boolean) {
    const model = { ...scriptedModel([LOOK, "Seen"]), provider };
    const tools = [tool({ name: "look", effect: "read", run: () => CHART })];
    await (await started(agent({ name: "a", model, tools, vision }))).run("Look");
    return model.requests[1]?.prompt;
  }
  const seeing = await promptWith("local.chat", true);
  expect(seeing?.at(-1)).toMatchObject({
    role: "user",
    content: [{ type: "file", mediaType: "image/png", data: PNG }],
  });
  expect(JSON.stringify(seeing).split(PNG)).toHaveLength(2);
  expect(JSON.stringify(await promptWith("anthropic.messages", false))).not.toContain(PNG);
});
