import { createContext } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import { useWork } from "../hooks.ts";
import type { Renderer } from "./a2ui.ts";
import { Code, Problem } from "./basics.tsx";

/** A conversation's renderer, which is loaded by its first surface. */
export const Surfaces = createContext<(() => Promise<Renderer>) | undefined>(undefined);

/** A surface shows where it was created, and later messages change it there. */
export function SurfaceMessages({ messages }: { messages: unknown[] }) {
  const renderer = useContext(Surfaces);
  const host = useRef<HTMLDivElement>(null);
  const [error, setError] = useState<Error>();
  useWork(JSON.stringify(messages), async () =>
    renderer?.()
      .then((ready) => ready.take(messages, host.current))
      .then(() => setError(undefined), setError),
  );
  if (!renderer) return <Code value={messages} />;
  return (
    <>
      <div class="surface" ref={host} />
      <Problem error={error} />
    </>
  );
}
