import type { Tool, Toolset } from "../../../../engine/definitions.ts";
import type { Access } from "./access.ts";

/** Applies an entry's approval settings. As in its client, they are about a model's calls, and not about code's. */
export function withApprovals(toolset: Toolset, { mode: usual, modes }: Access): Toolset {
  if (usual === "auto" && modes.size === 0) return toolset;
  function guarded(tool: Tool): Tool {
    const mode = modes.get(tool.name.slice(toolset.prefix.length)) ?? usual;
    if (mode === "auto") return tool;
    const asks = mode === "prompt" || (mode === "writes" && tool.effect !== "read");
    return { ...tool, needsApproval: (_args, _step, byModel) => byModel && asks };
  }
  return {
    ...toolset,
    open(host) {
      const open = toolset.open(host);
      return { ...open, tools: async (caller) => (await open.tools(caller)).map(guarded) };
    },
  };
}
