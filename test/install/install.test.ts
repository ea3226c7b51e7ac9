// The package as a stranger gets it: in an empty folder, with nothing of this checkout within reach.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, tempFolder } from "../support/files.ts";
import { rpc, saying } from "../support/http.ts";
import { launch, until } from "../support/processes.ts";

const { devDependencies, exports } = (await import("../../package.json", { with: { type: "json" } })).default;

function run(cwd: string, command: string, ...args: string[]): string {
  const { status, stdout, stderr } = spawnSync(command, args, { cwd, encoding: "utf8" });
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

const SOURCES = {
  tarball() {
    const folder = tempFolder();
    return join(folder, run(ROOT, "npm", "pack", "--silent", "--pack-destination", folder).trim());
  },
  "git URL"() {
    const folder = tempFolder();
    const files = run(ROOT, "git", "ls-files", "--cached", "--others", "--exclude-standard", "-z").split("\0");
    for (const file of files) if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(folder, file));
    run(folder, "git", "init");
    run(folder, "git", "add", ".");
    run(folder, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All");
    return `git+file://${folder}`;
  },
};

const ENTRIES = Object.keys(exports).filter((path) => !/json$|cli$/.test(path));
const USE = `${ENTRIES.map((path, index) => `export * as entry${index} from "hawser${path.slice(1)}";`).join("\n")}
import { agent, serve } from "hawser";
import { surface } from "hawser/a2ui";

const root = { id: "root", component: "Text", text: "Hi" };
const server = await serve(agent({ name: "a", run: (ctx) => surface(ctx, "s").create({ components: [root] }) }), { port: 0, store: ":memory:" });
const forwardedProps = { a2uiRendererCapabilities: { "1.0": { supportedCatalogIds: ["https://a2ui.org/specification/v1_0/catalogs/basic/catalog.json"] } } };
const body = JSON.stringify({ threadId: "t", runId: "r", forwardedProps, messages: [{ id: "m", role: "user", content: "Hi" }] });
console.log(await (await fetch(server.url + "/ag-ui", { method: "POST", headers: { "content-type": "application/json" }, body })).text());
await server.close();
// @ts-expect-error The types are real.
export const wrong = () => agent({ name: 1 });
`;

test.each(Object.entries(SOURCES))(
  "from a %s, init, serve, dev, each entry point and the types work",
  async (_, source) => {
    const cwd = tempFolder();
    writeFileSync(join(cwd, "package.json"), '{"type":"module"}');
    const tools = (["typescript", "@types/node"] as const).map((name) => `${name}@${devDependencies[name]}`);
    run(cwd, "npm", "install", "--no-audit", "--no-fund", "--allow-git=all", source(), ...tools);
    run(cwd, "npx", "--no", "hawser", "init");
    const server = launch([join(cwd, "node_modules/.bin/hawser"), "serve", "agent.ts", "--port", "0", "--json"], {
      cwd,
    });
    const served = await rpc(`${JSON.parse(await until(server.stdout)).url}/a2a`, "SendMessage", saying("milk"));
    expect(served.result.task.artifacts[0].parts).toEqual([{ text: "Your notes: milk" }]);

    run(cwd, "npx", "--no", "hawser", "init", "mine");
    const project = join(cwd, "mine");
    run(project, "npm", "install", "--no-audit", "--no-fund");

    writeFileSync(join(project, "use.ts"), USE);
    // Our own declarations are checked too, which the project's settings would skip.
    run(project, join(cwd, "node_modules/.bin/tsc"), "--project", ".", "--skipLibCheck", "false");
    expect(run(project, process.execPath, "use.ts")).toMatch(/createSurface.*"success"/s);

    const dev = launch([join(project, "node_modules/.bin/hawser"), "dev", "agent.ts", "--port", "0", "--json"], {
      cwd: project,
    });
    onTestFinished(() => dev.kill("SIGTERM"));
    const { url } = JSON.parse(await until(() => dev.stdout()));
    expect((await rpc(`${url}/a2a`, "SendMessage", saying("Hi"))).result.task.status.state).toMatch(
      /COMPLETED|INPUT_REQUIRED/,
    );
    expect((await fetch(`${url}/console/main.js`)).status).toBe(200);
  },
);
