import { a2a } from "hawser";
import { expect, test } from "vitest";
import { listening } from "../../test/support/http.ts";
import { relay, started } from "../../test/support/runtimes.ts";

test("a message to a peer whose TLS fails was never sent, so nobody is asked about its outcome", async () => {
  const url = (await listening((_, response) => response.end())).replace("http:", "https:");
  const peer = a2a({ name: "peer", url, skills: [{ name: "Any" }] }, { timeout: { connect: 1 } });
  expect(await (await started(relay(peer))).run("Book it")).toMatchObject({
    state: "failed",
    error: expect.stringContaining("cannot be reached"),
  });
});
