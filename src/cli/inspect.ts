import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../core/errors.ts";
import type { JsonObject } from "../core/json.ts";
import { type RemoteAgent, type ToolChange, type Toolset, usedBy } from "../engine/definitions.ts";
import type { Program } from "../engine/program.ts";
import { shownUrl } from "../http/urls.ts";
import { type Report, reportOn } from "../inspector/report.ts";
import { Session, type Target } from "../inspector/session.ts";
import { openEngine } from "../runtime/open-engine.ts";
import { cardIn, loadApp } from "./load-app.ts";
import { Person } from "./person.ts";
import { withProgress } from "./progress.ts";
import { reportOf } from "./session.ts";
import { type TargetFlags, targetOf } from "./target.ts";
import { oneLine, print, printJson } from "./terminal.ts";
import { type UserFlags, userOf } from "./user.ts";

export interface InspectFlags extends TargetFlags, UserFlags {
  accept?: boolean;
  store?: string;
  json?: boolean;
}

/** One server or agent. `offered` are the app's names for the tools that it takes. With an `error` it could not be used. */
type Finding = { name: string; report?: Report; offered?: string[]; changes?: ToolChange[]; error?: string };

/** Gives the exit code, which is 1 if anything is down, has an error, or has a change that is not accepted. */
export async function inspectCommand(words: string[], flags: InspectFlags): Promise<number> {
  const [first = ""] = words;
  const target = targetOf(words, flags) ?? cardIn(first);
  const name = target && "url" in target && URL.canParse(first) ? shownUrl(new URL(first)) : words.join(" ");
  const findings = target ? [await lookAt(name, target)] : await withProgress("Connecting", lookAtUsed(first, flags));
  const changed = findings.some(({ changes }) => changes?.length);
  if (flags.json) printJson(findings);
  else {
    const blocks = findings.map((finding) => linesOf(finding).join("\n"));
    if (blocks.length === 0) blocks.push(`${first} uses no MCP server and no remote agent.`);
    if (changed)
      blocks.push(flags.accept ? "The changes are accepted." : "To use the changes, run this again with --accept.");
    print(`${blocks.join("\n\n")}\n`);
  }
  const broken = findings.some(({ error, report }) => error || report?.problems.some(({ level }) => level === "error"));
  return broken || (changed && !flags.accept) ? 1 : 0;
}

async function lookAt(name: string, target: Target): Promise<Finding> {
  const session = await withProgress("Connecting", Session.open(target));
  const person = new Person(() => process.exit(130), true);
  try {
    const report = await reportOf(session, person);
    const notes = session.messages.filter(({ direction }) => direction === "note");
    report.problems.push(...notes.map(({ text }) => ({ level: "warning" as const, message: text })));
    return { name, report };
  } catch (error) {
    return { name, error: messageOf(error) };
  } finally {
    person.close();
    await session.close();
  }
}

/** The servers and remote agents of an app or a config. */
async function lookAtUsed(path: string, flags: InspectFlags): Promise<Finding[]> {
  const user = userOf(flags);
  const app = await loadApp(path);
  const engine = await openEngine(app, { store: flags.store, lookOnly: true, log: () => {} });
  const program = engine.program as Program;
  async function look(entry: Toolset | RemoteAgent): Promise<Finding> {
    const name = entry.name ?? (entry as RemoteAgent).address;
    try {
      const open = entry.kind === "toolset" ? program.toolsets.open(entry) : undefined;
      const changes = await open?.changes?.({ user }, flags.accept ?? false);
      const report = await reportOn(program, entry, user);
      const offered = report && (await open?.tools({ user }))?.map((tool) => tool.name);
      return { name, report, offered, changes };
    } catch (error) {
      return { name, error: messageOf(error) };
    }
  }
  const used = [app, ...program.agents].flatMap(usedBy);
  const outside = new Set(used.filter((entry) => entry.kind === "toolset" || entry.kind === "remote"));
  return Promise.all([...outside].map(look)).finally(() => engine.close());
}

function linesOf({ name, report, offered, changes = [], error = "it is switched off" }: Finding): string[] {
  if (!report) return [`${name}: ${error}`];
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? [`  ${title}:`, ...lines.map((line) => `    ${oneLine(line, 150)}`)] : [];
  const list = (title: string, entries: unknown, key: string) =>
    section(
      title,
      (entries as JsonObject[]).map((entry) => [entry[key], entry.description].filter(Boolean).join(" - ")),
    );
  const self = Object(report.protocol === "mcp" ? report.info : report.card) as JsonObject;
  const speaks = report.protocol === "mcp" ? `MCP ${report.revision}` : `A2A ${report.version} over ${report.binding}`;
  const offers =
    report.protocol === "mcp"
      ? [
          list("Tools", report.tools, "name"),
          list("Resources", report.resources, "uri"),
          list("Resource templates", report.resourceTemplates, "uriTemplate"),
          list("Prompts", report.prompts, "name"),
        ]
      : [
          section(
            "Interfaces",
            (self.supportedInterfaces as JsonObject[]).map(
              (one) => `${one.protocolBinding} ${one.protocolVersion} at ${one.url}`,
            ),
          ),
          list("Skills", self.skills, "name"),
        ];
  return [
    `${name}: ${oneLine(`${[self.name, self.version].filter(Boolean).join(" ") || "a server"}`, 100)}, speaking ${speaks}`,
    ...section("Features", report.features),
    ...offers.flat(),
    ...section("The app has these as", offered ?? []),
    ...report.problems.map(
      ({ level, message }) => `  ${level === "error" ? "Error" : "Warning"}: ${oneLine(message, 1000)}`,
    ),
    ...changes.flatMap(differencesIn),
  ];
}

function differencesIn({ tool, before, after }: ToolChange): string[] {
  const [was, is] = [before as JsonObject, after as JsonObject];
  return Object.keys({ ...was, ...is })
    .filter((field) => !isDeepStrictEqual(was[field], is[field]))
    .flatMap((field) => [
      `  ${JSON.stringify(tool)} has changed its ${field}:`,
      `    - ${JSON.stringify(was[field] ?? null)}`,
      `    + ${JSON.stringify(is[field] ?? null)}`,
    ]);
}
