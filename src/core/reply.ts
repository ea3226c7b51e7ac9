import type { TextRecord } from "./records.ts";

/** The text that a task has streamed, kept by step so that a step which runs again can take its own back. */
export class Reply {
  text = "";
  #pieces: { step: string; text: string }[] = [];
  #byStep = new Map<string, string>();
  #draft: string | undefined;

  textOf(step: string): string {
    return this.#byStep.get(step) ?? "";
  }

  /** Returns whether earlier text was taken back. */
  apply({ step, offset, text, draft }: TextRecord): boolean {
    let cut = this.#cut(step, offset);
    if (draft && this.#draft !== step) {
      if (this.#draft !== undefined) cut = this.#cut(this.#draft, 0) || cut;
      this.#draft = step;
    }
    const last = this.#pieces.at(-1);
    if (last?.step === step) last.text += text;
    else this.#pieces.push({ step, text });
    this.#byStep.set(step, this.textOf(step) + text);
    this.text = cut ? this.#pieces.map((piece) => piece.text).join("") : this.text + text;
    return cut;
  }

  #cut(step: string, length: number): boolean {
    const own = this.textOf(step);
    if (own.length <= length) return false;
    this.#byStep.set(step, own.slice(0, length));
    let left = length;
    for (const piece of this.#pieces) {
      if (piece.step !== step) continue;
      piece.text = piece.text.slice(0, left);
      left -= piece.text.length;
    }
    this.#pieces = this.#pieces.filter((piece) => piece.text !== "");
    return true;
  }
}
