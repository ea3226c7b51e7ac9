export type Theme = "light" | "dark";

const KEY = "hawser-theme";
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const choices = new EventTarget();

/** The one that was chosen here, or else the system's. */
export function currentTheme(): Theme {
  return (localStorage.getItem(KEY) as Theme | null) ?? (darkSystem.matches ? "dark" : "light");
}

export function applyTheme(chosen?: Theme): void {
  if (chosen) localStorage.setItem(KEY, chosen);
  document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? "";
  choices.dispatchEvent(new Event("change"));
}

export function onThemeChange(listener: () => void, signal: AbortSignal): void {
  for (const source of [darkSystem, choices]) source.addEventListener("change", listener, { signal });
}
