export type Theme = "light" | "dark";

const KEY = "hawser-theme";

/** The one that was chosen here, or else the system's. */
export function currentTheme(): Theme {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  return (localStorage.getItem(KEY) as Theme | null) ?? system;
}

export function applyTheme(chosen?: Theme): void {
  if (chosen) localStorage.setItem(KEY, chosen);
  document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? "";
}
