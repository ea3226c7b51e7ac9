import type { ComponentChildren } from "preact";
import { printable } from "../../src/core/printable.ts";
import type { TaskState } from "../../src/core/task.ts";

const ICONS = {
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  inbox: "M4 13l2-8h12l2 8v6H4zM4 13h5l1 2h4l1-2h5",
  tasks: "M9 6h11M9 12h11M9 18h11M4.5 6h.1M4.5 12h.1M4.5 18h.1",
  app: "M3 10h5v4H3zM16 4h5v4h-5zM16 16h5v4h-5zM8 12h4M16 6h-4v12h4",
  inspector: "M10.5 4a6.5 6.5 0 100 13 6.5 6.5 0 000-13zM15.5 15.5L20 20",
  theme: "M19 14.5A8 8 0 019.5 5 8 8 0 1019 14.5z",
  attach: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
};

export function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

export const STATES: Record<TaskState, [label: string, tone: string]> = {
  submitted: ["Queued", "busy"],
  working: ["Working", "busy"],
  "input-required": ["Needs an answer", "warn"],
  "auth-required": ["Needs a sign-in", "warn"],
  parked: ["Parked", "bad"],
  completed: ["Completed", "good"],
  failed: ["Failed", "bad"],
  canceled: ["Canceled", ""],
  rejected: ["Rejected", "bad"],
};

export function State({ state }: { state: TaskState }) {
  const [label, tone] = STATES[state];
  return <span class={`badge ${tone}`}>{label}</span>;
}

export function Problem({ error }: { error?: Error | string }) {
  return error ? (
    <p class="problem" role="alert">
      {typeof error === "string" ? error : error.message}
    </p>
  ) : null;
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** Characters that would hide or reorder text show as escapes. */
export function Code({ value }: { value: unknown }) {
  return <pre>{printable(typeof value === "string" ? value : JSON.stringify(value, null, 2))}</pre>;
}

/** Anything but a web or mail address stays text. */
export function Outside({ href, children }: { href: string; children: ComponentChildren }) {
  if (!/^(https?|mailto):$/.test(URL.parse(href)?.protocol ?? "")) return <span>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

export function duration(ms: number): string {
  const units = [
    ["d", 86_400_000],
    ["h", 3_600_000],
    ["min", 60_000],
    ["s", 1000],
  ] as const;
  const [unit, size] = units.find(([, size]) => ms >= size) ?? ["ms", 1];
  return `${Number((ms / size).toFixed(ms < size * 10 ? 1 : 0))} ${unit}`;
}

export function When({ at }: { at: number }) {
  const [date, ago] = [new Date(at), Date.now() - at];
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {ago < 60_000 ? "just now" : `${duration(ago).replace(/\.\d/, "")} ago`}
    </time>
  );
}

/** Makes Enter send a text area's form, as it does a one-line field's. Shift and Enter start a new line. */
export function submitOnEnter(event: KeyboardEvent): void {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  const { form } = event.currentTarget as HTMLTextAreaElement;
  form?.querySelector<HTMLButtonElement>("[type=submit]")?.click();
}
