import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { listening } from "../../test/support/http.ts";
import { textIn } from "../../test/support/mcp-clients.ts";
import { served } from "../../test/support/runtimes.ts";
import { papers } from "./app.ts";

const feed = (entries: string) => `<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom"><title type="html">ArXiv Query</title>${entries}</feed>`;

const ENTRY = `<entry>
  <id>http://arxiv.org/abs/hep-th/9900001v2</id>
  <published>1999-01-02T10:00:00Z</published>
  <title>Strings &amp; Knots:
    A Test</title>
  <summary>  We show that 1 &lt; 2 in Poincar&#233; space.
  </summary>
  <author><name>The Test Collaboration</name></author>
</entry>`;
const REFUSAL =
  "<entry><id>http://arxiv.org/api/errors#bad</id><title>Error</title><summary>bad query</summary></entry>";

describe.each(["auto", "legacy"] as const)("to a client whose negotiation is %s", (mode) => {
  async function connected(body = feed(ENTRY), status = 200) {
    const queries: Record<string, string>[] = [];
    const url = await listening((request, response) => {
      queries.push(Object.fromEntries(new URLSearchParams(request.url?.split("?")[1])));
      response.writeHead(status, { "content-type": "application/atom+xml" }).end(body);
    });
    const server = await served(papers({ url, pause: 0 }));
    const client = new Client(
      { name: "test", version: "1" },
      { capabilities: { sampling: {} }, versionNegotiation: { mode } },
    );
    client.setRequestHandler("sampling/createMessage", ({ params }) => ({
      role: "assistant",
      model: "test",
      content: { type: "text", text: `Plainly: ${JSON.stringify(params.messages)}` },
    }));
    onTestFinished(() => client.close());
    await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`)));
    return { client, queries };
  }

  test("a search gives tidy papers, and its words stay words", async () => {
    const { client, queries } = await connected();
    const args = { topic: 'knots OR "strings"', category: "hep-th" };
    expect((await client.callTool({ name: "search_papers", arguments: args })).structuredContent).toEqual({
      papers: [
        {
          id: "hep-th/9900001v2",
          title: "Strings & Knots: A Test",
          authors: ["The Test Collaboration"],
          published: "1999-01-02",
          abstract: "We show that 1 < 2 in Poincaré space.",
          url: "http://arxiv.org/abs/hep-th/9900001v2",
        },
      ],
    });
    expect(queries).toEqual([
      { search_query: 'all:"knots" AND all:"OR" AND all:"strings" AND cat:hep-th', max_results: "5" },
    ]);
  });

  test("a paper is a resource, and one that does not exist is an error", async () => {
    const { client, queries } = await connected();
    const { contents } = await client.readResource({ uri: "arxiv://papers/hep-th/9900001" });
    expect(contents).toMatchObject([{ mimeType: "text/markdown", text: expect.stringMatching(/^# Strings & Knots/) }]);
    expect(queries).toEqual([{ id_list: "hep-th/9900001" }]);
    const empty = await connected(feed(""));
    await expect(empty.client.readResource({ uri: "arxiv://papers/2401.00000" })).rejects.toThrow(
      /not found|no resource/i,
    );
  });

  test("the prompt holds the abstracts, and its category is completed", async () => {
    const { client } = await connected();
    const name = "literature_review";
    const { messages } = await client.getPrompt({ name, arguments: { topic: "knots" } });
    expect(messages).toMatchObject([{ role: "user", content: { text: expect.stringMatching(/on knots.*1 < 2/s) } }]);
    const argument = { name: "category", value: "cs.l" };
    expect((await client.complete({ ref: { type: "ref/prompt", name }, argument })).completion.values).toEqual([
      "cs.LG",
    ]);
  });

  test("a paper is explained by the client's model, and downloaded once", async () => {
    const { client, queries } = await connected();
    const result = await client.callTool({ name: "explain_paper", arguments: { id: "hep-th/9900001" } });
    expect([textIn(result), queries.length]).toEqual([expect.stringMatching(/^Plainly: .*1 < 2/), 1]);
  });

  test.each([
    [feed(REFUSAL), 400, "arXiv refused the query: bad query"],
    ["Rate exceeded.", 503, "arXiv answered HTTP 503"],
  ])("trouble at arXiv is an error, and never an empty list: %#", async (body, status, reason) => {
    const { client } = await connected(body, status);
    const result = await client.callTool({ name: "search_papers", arguments: { topic: "knots" } });
    expect([result.isError, textIn(result)]).toEqual([true, expect.stringContaining(reason)]);
  });
});
