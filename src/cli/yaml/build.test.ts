import { join } from "node:path";
import { expect, test } from "vitest";
import { yamlApp } from "../../../dist/cli/yaml/build.js";
import { ROOT, tempTree } from "../../../test/support/files.ts";
import { bearer, rpc, saying, send } from "../../../test/support/http.ts";
import { PLAIN_SERVER } from "../../../test/support/older-mcp-servers.ts";
import { hawserServe } from "../../../test/support/processes.ts";
import { marked } from "../../../test/support/prompts.ts";
import { APIS, providerServer } from "../../../test/support/providers/server.ts";
import { code, served, started } from "../../../test/support/runtimes.ts";

const { local: api } = APIS;

test("hawser serve runs an agent that is one YAML file, with its servers, files and members", async () => {
  const { env, requests } = await providerServer(api, (body) =>
    api.results(body).length > 0
      ? api.results(body).join()
      : {
          calls: [
            { name: "plain_argv", args: {} },
            { name: "far", args: { message: "hi" } },
          ],
        },
  );
  const cwd = tempTree({
    "bots/agent.yaml": `\uFEFF# Mine
name: desk
model: local/small
instructionFile: prompt.md
settings: { temperature: "0.5" }
memory: yes
agentsMd: true
skills: skills
auth:
  tokens:
    \${TOKEN}: ann
mcp:
  plain:
    command: node
    args: [${PLAIN_SERVER}, log, 1.10, 007, "\${UNSET:-fallback}"]
    only: [argv]
    approve: off
agents:
  - { url: "\${FAR}", name: far }
handoffs:
  - other.yml
`.replaceAll("\n", "\r\n"),
    "bots/prompt.md": `Costs are in \${currency}.`,
    "bots/AGENTS.md": "Use tabs.",
    "bots/skills/tax/SKILL.md": "---\nname: tax\ndescription: Files taxes\n---\nCarefully.",
    "bots/other.yml": "name: other\nmodel: local/small",
  });
  const FAR = (await served(code(() => "From afar"))).url;
  const { url } = await hawserServe(["bots/agent.yaml"], { cwd, env: { ...env, FAR, TOKEN: "t1" } });
  expect((await send(`${url}/a2a`, { body: {} })).status).toBe(401);
  const { result } = await rpc(`${url}/a2a`, "SendMessage", saying("go"), bearer("t1"));
  expect(result.task.artifacts[0].parts[0].text).toBe(`${marked('["1.10","007","fallback"]')},${marked("From afar")}`);
  expect(requests[0].temperature).toBe(0.5);
  expect(requests[0].messages[0].content).toMatch(
    /^Costs are in \$\{currency\}\..*Files taxes.*Use tabs.*long-term memory/s,
  );
  expect(api.tools(requests[0]).map(({ name }) => name)).toEqual(
    expect.arrayContaining(["transfer_to_agent", "load_skill"]),
  );
});

test("the essay example drafts, is criticised, and revises", async () => {
  const verdict = (approved: boolean, notes: string) => ({
    calls: [{ name: "final_answer", args: { approved, notes } }],
  });
  const { requests } = await providerServer(api, [
    "Draft",
    verdict(false, "Too short"),
    "A longer draft",
    verdict(true, ""),
  ]);
  process.env.MODEL = api.model;
  const runtime = await started(yamlApp(join(ROOT, "examples/essay/agent.yaml")));
  expect((await runtime.run("Knots")).text).toBe("A longer draft");
  expect(JSON.stringify(requests[2].messages)).toMatch(/Knots.*Draft.*Too short/);
});

const HEAD = "name: a\nmodel: local/m\n";

test.each([
  ["", "1: the file is empty"],
  ["- a", "1: the agent must be object"],
  ["name: a", '1: the agent needs "model"'],
  [`${HEAD}instructions: Hi`, '3: the agent has no field "instructions". It has: name, description'],
  [`${HEAD}name: b`, "3: Map keys must be unique"],
  [`${HEAD}mcp:\n\tx: 1`, "4: Tabs are not allowed"],
  [`${HEAD}---\n${HEAD}`, "3: A file holds one agent"],
  [`${HEAD}maxSteps: lots`, "3: maxSteps must be integer"],
  [`${HEAD}replies: both`, "3: replies must be: task or message or either"],
  [`${HEAD}instruction: !file a.md`, "3: Unresolved tag"],
  [`${HEAD}mcp:\n  x:\n    args: []`, '4: mcp.x needs "command"'],
  [`${HEAD}mcp:\n  x:\n    command: c\n    aprove: true`, '6: mcp.x has no field "aprove"'],
  [`${HEAD}mcp:\n  x:\n    command: c\n    approve:`, "6: mcp.x.approve has no value"],
  [`${HEAD}mcp:\n  x:\n    url: \${NOT_SET}`, "4: the variable NOT_SET is not set"],
  ["name: a\n\nmodel: gpt-5", '3: The model "gpt-5" must be "provider/name"'],
  [`${HEAD}agents:\n  - name: b\n    modle: x`, '5: agents.0 has no field "modle"'],
  [`${HEAD}agents:\n  - missing.yaml`, "4: There is no file"],
  [`${HEAD}agents:\n  - agent.yaml`, "4: agent.yaml leads back to this file"],
  [`&top\n${HEAD}agents: [*top]`, "1: Converting circular structure"],
  [`${HEAD}skills: nowhere`, "3: skills() cannot use the folder"],
  [
    "name: a\nsequence:\n  - agent: { name: b, model: local/m }\n    input: '{{c}}'",
    '2: Workflow "a": the input of "b" names "c"',
  ],
])("a fault is given with its file and line: %j", (text, why) => {
  const file = join(tempTree({ "agent.yaml": text }), "agent.yaml");
  expect(() => yamlApp(file)).toThrow(`${file}:${why}`);
});

test("YAML that was copied from a page, with no-break spaces, is read", () => {
  const text = `${HEAD}description: Up to 5 kg\nagents:\n  - name: b\n    model: local/m`.replaceAll(" ", "\u00a0");
  const [served] = yamlApp(join(tempTree({ "agent.yaml": text }), "agent.yaml")).agents;
  expect(served).toMatchObject({ name: "a", description: "Up\u00a0to\u00a05\u00a0kg", agents: [{ name: "b" }] });
});

test("the app's guards are set at the top of the file, and nowhere else", () => {
  const guards = "auth: { issuer: 'https://id.example', audience: a }\nallow: [npx]\napproveAfterUntrusted: yes\n";
  const appOf = (text: string) => yamlApp(join(tempTree({ "agent.yaml": HEAD + text }), "agent.yaml"));
  expect(appOf(guards)).toMatchObject({ auth: { audience: "a" }, allow: ["npx"], approveAfterUntrusted: true });
  expect(() => appOf("agents:\n  - { name: b, model: local/m, allow: [] }")).toThrow(':4: "allow" belongs at the top');
});
