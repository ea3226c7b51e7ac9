import { agent, app } from "hawser";

const sentences = new Intl.Segmenter("en", { granularity: "sentence" });
const words = new Intl.Segmenter("en", { granularity: "word" });

const LONGEST = 25;

/** The words of each sentence. */
export function sentencesIn(text: string): string[][] {
  return [...sentences.segment(text)].map(({ segment }) => wordsIn(segment));
}

function wordsIn(text: string): string[] {
  return [...words.segment(text.toLowerCase())].filter((one) => one.isWordLike).map(({ segment }) => segment);
}

const length = agent({
  name: "length",
  description: "Finds sentences that are too long",
  run: (ctx) =>
    sentencesIn(ctx.text)
      .filter((all) => all.length > LONGEST)
      .map((all) => `"${all.slice(0, 4).join(" ")} …" has ${all.length} words`),
});

export default app({ agents: [length] });
