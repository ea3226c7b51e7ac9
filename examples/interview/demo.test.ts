import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, tempProject } from "../../test/support/files.ts";
import { launch } from "../../test/support/processes.ts";

test("with no terminal the demo ends by itself, and says how it answered each question", async () => {
  const cwd = tempProject({ "package.json": '{"type":"module"}' });
  cpSync(join(ROOT, "examples/interview"), cwd, { recursive: true, filter: (path) => !path.includes(".hawser") });
  const jiti = join(ROOT, "node_modules/jiti/lib/jiti-cli.mjs");
  const env = {
    JITI_ALIAS: JSON.stringify({ "hawser/cli": join(ROOT, "dist/cli/main.js"), hawser: join(ROOT, "dist/index.js") }),
  };
  const demo = launch([jiti, "demo.ts", "Meet Grace Hopper on 3 March 2099", "--answer", "3pm"], { cwd, env });

  expect(await demo.exited, demo.stderr()).toBe(0);
  expect(demo.stdout()).toMatch(
    /did not catch the hour.*\n> 3pm +\(from --answer\).*Allow cal_book.*\n> yes +\(answered automatically.*Booked "Interview: Grace Hopper" for Tuesday 3 March 2099, 15:00/s,
  );
  for (const name of ["calendar.ics", "invitation.ics"]) {
    expect(readFileSync(join(cwd, ".hawser", name), "utf8")).toContain("SUMMARY:Interview: Grace Hopper");
  }
});
