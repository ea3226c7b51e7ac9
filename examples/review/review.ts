import { a2a, agent, parallel, sequence } from "hawser";
import { z } from "zod";
import { sentencesIn } from "./checks.ts";

const length = a2a(process.env.CHECKS_URL ?? "http://127.0.0.1:4001", { name: "length" });

const doubles = agent({
  name: "doubles",
  description: "Finds words that are typed twice",
  run: (ctx) =>
    sentencesIn(ctx.text)
      .flatMap((words) => words.filter((word, at) => word === words[at + 1]))
      .map((word) => `"${word}" is there twice`),
});

const report = agent({
  name: "report",
  run(ctx) {
    const found = z
      .record(z.string(), z.array(z.string()))
      .parse(ctx.message.parts.find((part) => part.type === "data")?.data);
    const lines = Object.entries(found).flatMap(([check, notes]) => notes.map((note) => `${check}: ${note}`));
    return lines.join("\n") || "Nothing to change.";
  },
});

export default sequence({
  name: "review",
  description: "Checks a text",
  agents: [parallel({ name: "checks", agents: [doubles, length] }), report],
});
