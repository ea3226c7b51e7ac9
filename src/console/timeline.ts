import type { Json } from "../core/json.ts";
import { type Output, toResult } from "../core/parts.ts";
import type { JournalRecord } from "../core/records.ts";
import type { Usage } from "../core/usage.ts";

/** The most characters of one value that are shown. */
const LONGEST = 4000;

/** Something that a task did or went through. Without an `end` it is under way, or was when the task ended. */
export interface Span {
  kind: "model" | "tool" | "hop" | "step" | "pause" | "restart" | "log";
  label: string;
  /** How many steps it is inside. */
  depth: number;
  start: number;
  end?: number;
  input?: string;
  output?: string;
  error?: string;
  usage?: Usage;
  /** The task that a hop became, if that is in this store. */
  task?: string;
}

/** In the order in which they began. */
export function timelineOf(records: JournalRecord[]): Span[] {
  const spans: Span[] = [];
  /** By a step's key, or a question's id. */
  const open = new Map<string, Span>();
  const depthIn = (step: string) => step.split("/").length - 1;
  function add(span: Span, key?: string): void {
    spans.push(span);
    if (key) open.set(key, span);
  }
  const amend = (key: string, fields: Partial<Span>) => Object.assign(open.get(key) ?? {}, fields);

  for (const record of records) {
    switch (record.type) {
      case "opened": {
        const { step, at: start, input } = record;
        const name = step.slice(step.lastIndexOf("/") + 1, step.lastIndexOf("#"));
        // A question stands for its own step.
        if (step && name !== "ask()") add({ ...named(name), depth: depthIn(step) - 1, start, input }, step);
        break;
      }
      case "finished": {
        const { step, at: end, value, error } = record;
        const output = shown(open.get(step)?.kind === "model" ? (Object(value).content ?? value) : value);
        amend(step, { end, output, error: error?.message });
        break;
      }
      case "usage":
        amend(record.step, { usage: record.usage });
        break;
      case "linked": {
        const { address, toolset, taskId } = record.link;
        if (!toolset) amend(record.step, { kind: "hop", task: address === undefined ? taskId : undefined });
        break;
      }
      case "asked": {
        const { step, at: start, question } = record;
        const depth = Math.max(depthIn(step) - (open.has(step) ? 0 : 1), 0);
        add({ kind: "pause", label: question.kind, depth, start, input: shown(question.message) }, question.id);
        break;
      }
      case "answered":
        for (const [id, value] of Object.entries(record.answers))
          amend(id, { end: record.at, output: value === null ? "Declined" : shown(value) });
        break;
      case "withdrawn":
        amend(record.id, { end: record.at, output: "Withdrawn" });
        break;
      case "resumed":
        add({ kind: "restart", label: "Resumed after its process died", depth: 0, start: record.at, end: record.at });
        break;
      case "parked":
        add({ kind: "pause", label: "parked", depth: 0, start: record.at, error: record.reason }, "parked()");
        break;
      case "unparked":
        amend("parked()", { end: record.at });
        break;
      case "log": {
        const { step, at, level, message, data } = record;
        const label = `${level}: ${message.slice(0, LONGEST)}`;
        add({ kind: "log", label, depth: depthIn(step), start: at, end: at, output: shown(data) });
        break;
      }
    }
  }
  return spans.sort((one, other) => one.start - other.start);
}

function named(key: string): Pick<Span, "kind" | "label"> {
  const name = decodeURIComponent(key);
  const [, prefix, label = name] = /^(call|delegate):(.*)/s.exec(name) ?? [];
  return { kind: name === "model" ? "model" : prefix === "call" ? "tool" : prefix ? "hop" : "step", label };
}

function shown(value: Json | undefined): string | undefined {
  const { parts, artifacts } = Object(value);
  const said = Array.isArray(parts) && Array.isArray(artifacts) && toResult(value as unknown as Output).text;
  const text = said || (typeof value === "string" ? value : JSON.stringify(value, null, 2));
  return text && text.length > LONGEST ? `${text.slice(0, LONGEST).toWellFormed()}…` : text;
}
