import type { Json } from "../../src/core/json.ts";
import { printable } from "../../src/core/printable.ts";
import type { Question } from "../../src/core/question.ts";
import type { SampleRequest } from "../../src/core/sampling.ts";
import { api } from "../api.ts";
import { useAction } from "../hooks.ts";
import { Code, Outside, Problem } from "./basics.tsx";
import { SchemaForm } from "./form.tsx";

const TITLES: Record<Question["kind"], string> = {
  approval: "Approval",
  input: "Question",
  auth: "Sign-in",
  outcome: "Unknown outcome",
  sample: "Request for a model",
  roots: "Request for roots",
  call: "Call to the caller's tool",
};

const OUTCOME = { type: "object", properties: { value: { title: "Its result, if it is done" } } };

/** `path` is the task's. */
export function Questions({ path, questions }: { path: string; questions: Question[] }) {
  return questions.map((question) => <QuestionCard key={question.id} path={path} question={question} />);
}

function QuestionCard({ path, question }: { path: string; question: Question }) {
  const { id, kind, message, schema, tool, args, url } = question;
  const { busy, error, run } = useAction();
  const answer = (value: Json) => run(() => api(`${path}/answer`, { answers: { [id]: value } }));
  const button = (label: string, value: Json, primary = false) => (
    <button type="button" class={primary ? "primary" : ""} disabled={busy} onClick={() => answer(value)}>
      {label}
    </button>
  );
  const submit = (label: string) => (
    <button type="submit" class="primary" disabled={busy}>
      {label}
    </button>
  );

  function controls() {
    if (kind === "approval")
      return (
        <div class="buttons">
          {button("Approve", true, true)}
          {button("Refuse", false)}
        </div>
      );
    if (url)
      return (
        <div class="buttons">
          {button("I have been there", true)}
          {button("Decline", null)}
        </div>
      );
    if (schema.type === "boolean")
      return (
        <div class="buttons">
          {button("Yes", true, true)}
          {button("No", false)}
        </div>
      );
    if (kind === "outcome") {
      return (
        <SchemaForm schema={OUTCOME} onSubmit={(given) => answer({ ...(given as object), action: "done" })}>
          {submit("Count as done")}
          {button("Run it again", { action: "retry" })}
          {button("Count as failed", { action: "failed" })}
        </SchemaForm>
      );
    }
    const sampled = (text: Json) => answer({ model: "person", content: [{ type: "text", text }] });
    const form =
      kind === "sample"
        ? { schema: { type: "string" }, label: "Reply as the model", onSubmit: sampled }
        : { schema, onSubmit: answer };
    return (
      <SchemaForm {...form}>
        {submit("Answer")}
        {button("Decline", null)}
      </SchemaForm>
    );
  }

  // A peer's own words about its call are shown too, unless they only repeat it.
  const repeats = tool !== undefined && message === `Allow ${tool} with ${JSON.stringify(args)}?`;
  return (
    <section class="question" aria-label={TITLES[kind]}>
      <h3>
        {TITLES[kind]}
        {question.from !== undefined && ` from ${printable(question.from)}`}
      </h3>
      {!repeats && <p>{printable(message)}</p>}
      {tool !== undefined && (
        <p>
          {kind === "approval" ? "Allow " : "Run "}
          <code>{printable(tool)}</code> with these arguments?
        </p>
      )}
      {args !== undefined && <Code value={kind === "sample" ? promptOf(args) : JSON.stringify(args, null, 2)} />}
      {url && (
        <p>
          <Outside href={url}>{url}</Outside>
        </p>
      )}
      {controls()}
      <Problem error={error} />
    </section>
  );
}

function promptOf(request: Json): string {
  const { system, messages } = request as unknown as SampleRequest;
  const lines = messages.flatMap(({ role, content }) =>
    content.map((item) => `${role}: ${item.type === "text" ? item.text : JSON.stringify(item)}`),
  );
  return [...(system ? [`system: ${system}`] : []), ...lines].join("\n");
}
