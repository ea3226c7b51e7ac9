import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, tempFolder } from "./support/files.ts";
import { launch } from "./support/processes.ts";

const pages = [
  "README.md",
  "AGENTS.md",
  "CHANGELOG.md",
  ...readdirSync(join(ROOT, "examples"))
    .filter((name) => !name.includes("."))
    .map((name) => `examples/${name}/README.md`),
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const read = (page: string) => readFileSync(join(ROOT, page), "utf8");

test("every TypeScript snippet in the docs compiles against the build", async () => {
  const folder = tempFolder();
  mkdirSync(join(folder, "node_modules"));
  for (const name of ["zod", "@types"])
    symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  symlinkSync(ROOT, join(folder, "node_modules/hawser"));
  const snippets = pages.flatMap((page) =>
    [...read(page).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code = ""], index) => ({
      name: `${page.replace(/\W/g, "-")}-${index}.mts`,
      code,
    })),
  );
  for (const { name, code } of snippets) writeFileSync(join(folder, name), code);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "NodeNext",
    target: "ES2023",
    types: ["node"],
    skipLibCheck: true,
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));

  const tsc = launch([join(ROOT, "node_modules/typescript/bin/tsc")], { cwd: folder });
  expect(snippets.length).toBeGreaterThan(5);
  expect([await tsc.exited, tsc.stdout()]).toEqual([0, ""]);
});

test("the docs name all that the package exports", () => {
  const manual = pages.map(read).join();
  const names = read("src/index.ts").match(/(?<=[{,]\s+(?:type )?)\w+(?=,|\s+\})/g) ?? [];
  expect(names).toEqual(expect.arrayContaining(["agent", "Context", "serve"]));
  expect(names.filter((name) => !new RegExp(`\`${name}\\b|\\b${name}\\(`).test(manual))).toEqual([]);
});

function anchorsOf(page: string): string[] {
  const headings = [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading = ""]) => heading.toLowerCase());
  return headings.map((heading) => heading.replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

test("every link between pages leads to a file, and to a heading that it has", () => {
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)/g)].map(([, to, anchor]) => ({
      page,
      to: to ? join(dirname(page), to) : page,
      anchor,
    })),
  );
  const broken = links.filter(
    ({ to, anchor }) => !existsSync(join(ROOT, to)) || (anchor && !anchorsOf(to).includes(anchor)),
  );
  expect(broken).toEqual([]);
});
