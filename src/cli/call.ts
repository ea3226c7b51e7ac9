import { valueFromText } from "../core/answers.ts";
import { isObject, type JsonObject, parseJson } from "../core/json.ts";
import { ensure } from "../core/options.ts";
import { partsOf } from "../core/parts.ts";
import { noop } from "../core/promises.ts";
import { PEER, RAW } from "../inspector/requests.ts";
import { Session } from "../inspector/session.ts";
import { openEngine } from "../runtime/open-engine.ts";
import type { TaskHandle } from "../runtime/task-handle.ts";
import { follow, save } from "./follow.ts";
import { cardIn, loadApp } from "./load-app.ts";
import { Person } from "./person.ts";
import { withProgress } from "./progress.ts";
import { reportOf, request, send } from "./session.ts";
import { type TargetFlags, targetOf } from "./target.ts";
import { print, printJson, showPart } from "./terminal.ts";
import { type UserFlags, userOf } from "./user.ts";

export interface CallFlags extends TargetFlags, UserFlags {
  store?: string;
  save?: string;
  json?: boolean;
}

/** Gives the exit code: 0 if the call completed, 2 if it is left at a question, and otherwise 1. */
export async function callCommand(given: string, words: string[], flags: CallFlags): Promise<number> {
  await using stack = new AsyncDisposableStack();
  let target = targetOf([given], flags) ?? cardIn(given);
  if (!target) {
    const served = await loadApp(given);
    const engine = stack.adopt(await openEngine(served, { store: flags.store }), (open) => open.close());
    target = { running: { engine, served } };
  }
  const session = stack.adopt(await withProgress("Connecting", Session.open(target)), (open) => open.close());
  let task: TaskHandle | undefined;
  const person = new Person(() => void (task ? task.cancel().catch(noop) : process.exit(130)), true);
  stack.defer(() => person.close());
  const user = userOf(flags);

  if (session.protocol === "a2a") {
    ensure(words.length > 0, "That is an A2A agent. Give the message to send it.");
    task = await send(session, PEER, [{ type: "text", text: words.join(" ") }]);
  } else {
    const report = await reportOf(session, person, user);
    const [name, ...rest] = words;
    const tools = report.protocol === "mcp" ? report.tools : [];
    const tool = tools.find((one) => one.name === name);
    const names = tools.map((one) => one.name).join(", ") || "none";
    ensure(name && tool, `${name ? `There is no tool "${name}"` : "Name the tool to call"}. There are: ${names}`);
    task = await request(session, { type: "tool", name, args: argumentsIn(rest, tool.inputSchema) }, user);
  }
  await follow(task, person, { output: false });

  const { state, error, questions, artifacts } = await task.result();
  const raw = session.protocol === "mcp" ? artifacts.find(({ name }) => name === RAW) : undefined;
  const parts = partsOf(artifacts.filter((artifact) => artifact !== raw));
  const lines = parts.map((part) => `${showPart(part)}${flags.save ? save(part, flags.save) : ""}\n`);
  const [result] = raw?.parts.filter((part) => part.type === "data") ?? [];
  if (flags.json) printJson({ state, error, questions, parts, result: result?.data });
  else print(lines.join(""));
  if (state === "completed") return 0;
  person.say(questions.length > 0 ? "The question was not answered." : (error ?? `The call was ${state}.`));
  return questions.length > 0 ? 2 : 1;
}

/** One JSON object, or `name=value` pairs, or plain words for a tool that needs only one thing. */
function argumentsIn(words: string[], inputSchema: unknown): JsonObject {
  const schema = (isObject(inputSchema) ? inputSchema : {}) as JsonObject;
  const fields = (isObject(schema.properties) ? schema.properties : {}) as Record<string, JsonObject>;
  const pairs = words.map((word) => /^([\w.-]+)=(.*)$/s.exec(word));
  if (pairs.every((pair) => pair !== null)) {
    return Object.fromEntries(pairs.map(([, name = "", text = ""]) => [name, valueFromText(fields[name] ?? {}, text)]));
  }
  const text = words.join(" ");
  const args = text.startsWith("{") ? parseJson(text) : valueFromText(schema, text);
  ensure(
    isObject(args),
    `Give the arguments as name=value, or as one JSON object. They are: ${Object.keys(fields).join(", ") || "none"}`,
  );
  return args as JsonObject;
}
