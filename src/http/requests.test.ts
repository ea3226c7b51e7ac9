import { gzipSync } from "node:zlib";
import { a2a } from "hawser";
import { expect, test } from "vitest";
import { listening } from "../../test/support/http.ts";
import { code, relay, served, started } from "../../test/support/runtimes.ts";

test("a message to a peer whose TLS fails was never sent, so nobody is asked about its outcome", async () => {
  const url = (await listening((_, response) => response.end())).replace("http:", "https:");
  const peer = a2a({ name: "peer", url, skills: [{ name: "Any" }] }, { timeout: { connect: 1 } });
  expect(await (await started(relay(peer))).run("Book it")).toMatchObject({
    state: "failed",
    error: expect.stringContaining("cannot be reached"),
  });
});

test("a server that compresses unless it is told not to is understood", async () => {
  const { url } = await served(code(() => "Hello"));
  const card = JSON.stringify({ name: "peer", url: `${url}/a2a`, skills: [{ name: "Any" }] });
  const host = await listening(({ headers }, response) => {
    if (headers["accept-encoding"] === "identity") response.end(card);
    else response.setHeader("content-encoding", "gzip").end(gzipSync(card));
  });
  expect((await (await started(relay(a2a(host)))).run("Hi")).data).toMatchObject({ text: "Hello" });
});
