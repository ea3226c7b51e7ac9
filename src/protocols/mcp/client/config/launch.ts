import { parseEnv } from "node:util";
import { isObject } from "../../../../core/json.ts";
import type { HttpServer, StdioServer, Timeouts } from "../mcp.ts";
import type { Section } from "./section.ts";
import { readText } from "./source.ts";
import { expand, looksUnexpanded, pathIn, type Scope, variable } from "./variables.ts";

/** How to reach a server, as options of `mcp`. */
export type Launch = (StdioServer | HttpServer) & { timeout: Partial<Timeouts>; required?: boolean };

export interface Reading extends Scope {
  warn(message: string): void;
}

export const ADDRESS_KEYS = ["httpUrl", "serverUrl", "url"];

const TRANSPORTS = new Map<string, "stdio" | "sse" | "http">([
  ["stdio", "stdio"],
  ["sse", "sse"],
  ["http", "http"],
  ["streamable-http", "http"],
  ["streamable_http", "http"],
  ["streamableHttp", "http"],
  ["local", "stdio"],
]);

export function launchOf(entry: Section, reading: Reading): Launch {
  const address = ADDRESS_KEYS.find((key) => entry.string(key));
  const transport = transportOf(entry);
  const hasCommand = Boolean(entry.peek("command"));
  if (!transport && address && hasCommand) entry.fail(`it has both "command" and "${address}". Say which with "type".`);
  const common = { timeout: timeoutsOf(entry, reading), required: entry.boolean("required") };
  if (transport === "stdio" || (!transport && !address)) return { ...common, ...stdioOf(entry, reading) };
  if (!address) entry.fail('it needs a "url"');
  const remote = { ...reading, remote: true };
  return {
    ...common,
    url: filled(entry, address, remote) as string,
    headers: headersOf(entry, remote),
    // Any other address is tried as Streamable HTTP first, which is right whatever its client assumes.
    ...(transport === "sse" ? { transport } : {}),
  };
}

function transportOf(entry: Section) {
  const key = ["type", "transportType", "transport"].filter((name) => entry.string(name))[0];
  if (!key) return undefined;
  const type = entry.string(key) as string;
  const accepted = [...TRANSPORTS.keys()].join(", ");
  return TRANSPORTS.get(type) ?? entry.fail(`the transport "${type}" is not one of: ${accepted}`, key);
}

function stdioOf(entry: Section, reading: Reading): StdioServer {
  // Zed's older form keeps the whole command line in an object.
  const line = isObject(entry.peek("command")) ? entry.section("command") : entry;
  const envFile = filled(entry, "envFile", reading);
  const passed = (entry.named("env_vars") ?? []).filter(
    ({ name, source }) => source !== "remote" && Object.hasOwn(process.env, name),
  );
  const fromFile = envFile ? entry.blame("envFile", () => parseEnv(readText(pathIn(reading, envFile)))) : {};
  const { projectVariable } = reading.dialect;
  const env = {
    ...(projectVariable && { [projectVariable]: pathIn(reading, ".") }),
    ...Object.fromEntries(passed.map(({ name }) => [name, variable(name)])),
    ...(fromFile as Record<string, string>),
    ...filledAll(line.section("env"), reading),
  };
  const command = filled(line, line === entry ? "command" : "path", reading);
  if (!command) entry.fail('it needs a "command" or a "url"');
  const written = line.list("args") ?? [];
  // mcp-remote fills in its own variables, which keeps keys out of the list of processes.
  const kept = [command, ...written].some((word) => /\bmcp-remote\b/.test(word));
  const own = kept ? Object.fromEntries(Object.keys(env).map((name) => [name, `\${${name}}`])) : env;
  const args = line.blame("args", () => written.map((arg) => expand(arg, reading, own)));
  return { command, args, env, cwd: pathIn(reading, filled(entry, "cwd", reading) ?? ".") };
}

function headersOf(entry: Section, reading: Reading): Record<string, string> {
  const headers = {
    ...filledAll(entry.section("headers"), reading),
    ...filledAll(entry.section("http_headers"), reading),
  };
  const named = (section: Section, key: string) => {
    const name = section.string(key);
    return name && section.blame(key, () => variable(name));
  };
  const fromEnv = entry.section("env_http_headers");
  for (const header of fromEnv.keys()) headers[header] = named(fromEnv, header) ?? "";
  const token = named(entry, "bearer_token_env_var");
  return token ? { ...headers, authorization: `Bearer ${token}` } : headers;
}

function filled(section: Section, key: string, reading: Reading): string | undefined {
  const text = section.text(key);
  if (text && looksUnexpanded(text, reading.dialect)) {
    const problem = `"${key}" is passed on as it is written, as this file's client would not take it for a variable`;
    reading.warn(section.about(problem, key));
  }
  return text && section.blame(key, () => expand(text, reading));
}

function filledAll(section: Section, reading: Reading): Record<string, string> {
  return Object.fromEntries(section.keys().map((key) => [key, filled(section, key, reading) ?? ""]));
}

function timeoutsOf(entry: Section, reading: Reading): Partial<Timeouts> {
  const inMs = (key: string, unit: number) => {
    const value = entry.positive(key);
    return value && Math.ceil(value * unit);
  };
  const start = inMs("startup_timeout_sec", 1000) ?? inMs("startup_timeout_ms", 1);
  const call =
    inMs("tool_timeout_sec", 1000) ?? inMs("timeout", unitOf(entry, reading)) ?? reading.dialect.defaultTimeout;
  // Clients limit the whole of a call, whether or not it reports progress.
  return { ...(start ? { start } : {}), ...(call ? { idle: call, total: call } : {}) };
}

/** Nobody gives a tool less than a second, and the clients that count in seconds stop at an hour. */
function unitOf(entry: Section, { dialect, warn }: Reading): number {
  const value = entry.positive("timeout");
  if (!value) return 1;
  const inSeconds = dialect.unit ? dialect.unit === 1000 : value < 1000;
  // An entry that was pasted from another client's file may be in the wrong unit.
  const isDoubtful = dialect.unit ? (inSeconds ? value > 3600 : value < 1000) : value <= 3600;
  if (isDoubtful) {
    const unit = inSeconds ? "seconds" : "milliseconds";
    warn(entry.about(`"timeout" is taken as ${value} ${unit}. Clients differ: give "client" (--client).`, "timeout"));
  }
  return inSeconds ? 1000 : 1;
}
