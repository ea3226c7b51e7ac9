import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { TaskList } from "../../src/console/task-list.ts";
import type { Part } from "../../src/core/parts.ts";
import { BASIC_CATALOG, surfacePart } from "../../src/core/surfaces.ts";
import { api, newId, query } from "../api.ts";
import { link, useAction, usePolled, useTask } from "../hooks.ts";
import type { Renderer } from "./a2ui.ts";
import { Icon, Problem, submitOnEnter } from "./basics.tsx";
import { Artifacts } from "./content.tsx";
import { Surfaces } from "./surfaces.tsx";
import { Answered, Said, Standing } from "./turn.tsx";

const CAPABILITIES = { "1.0": { supportedCatalogIds: [BASIC_CATALOG] } };

export interface ConversationProps {
  /** Where the tasks are: the app's, or those of an inspector's session. */
  base: string;
  agent: string;
  contextId: string;
  /** Shows until the first message. */
  children: ComponentChildren;
}

async function turnsOf({ base, agent, contextId }: ConversationProps, signal: AbortSignal): Promise<string[]> {
  const ids = new Set<string>();
  let after: string | undefined;
  do {
    const page = await api<TaskList>(
      base + query({ name: agent, context: contextId, mine: 1, after }),
      undefined,
      signal,
    );
    for (const { id } of page.tasks) ids.add(id);
    after = page.next;
  } while (after);
  // Ids sort by time.
  return [...ids].sort();
}

export function Conversation(props: ConversationProps) {
  const { base, agent, contextId, children } = props;
  const { value: turns } = usePolled(contextId, (signal) => turnsOf(props, signal), 10_000);
  const sending = useAction();
  const loading = useRef<Promise<Renderer> | undefined>(undefined);
  async function send(parts: Part[], messageId = newId()): Promise<unknown> {
    const surfaces = await loading.current?.catch(() => undefined);
    const metadata = { a2uiRendererCapabilities: CAPABILITIES, a2uiRendererDataModel: surfaces?.dataModel() };
    return api(base, { agent, contextId, messageId, parts, metadata });
  }
  const renderer = useMemo(() => {
    const onAction = (action: object) => sending.run(() => send([surfacePart([{ version: "1.0", action }])]));
    return () => (loading.current ??= import("./a2ui.ts").then(({ Renderer }) => new Renderer(onAction)));
  }, []);
  // Turns load in order, as a later one may change a surface that an earlier one made.
  const [loaded, setLoaded] = useState<string[]>([]);
  const next = turns?.find((id) => !loaded.includes(id));
  return (
    <div class="conversation">
      <div class="scroll">
        <div class="turns" role="log">
          <Surfaces value={renderer}>
            {turns
              ?.filter((id) => id === next || loaded.includes(id))
              .map((id) => (
                <Turn key={id} base={base} id={id} onLoad={() => setLoaded((ids) => [...ids, id])} />
              ))}
          </Surfaces>
          {turns?.length === 0 && children}
          <Problem error={sending.error} />
        </div>
      </div>
      <Composer send={send} />
    </div>
  );
}

function Turn({ base, id, onLoad }: { base: string; id: string; onLoad(): void }) {
  const path = `${base}/${id}`;
  const { value: task, error } = useTask(path);
  const loaded = Boolean(task ?? error);
  useEffect(() => {
    if (loaded) onLoad();
  }, [loaded]);
  if (!task) return <Problem error={error} />;
  return (
    <article class="turn">
      <Said parts={task.history[0]?.parts ?? []} />
      <Answered history={task.history} />
      <Artifacts artifacts={task.artifacts} />
      <Standing path={path} task={task}>
        {base === "tasks" && <a href={link("tasks", id)}>Timeline</a>}
      </Standing>
    </article>
  );
}

async function toPart(file: File): Promise<Part> {
  return {
    type: "file",
    name: file.name,
    mediaType: file.type || "application/octet-stream",
    base64: (await file.bytes()).toBase64(),
  };
}

function Composer({ send }: { send(parts: Part[], messageId: string): Promise<unknown> }) {
  const [text, setText] = useState("");
  const [files, setFiles] = useState<File[]>([]);
  const { busy, error, run } = useAction();
  const picker = useRef<HTMLInputElement>(null);
  // Sending the same again after an error starts no second task.
  const messageId = useMemo(newId, [text, files]);
  const add = (more: FileList | null | undefined) => setFiles([...files, ...(more ?? [])]);
  function submit(event: Event) {
    event.preventDefault();
    if (busy || (text.trim() === "" && files.length === 0)) return;
    void run(async () => {
      const words: Part[] = text.trim() ? [{ type: "text", text }] : [];
      await send([...words, ...(await Promise.all(files.map(toPart)))], messageId);
      setText((now) => (now.startsWith(text) ? now.slice(text.length) : now));
      setFiles([]);
    });
  }
  return (
    <form class="composer" onSubmit={submit}>
      <Problem error={error} />
      {files.length > 0 && (
        <div class="buttons">
          {files.map((file, index) => (
            <button
              key={index}
              type="button"
              aria-label={`Remove ${file.name}`}
              onClick={() => setFiles(files.toSpliced(index, 1))}
            >
              {file.name} ×
            </button>
          ))}
        </div>
      )}
      <div class="box">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            add(currentTarget.files);
            currentTarget.value = "";
          }}
        />
        <button type="button" class="quiet" aria-label="Attach files" onClick={() => picker.current?.click()}>
          <Icon name="attach" />
        </button>
        <textarea
          rows={1}
          aria-label="Message"
          placeholder="Write a message"
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
          onPaste={({ clipboardData }) => add(clipboardData?.files)}
          onKeyDown={submitOnEnter}
        />
        <button type="submit" class="primary" aria-label="Send" disabled={busy}>
          <Icon name="send" />
        </button>
      </div>
    </form>
  );
}
