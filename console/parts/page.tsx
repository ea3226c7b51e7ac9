import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { JsonObject } from "../../src/core/json.ts";
import type { Question } from "../../src/core/question.ts";
import type { ServerReport } from "../../src/inspector/report.ts";
import type { Request } from "../../src/inspector/requests.ts";
import { followTask } from "../hooks.ts";
import { Outside, Problem } from "./basics.tsx";
import { Questions } from "./question.tsx";
import { dataIn, isRaw, request } from "./requests.ts";

/** So that a page cannot bury the person in approvals. */
const MOST_CALLS = 3;

export interface PageProps {
  session: string;
  report: ServerReport;
  uri: string;
  args: JsonObject;
  result: JsonObject;
}

/** An MCP App. What its calls raise is asked outside its frame, where its script cannot answer. */
export function Page({ session, ...shown }: PageProps) {
  const holder = useRef<HTMLDivElement>(null);
  const [asked, setAsked] = useState<Record<string, Question[]>>({});
  const [link, setLink] = useState<string>();
  const [error, setError] = useState<Error>();

  // This kind of effect ends while the frame is still in the document, which is when the page can be told.
  useLayoutEffect(() => {
    const abort = new AbortController();
    const { signal } = abort;
    const turns = Array.from({ length: MOST_CALLS }, () => Promise.resolve<unknown>(undefined));
    async function perform(data: Request): Promise<JsonObject> {
      signal.throwIfAborted();
      const path = await request(session, data);
      const task = await followTask(path, signal, ({ questions }) =>
        setAsked((all) => ({ ...all, [path]: questions })),
      );
      return dataIn<JsonObject>(task, isRaw) ?? Promise.reject(new Error(task?.error ?? "The call was cancelled"));
    }
    function ask(data: Request): Promise<JsonObject> {
      const reply = (turns.shift() as Promise<unknown>).then(() => perform(data));
      turns.push(reply.catch(() => {}));
      return reply;
    }
    const hosting = { ...shown, holder: holder.current as HTMLElement, ask, onLink: setLink, signal };
    import("./page-host.ts").then(({ hostPage }) => hostPage(hosting)).catch(setError);
    return () => abort.abort();
  }, []);

  return (
    <>
      <div ref={holder} />
      <Problem error={error} />
      {link && (
        <p>
          The page asks to open <Outside href={link}>{link}</Outside>
        </p>
      )}
      {Object.entries(asked).map(([path, questions]) => (
        <Questions key={path} path={path} questions={questions} />
      ))}
    </>
  );
}
