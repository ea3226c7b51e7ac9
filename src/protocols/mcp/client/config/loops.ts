import { realpathSync } from "node:fs";
import { digest } from "../../../../core/ids.ts";
import type { Server } from "./read-config.ts";

/** The entries through which this process was started, from the outermost gateway inward. */
const CHAIN = "HAWSER_STARTED_BY";

/** A gateway may be listed in the very config that it serves. The copy that it starts must not start another. */
export function withoutLoop(server: Server, path: string): Server {
  const { key, launch, section } = server;
  if (!("command" in launch)) return server;
  const entry = digest(JSON.stringify([realpathSync(path), key]));
  const chain = process.env[CHAIN]?.split(" ") ?? [];
  if (chain.includes(entry)) section.fail("it serves this same config, so it would start itself without end");
  return { ...server, launch: { ...launch, env: { ...launch.env, [CHAIN]: [...chain, entry].join(" ") } } };
}
