import { a2a } from "hawser";
import { expect, test } from "vitest";
import { standIn } from "../../dist/agents/stand-in.js";
import { rpc, saying } from "../../test/support/http.ts";
import { code, served } from "../../test/support/runtimes.ts";

test("a bridge passes on what a renderer says of itself, and no other metadata", async () => {
  const far = await served(code(({ message }) => message.metadata));
  const { url } = await served(standIn(a2a(far.url), "bridge"));
  const ofRenderer = { a2uiRendererCapabilities: { "1.0": {} }, a2uiRendererDataModel: { surfaces: {} } };
  const { result } = await rpc(`${url}/a2a`, "SendMessage", saying("Hi", { metadata: { ...ofRenderer, other: 1 } }));
  expect(result.task.artifacts[0].parts[0].data).toEqual(ofRenderer);
});
