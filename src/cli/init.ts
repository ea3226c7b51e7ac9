import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { ensure } from "../core/options.ts";
import { modelLoader } from "../models/providers.ts";
import { print, printJson } from "./terminal.ts";

const require = createRequire(import.meta.url);
const PACKAGE = dirname(require.resolve("hawser/package.json"));

function typescript(model: string | undefined): string {
  const mind = model
    ? `  model: ${JSON.stringify(model)},
  instruction: "You keep the user's notes. Be brief.",`
    : `  // To have a model choose the calls, replace \`run\` with: model: "anthropic/claude-sonnet-5-5"
  run: async (ctx) => (await ctx.call(saveNote, { text: ctx.text })).text,`;
  return `import { agent, tool } from "hawser";

const saveNote = tool({
  name: "save_note",
  description: "Saves a note",
  input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
  effect: "idempotent",
  async run({ text }, ctx) {
    const notes = await ctx.state.update<string[]>("notes", (before = []) => [...before, text]);
    return \`Your notes: \${notes.join("; ")}\`;
  },
});

export default agent({
  name: "notes",
  description: "Keeps notes",
  tools: [saveNote],
${mind}
});
`;
}

function yaml(model: string): string {
  return `# yaml-language-server: $schema=./node_modules/hawser/schema/agent.json
name: assistant
description: Answers questions, and remembers what it is told
model: ${JSON.stringify(model)}
instruction: Be brief.
memory: true
`;
}

const TSCONFIG = {
  compilerOptions: {
    module: "nodenext",
    strict: true,
    noEmit: true,
    allowImportingTsExtensions: true,
    skipLibCheck: true,
    types: ["node"],
  },
};

function jsonFile(value: object): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** What a folder needs, beside its agent, to be a project. */
function projectFiles(folder: string, entry: string): Record<string, string> {
  const name =
    basename(folder)
      .toLowerCase()
      .replace(/[^a-z\d]+/g, "-")
      .replace(/^-|-$/g, "") || "agent";
  const scripts = { dev: `hawser dev ${entry}`, start: `hawser serve ${entry}`, chat: `hawser chat ${entry}` };
  // Hawser is not on the npm registry, so the project uses this copy.
  const bare = { name, private: true, type: "module", scripts, dependencies: { hawser: `file:${PACKAGE}` } };
  const ignored = { ".gitignore": "node_modules/\n.env\n" };
  if (entry.endsWith(".yaml")) return { "package.json": jsonFile(bare), ...ignored };
  const own = require("hawser/package.json") as Record<"dependencies" | "devDependencies", Record<string, string>>;
  const dependencies = { ...bare.dependencies, zod: own.dependencies.zod };
  const devDependencies = { "@types/node": own.devDependencies["@types/node"] };
  return {
    "package.json": jsonFile({ ...bare, dependencies, devDependencies }),
    "tsconfig.json": jsonFile(TSCONFIG),
    ...ignored,
  };
}

/** Overwrites nothing. A folder that is a project already gets the agent alone. */
export function initCommand(given: string, flags: { model?: string; yaml?: boolean; json?: boolean }): void {
  const { model } = flags;
  if (model) modelLoader(model);
  ensure(model || !flags.yaml, "An agent in YAML needs a model. Give one, as in --model anthropic/claude-sonnet-5-5.");
  const folder = resolve(given);
  const entry = flags.yaml ? "agent.yaml" : "agent.ts";
  const has = (file: string) => existsSync(join(folder, file));
  ensure(!has(entry), `${folder} already has ${entry}. Name another folder.`);
  const isProject = has("package.json");
  const files = Object.entries({
    [entry]: model && flags.yaml ? yaml(model) : typescript(model),
    ...(isProject ? {} : projectFiles(folder, entry)),
  }).filter(([file]) => !has(file));
  mkdirSync(folder, { recursive: true });
  for (const [file, content] of files) writeFileSync(join(folder, file), content, { flag: "wx" });
  const names = files.map(([file]) => file);
  const next = isProject ? `npm exec --no -- hawser dev ${entry}` : "npm install\n  npm run dev";
  if (flags.json) printJson({ folder, files: names });
  else print(`Wrote ${names.join(", ")} in ${folder}. In that folder, run:\n\n  ${next}\n`);
}
