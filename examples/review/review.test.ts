import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../test/support/files.ts";
import { hawser } from "../../test/support/processes.ts";
import { served } from "../../test/support/runtimes.ts";
import checks from "./checks.ts";

test("a review gathers the notes of local and remote agents", async () => {
  const env = { CHECKS_URL: (await served(checks)).url };
  const review = async (text: string) =>
    (
      await hawser(["chat", join(ROOT, "examples/review/review.ts"), text, "--store", ":memory:"], { env })
    ).stdout.trim();
  expect(await review(`This is is short. It goes ${"on and ".repeat(12)}on.`)).toBe(
    'doubles: "is" is there twice\nlength: "it goes on and …" has 27 words',
  );
  expect(await review("All is well. Well done.")).toBe("Nothing to change.");
});
