import { useState } from "preact/hooks";
import { isObject, type JsonObject } from "../../src/core/json.ts";
import { pageSettingsIn } from "../../src/engine/pages.ts";
import type { ServerReport } from "../../src/inspector/report.ts";
import type { Request } from "../../src/inspector/requests.ts";
import { useAction, useTask } from "../hooks.ts";
import { Code, Empty, Problem } from "../parts/basics.tsx";
import { Artifacts, Verbatim } from "../parts/content.tsx";
import { SchemaForm } from "../parts/form.tsx";
import { Page, type PageProps } from "../parts/page.tsx";
import { dataIn, isRaw, request } from "../parts/requests.ts";
import { asSchema } from "../parts/schemas.ts";
import { Standing } from "../parts/turn.tsx";

/** A tool, a resource or a prompt, as something with a form. */
interface Offer {
  group: string;
  name: string;
  verb: string;
  listed: JsonObject;
  schema: JsonObject;
  request(args: JsonObject): Request;
}

function offersIn({ tools, resources, resourceTemplates, prompts }: ServerReport): Offer[] {
  return [
    ...tools.map((listed): Offer => {
      const name = String(listed.name);
      const given = asSchema(listed.inputSchema);
      const schema = Object.keys(given).length > 1 ? { type: "object", ...given } : { properties: {}, ...given };
      return { group: "Tools", name, verb: "Call", listed, schema, request: (args) => ({ type: "tool", name, args }) };
    }),
    ...[...resources, ...resourceTemplates].map((listed): Offer => {
      const name = String(listed.uri ?? listed.uriTemplate);
      const schema = { properties: { uri: { type: "string", title: "URI", default: name } }, required: ["uri"] };
      return {
        group: "Resources",
        name,
        verb: "Read",
        listed,
        schema,
        request: ({ uri }) => ({ type: "resource", uri: String(uri) }),
      };
    }),
    ...prompts.map((listed): Offer => {
      const name = String(listed.name);
      const fields = [listed.arguments ?? []].flat().filter(isObject) as JsonObject[];
      const schema = {
        properties: Object.fromEntries(
          fields.map(({ name, description = null }) => [name, { type: "string", description }]),
        ),
        required: fields.filter(({ required }) => required).map(({ name }) => String(name)),
      };
      return {
        group: "Prompts",
        name,
        verb: "Get",
        listed,
        schema,
        request: (args) => ({ type: "prompt", name, args: args as Record<string, string> }),
      };
    }),
  ];
}

export function Server({ path, report }: { path: string; report: ServerReport }) {
  const [filter, setFilter] = useState("");
  const [chosen, choose] = useState(0);
  const offers = offersIn(report);
  const offer = offers[chosen];
  if (!offer) return <Empty title="It offers no tools, resources or prompts" />;
  const shown = offers.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()));
  return (
    <div class="split">
      <div class="card offers">
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter"
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
        {[...Map.groupBy(shown, ({ group }) => group)].map(([group, members]) => (
          <section key={group}>
            <h3>{group}</h3>
            {members.map((one) => (
              <button
                key={one.name}
                type="button"
                aria-pressed={one === offer}
                onClick={() => choose(offers.indexOf(one))}
              >
                {one.name}
              </button>
            ))}
          </section>
        ))}
      </div>
      <Using key={chosen} path={path} report={report} offer={offer} />
    </div>
  );
}

function Using({ path, report, offer }: { path: string; report: ServerReport; offer: Offer }) {
  const { name, verb, listed, schema } = offer;
  const [call, setCall] = useState<{ task: string; args: JsonObject }>();
  const { busy, error, run } = useAction();
  const submit = (args: unknown) =>
    run(async () =>
      setCall({ args: args as JsonObject, task: await request(path, offer.request(args as JsonObject)) }),
    );
  return (
    <section class="card" aria-label={name}>
      <h2>{name}</h2>
      {typeof listed.description === "string" && <p class="muted">{listed.description}</p>}
      <SchemaForm schema={schema} label="Arguments" emptyText onSubmit={submit}>
        <button type="submit" class="primary" disabled={busy}>
          {verb}
        </button>
      </SchemaForm>
      <Problem error={error} />
      {call && (
        <Outcome
          key={call.task}
          session={path}
          report={report}
          {...call}
          page={verb === "Call" ? pageSettingsIn(listed._meta).page : undefined}
        />
      )}
      <details>
        <summary>Definition</summary>
        <Code value={listed} />
      </details>
    </section>
  );
}

type OutcomeProps = Omit<PageProps, "uri" | "result"> & { task: string; page?: string };

function Outcome({ task: path, page, ...shown }: OutcomeProps) {
  const { value: task, error } = useTask(path);
  if (!task) return <Problem error={error} />;
  const result = dataIn<JsonObject>(task, isRaw);
  return (
    <section class="outcome" aria-label="Result">
      {page && result && <Page {...shown} uri={page} result={result} />}
      <Verbatim value>
        <Artifacts artifacts={task.artifacts.filter((artifact) => !isRaw(artifact))} />
      </Verbatim>
      {task.state === "completed" && task.artifacts.every(isRaw) && <p class="muted">It gave nothing.</p>}
      <Standing path={path} task={task} />
    </section>
  );
}
