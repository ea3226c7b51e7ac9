import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { PictureNode } from "../src/console/picture.ts";
import { type ApiError, api, refresh, setToken } from "./api.ts";
import { link, usePolled, useRoute } from "./hooks.ts";
import { Icon, Problem } from "./parts/basics.tsx";
import { applyTheme, currentTheme, type Theme } from "./theme.ts";
import { Chat } from "./views/chat.tsx";
import { Inbox, useWaiting } from "./views/inbox.tsx";
import { Inspector } from "./views/inspector.tsx";
import { AppPicture } from "./views/picture.tsx";
import { TaskPage } from "./views/task.tsx";
import { Tasks } from "./views/tasks.tsx";

const VIEWS = { chat: "Chat", inbox: "Inbox", tasks: "Tasks", app: "App", inspector: "Inspector" } as const;

function Console() {
  const { value: nodes, error } = usePolled("app", (signal) => api<PictureNode[]>("app", undefined, signal), 2000);
  const { status } = (error ?? {}) as Partial<ApiError>;
  if (status === 401 || status === 403) return <SignIn error={status === 403 ? error : undefined} />;
  return nodes ? <Shell nodes={nodes} offline={error} /> : <Problem error={error} />;
}

function Shell({ nodes, offline }: { nodes: PictureNode[]; offline?: Error }) {
  const agents = nodes.filter(({ id, kind }) => kind === "agent" && nodes[0]?.uses.includes(id));
  const [given = "", ...rest] = useRoute();
  const view = Object.hasOwn(VIEWS, given) ? given : agents.length > 0 ? "chat" : "inspector";
  const waiting = useWaiting();
  const count = waiting.value?.tasks.length;
  const name = nodes[0]?.name;
  useEffect(() => {
    document.title = `${count ? `(${count}) ` : ""}${name} · Hawser`;
  }, [count, name]);
  return (
    <div class="shell">
      <nav aria-label="Views">
        <div class="brand">
          <img src="icon.svg" alt="Hawser" />
          <strong>{name}</strong>
        </div>
        {(Object.keys(VIEWS) as (keyof typeof VIEWS)[]).map((key) => (
          <a key={key} href={link(key)} aria-current={key === view ? "page" : undefined}>
            <Icon name={key} />
            {VIEWS[key]}
            {key === "inbox" && !!count && <span class="count">{waiting.value?.more ? `${count}+` : count}</span>}
          </a>
        ))}
        <ThemeSwitch />
      </nav>
      <main>
        {offline && <output class="offline">{offline.message}. Trying again…</output>}
        {view === "chat" && <Chat agents={agents} route={rest} />}
        {view === "inbox" && <Inbox waiting={waiting.value} />}
        {view === "tasks" && (rest[0] ? <TaskPage key={rest[0]} id={rest[0]} /> : <Tasks />)}
        {view === "app" && <AppPicture nodes={nodes} />}
        {view === "inspector" && <Inspector />}
      </main>
    </div>
  );
}

function ThemeSwitch() {
  const [chosen, setTheme] = useState<Theme>();
  useEffect(() => applyTheme(chosen), [chosen]);
  const dark = (chosen ?? currentTheme()) === "dark";
  return (
    <button type="button" class="theme" onClick={() => setTheme(dark ? "light" : "dark")}>
      <Icon name="theme" />
      {dark ? "Light" : "Dark"}
    </button>
  );
}

function SignIn({ error }: { error?: Error }) {
  const [tried, setTried] = useState(false);
  function submit(event: SubmitEvent) {
    event.preventDefault();
    setToken(String(new FormData(event.target as HTMLFormElement).get("token")));
    setTimeout(setTried, 500, true);
    refresh();
  }
  return (
    <form class="sign-in card" onSubmit={submit}>
      <img src="icon.svg" alt="" />
      <h1>Hawser console</h1>
      <label>
        Token
        <input name="token" type="password" required pattern="\s*[!-~]+\s*" autocomplete="current-password" />
        <small>It is in the link that the server printed, or in HAWSER_CONSOLE_TOKEN.</small>
      </label>
      <Problem error={error ?? (tried ? new Error("That token is not the console's") : undefined)} />
      <button type="submit" class="primary">
        Open
      </button>
    </form>
  );
}

function takeToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  setToken(token);
  history.replaceState(null, "", "#/");
  refresh();
}

takeToken();
addEventListener("hashchange", takeToken);
document.addEventListener("visibilitychange", refresh);
render(<Console />, document.body);
