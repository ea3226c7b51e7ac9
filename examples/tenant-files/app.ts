import { mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { app, mcp } from "hawser";
import { perUser } from "./per-user.ts";

const SERVER = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");

const { FILES_ROOT, FILES_TOKENS } = process.env;
if (!FILES_ROOT || !FILES_TOKENS) throw new Error("Set FILES_ROOT and FILES_TOKENS, as the README says");

const files = perUser("files", ({ id }) => {
  // Any other id could name a folder outside the root or, where case is ignored, another user's.
  if (!/^[a-z\d][a-z\d_-]*$/.test(id)) throw new Error(`The user id "${id}" cannot be a folder's name`);
  const folder = resolve(FILES_ROOT, id);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // This server lets roots replace the folder on its command line, so it is given none.
  return mcp({ name: "files", command: process.execPath, args: [SERVER, folder], cwd: folder });
});

export default app({ name: "tenant-files", tools: [files], auth: { tokens: JSON.parse(FILES_TOKENS) } });
