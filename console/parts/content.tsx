import { createContext, h } from "preact";
import { useContext, useErrorBoundary } from "preact/hooks";
import type { Artifact, FilePart, Part } from "../../src/core/parts.ts";
import { surfaceMessagesIn } from "../../src/core/surfaces.ts";
import { Code, Outside, Problem } from "./basics.tsx";
import { Markdown } from "./markdown.tsx";
import { SurfaceMessages } from "./surfaces.tsx";

const PREVIEW_LENGTH = 20_000;
const TEXTUAL = /^text\/|[/+](json|xml|yaml|javascript)\b/;
const TRACES = { thought: "Thought", "tool-call": "Tool call", "tool-result": "Tool result", plan: "Plan" };

/** Whether text is shown as it was sent, and not as Markdown. */
export const Verbatim = createContext(false);

export function Artifacts({ artifacts }: { artifacts: Artifact[] }) {
  return artifacts.map(({ id, name, parts }) =>
    name && !parts.some((part) => part.type === "file" || part.trace) ? (
      <figure key={id} class="file">
        <figcaption>{name}</figcaption>
        <Parts parts={parts} />
      </figure>
    ) : (
      <Parts key={id} parts={parts} />
    ),
  );
}

export function Parts({ parts }: { parts: Part[] }) {
  return parts.map((part, index) => <Guarded key={index} part={part} />);
}

/** A part comes from anyone, so one that is malformed must not take the page with it. */
function Guarded({ part }: { part: Part }) {
  const [error] = useErrorBoundary();
  return error ? <Problem error={`This part cannot be shown: ${error.message}`} /> : <PartView part={part} />;
}

function PartView({ part }: { part: Part }) {
  const verbatim = useContext(Verbatim);
  const messages = surfaceMessagesIn(part);
  if (messages) return <SurfaceMessages messages={messages} />;
  if (part.type === "file") return <FileView file={part} />;
  const prose = !verbatim && part.type === "text" && /^(text\/(plain|markdown).*)?$/.test(part.mediaType ?? "");
  const content = prose ? <Markdown text={part.text} /> : <Code value={part.type === "text" ? part.text : part.data} />;
  if (!part.trace) return content;
  const { name, items } = Object(part.type === "data" && part.data);
  if (part.trace === "plan" && Array.isArray(items)) {
    return (
      <ul class="plan">
        {items.map((item, index) => (
          <li key={index} class={item?.status === "completed" ? "done" : item?.status === "in_progress" ? "now" : ""}>
            {String(item?.text)}
          </li>
        ))}
      </ul>
    );
  }
  return (
    <details>
      <summary>
        {TRACES[part.trace]} {typeof name === "string" && <code>{name}</code>}
      </summary>
      {content}
    </details>
  );
}

/** Saved as bytes of no type, so that the browser never opens it as a page of ours. */
function download(name: string, base64: string): void {
  const href = URL.createObjectURL(new Blob([Uint8Array.fromBase64(base64)], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function FileView({ file: { name = "file", mediaType = "", base64, url } }: { file: FilePart }) {
  if (base64 === undefined)
    return (
      <p class="file">
        <Outside href={url}>{name === "file" ? url : name}</Outside>
        {name !== "file" && <small>{url}</small>}
      </p>
    );
  const type = /^[\w.+-]+\/[\w.+-]+/.exec(mediaType)?.[0] ?? "";
  const src = `data:${type};base64,${base64}`;
  const bytes = Math.floor((base64.replace(/=+$/, "").length * 3) / 4);
  const kind = type.split("/")[0];
  return (
    <figure class="file">
      <figcaption>
        {name}
        <small>{bytes < 1000 ? `${bytes} bytes` : `${Math.round(bytes / 1000).toLocaleString()} kB`}</small>
        <button type="button" onClick={() => download(name, base64)}>
          Download
        </button>
      </figcaption>
      {kind === "image" && <img src={src} alt={name} />}
      {(kind === "audio" || kind === "video") && h(kind, { src, controls: true })}
      {kind !== "image" && TEXTUAL.test(type) && (
        <Code
          value={
            new TextDecoder().decode(Uint8Array.fromBase64(base64.slice(0, PREVIEW_LENGTH))) +
            (base64.length > PREVIEW_LENGTH ? "…" : "")
          }
        />
      )}
    </figure>
  );
}
