import { type Logger, logToStderr } from "../core/log.ts";
import { noop } from "../core/promises.ts";
import { start } from "../runtime/start.ts";
import type { TaskHandle } from "../runtime/task-handle.ts";
import { follow, save } from "./follow.ts";
import { isUrl, loadApp } from "./load-app.ts";
import { Person } from "./person.ts";
import { print } from "./terminal.ts";
import { type UserFlags, userOf } from "./user.ts";

export interface ChatFlags extends UserFlags {
  store?: string;
  agent?: string;
  context?: string;
  save?: string;
  json?: boolean;
}

/** Gives the exit code: 0 if the last task completed. */
export async function chatCommand(target: string, message: string | undefined, flags: ChatFlags): Promise<number> {
  const user = userOf(flags);
  const app = await loadApp(target, process.env.HAWSER_TOKEN);
  // A remote agent keeps its own journal.
  const store = flags.store ?? (isUrl(target) ? ":memory:" : undefined);
  let task: TaskHandle | undefined;
  // The person is told of their own task's failure in the chat.
  const log: Logger = (level, line) => line.startsWith(`Task ${task?.id} failed`) || logToStderr(level, line);
  const runtime = await start(app, { store, log });
  const person = new Person(() => void (task ? task.cancel().catch(noop) : person.close()), flags.json);
  let contextId = flags.context;
  let completed = true;
  try {
    for (let line = message ?? (await person.read()); line; line = message ? undefined : await person.read()) {
      task = await runtime.send(line, { agent: flags.agent, contextId, user });
      contextId = task.contextId;
      await follow(task, person, { output: !flags.json, folder: flags.save });
      const result = await task.result();
      const { state, error, questions } = result;
      if (flags.json) {
        for (const part of flags.save ? result.parts : []) save(part, flags.save as string);
        print(`${JSON.stringify(result)}\n`);
      }
      completed = state === "completed";
      const where = isUrl(target) ? "" : ` Answer it with: hawser tasks answer ${task.id} <answer>`;
      if (questions.length > 0) person.say(`The question is still open.${where}`);
      else person.say(completed ? "" : `[${state}]${error ? ` ${error}` : ""}`);
      task = undefined;
    }
  } finally {
    person.close();
    await runtime.close();
  }
  return completed ? 0 : 1;
}
