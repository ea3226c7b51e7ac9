#!/usr/bin/env node
import { existsSync } from "node:fs";
import { enableCompileCache } from "node:module";
import { Command, InvalidArgumentError, Option } from "commander";
import { HawserError } from "../core/errors.ts";
import { logToStderr, traceOf } from "../core/log.ts";
import { TASK_STATES } from "../core/task.ts";
import { VERSION } from "../core/version.ts";
import { CLIENTS } from "../protocols/mcp/client/config/clients.ts";
import { cacheFor, envFilesOf, loadEnvFiles } from "./project.ts";

function wholeNumber(most: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) > most) throw new InvalidArgumentError(`It must be from 0 to ${most}.`);
    return Number(text);
  };
}

function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

const TARGET =
  "a .ts or .js file whose default export is an app or an agent, a YAML agent, or an A2A agent's URL or card";
const TOKEN = "\nIf the target is a URL, the variable HAWSER_TOKEN is sent to it as a bearer token.";
const NETWORK_FLAGS = [
  "port",
  "host",
  "publicUrl",
  "trustProxy",
  "grpcPort",
  "publicGrpcUrl",
  "allowPrivate",
  "console",
  "scope",
  "json",
];

/** A URL has a password in it, which the environment keeps out of the list of processes. */
function storeOption(byDefault: string): Option {
  const what = `a SQLite path, ":memory:" or a postgres:// URL (default: ${byDefault})`;
  return new Option("--store <store>", what).env("HAWSER_STORE");
}

function scopeOption(whose: string): Option {
  return new Option("--scope <name>", `a scope that ${whose} has; repeat it for more`).argParser(repeated);
}

/** `dev` leaves this to its server, which reads the files again at each reload. */
function readSettings(command: Command): void {
  const [target = ""] = command.args;
  if (command.parent === tasks) loadEnvFiles([".env"]);
  else if (/^(serve|chat|inspect|call|manifest)$/.test(command.name()) && existsSync(target)) {
    loadEnvFiles(envFilesOf(target));
    const cache = cacheFor(target);
    if (cache) enableCompileCache(cache);
  }
  const { HAWSER_STORE: store } = process.env;
  if (store && command.opts().store === undefined) command.setOptionValue("store", store);
}

const program = new Command("hawser")
  .description("A durable runtime for agents that speak MCP and A2A")
  .version(VERSION)
  .hook("preAction", (_, command) => readSettings(command));

program
  .command("init")
  .description("Write a small project that runs")
  .argument("[folder]", "where to write it", ".")
  .option("--model <provider/name>", "have this model drive the agent (default: code, which needs no key)")
  .option("--yaml", "write the agent in YAML; it needs --model")
  .option("--json", "print JSON")
  .action(async (folder, flags) => (await import("./init.ts")).initCommand(folder, flags));

program
  .command("dev")
  .description("Serve an app with its console, and reload it when its source changes")
  .argument("<target>", `${TARGET}, or an MCP client's config`)
  .option("--port <number>", "the port, or 0 for any free one (default: 4000)", wholeNumber(65535))
  .addOption(storeOption(".hawser/tasks.db beside the file"))
  .addOption(scopeOption("the console's own user"))
  .option("--no-open", "do not open the console in a browser")
  .option("--json", "print the addresses as JSON")
  .addHelpText("after", TOKEN)
  .action(async (target, flags) => (await import("./dev.ts")).devCommand(target, flags));

program
  .command("serve")
  .description("Serve an app over MCP, A2A and AG-UI, and go on with its unfinished tasks")
  .argument("<target>", `${TARGET}, or an MCP client's config`)
  .option("--port <number>", "the port, or 0 for any free one (default: 4000)", wholeNumber(65535))
  .option("--host <address>", 'the address to listen on; beyond loopback it needs "auth" (default: 127.0.0.1)')
  .option("--public-url <url>", 'the address that callers use, behind a proxy; it needs "auth"')
  .option("--trust-proxy", 'take that address from forwarding headers; it needs "auth"')
  .option("--grpc-port <number>", "serve A2A over gRPC too, on this port", wholeNumber(65535))
  .option("--public-grpc-url <address>", "the gRPC address that callers use, behind a proxy")
  .option(
    "--allow-private <host>",
    "a private name, address or range that webhooks may use; repeat it for more",
    repeated,
  )
  .addOption(storeOption(".hawser/tasks.db beside the file"))
  .option("--retain <time>", 'remove conversations that have been over for this long, such as "30d"')
  .option("--console", "serve the console too; its token is HAWSER_CONSOLE_TOKEN, or else a new one that is printed")
  .addOption(scopeOption("the console's own user"))
  .option("--json", "print the addresses as JSON")
  .addOption(new Option("--stdio", "speak MCP on standard input and output").conflicts(NETWORK_FLAGS))
  .addOption(
    new Option("--editor", "speak the Agent Client Protocol there, for an editor").conflicts([
      ...NETWORK_FLAGS,
      "stdio",
    ]),
  )
  .option("--server <name>", "of a config, use only this server; repeat it for more", repeated)
  .option("--workspace <folder>", "the project that a config is for (default: the one that holds it)")
  .addOption(new Option("--client <name>", "whose config it is, if that is not clear").choices(Object.keys(CLIENTS)))
  .addHelpText("after", TOKEN)
  .action(async (target, flags) => (await import("./serve.ts")).serveCommand(target, flags));

program
  .command("chat")
  .description("Talk to an agent, and answer its questions. Ctrl-C cancels the task under way.")
  .argument("<target>", TARGET)
  .argument("[message]", "send only this, and exit when its task ends")
  .option("--agent <name>", "which of the app's agents (default: the first)")
  .option("--context <id>", "start or go on with the conversation of this name")
  .option("--user <id>", "for a file, act as this user")
  .addOption(scopeOption("that user"))
  .option("--save <folder>", "save the files that the agent makes")
  .option("--json", "print each turn's result as a line of JSON, and all else on standard error")
  .addOption(storeOption(".hawser/tasks.db beside the file"))
  .addHelpText("after", TOKEN)
  .action(async (target, message, flags) => {
    process.exitCode = await (await import("./chat.ts")).chatCommand(target, message, flags);
  });

function inspectorCommand(name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .option("--header <name: value>", "for a URL, a header to send; repeat it for more", repeated)
    .option("--env <name=value>", "for a command, a variable to give it; repeat it for more", repeated)
    .option("--user <id>", "for a file, act as this user")
    .addOption(scopeOption("that user"))
    .addOption(storeOption(".hawser/tasks.db beside the file"))
    .option("--json", "print JSON")
    .addHelpText("after", TOKEN);
}

const INSPECTED = "the URL of an MCP server or an A2A agent, a server's command line, an MCP config, a card or an app";

inspectorCommand("inspect", "Show what an MCP server or an A2A agent offers, and what is wrong with it")
  .argument("<target...>", `${INSPECTED}; of a config or an app, all that it uses`)
  .option("--accept", "pin the tool definitions that have changed, so that the app uses them")
  .addHelpText(
    "after",
    `The exit code is 1 if anything is down, has an error, or has a change that is not accepted.

Examples:
  hawser inspect http://localhost:4000
  hawser inspect -- npx -y @modelcontextprotocol/server-filesystem .
  hawser inspect agent.ts --accept`,
  )
  .action(async (target, flags) => {
    process.exitCode = await (await import("./inspect.ts")).inspectCommand(target, flags);
  });

inspectorCommand("call", "Call a tool or an agent once, and print its result")
  .argument("<target>", INSPECTED)
  .argument("[words...]", "a tool's name and its arguments, or the message for an A2A agent")
  .option("--save <folder>", "save the files that it gives")
  .addHelpText(
    "after",
    `Progress and questions go to standard error, and answers are read from standard input.
The exit code is 0 if the call completed, 2 if a question was not answered, and otherwise 1.

Examples:
  hawser call http://localhost:4000/mcp add a=2 b=3
  hawser call "node server.js" add '{"a":2,"b":3}'
  hawser call http://localhost:4000 Book a room for Friday`,
  )
  .action(async (target, words, flags) => {
    process.exitCode = await (await import("./call.ts")).callCommand(target, words, flags);
  });

const registry = program
  .command("registry")
  .description("Find MCP servers in the MCP Registry, and describe an app for it");

function registryCommand(usage: string, description: string): Command {
  const address = new Option("--registry <url>", "the registry").env("HAWSER_REGISTRY");
  return registry
    .command(usage)
    .description(description)
    .addOption(address.default("https://registry.modelcontextprotocol.io"))
    .option("--json", "print JSON");
}

registryCommand("search <words>", "List the servers whose names have these words")
  .option("--limit <number>", "the most servers to list", wholeNumber(10_000), 30)
  .action(async (words, flags) => (await import("./registry.ts")).searchRegistry(words, flags));

registryCommand("add <name> [version]", "Show how a server would be run, and then write it to a config at that version")
  .option("--config <file>", "the config, which is made if it is not there", "mcp.json")
  .option("--as <name>", "its name in the config (default: the end of its own)")
  .option("--remote", "use its hosted address, and not its package")
  .option("--set <name=value>", "a value that it asks for; repeat it for more", repeated)
  .option("--yes", "do not ask before writing")
  .action(async (name, version, flags) => {
    process.exitCode = await (await import("./registry.ts")).addFromRegistry(name, version, flags);
  });

registry
  .command("manifest <file>")
  .description("Write the server.json that describes an app")
  .option("--name <name>", 'such as io.github.you/app (default: "mcpName" in package.json)')
  .option("--url <url>", "the address at which its /mcp is hosted")
  .option("--description <text>", "at most 100 characters (default: that of package.json or of the first agent)")
  .option("--out <file>", "where to write it", "server.json")
  .option("--json", "print it too")
  .action(async (file, flags) => (await import("./registry.ts")).writeManifest(file, flags));

const tasks = program
  .command("tasks")
  .description("Look at stored tasks and act on them, with or without a running server");

function taskCommand(usage: string, description: string): Command {
  return tasks
    .command(usage)
    .description(description)
    .addOption(storeOption(".hawser/tasks.db"))
    .option("--json", "print JSON");
}

taskCommand("list", "List tasks, most recently changed first")
  .addOption(new Option("--state <state>", "only tasks in this state").choices(TASK_STATES))
  .option("--limit <number>", "the most tasks to list", wholeNumber(1_000_000), 50)
  .action(async (flags) => (await import("./tasks.ts")).listTasks(flags));

taskCommand("show <id>", "Show a task's request, output, open questions and journal").action(async (id, flags) =>
  (await import("./tasks.ts")).showTask(id, flags),
);

taskCommand("answer <id> <answer...>", "Answer a task's question, in words or as JSON")
  .option("--question <id>", "which question, if several are open")
  .action(async (id, words, flags) => (await import("./tasks.ts")).answerTask(id, words, flags));

taskCommand("cancel <id>", "Cancel a task, and what it has started elsewhere").action(async (id, flags) =>
  (await import("./tasks.ts")).cancelTask(id, flags),
);

taskCommand("prune", "Remove conversations that are over, with their tasks and state")
  .requiredOption("--older-than <time>", 'how long they must have been over, such as "30d" or "12h"')
  .action(async (flags) => (await import("./upkeep.ts")).pruneTasks(flags));

taskCommand("erase <user>", "Cancel a user's tasks, and remove them with the user's state, memories and tokens").action(
  async (user, flags) => (await import("./upkeep.ts")).eraseUser(user, flags),
);

taskCommand("backup <file>", "Copy a SQLite store to a new file, even while it is in use").action(async (file, flags) =>
  (await import("./upkeep.ts")).backUp(file, flags),
);

taskCommand("export <file>", "Write all that a stopped store holds to a new file, to move it to another").action(
  async (file, flags) => (await import("./transfer.ts")).exportTasks(file, flags),
);

taskCommand("import <file>", "Add all that an export holds to the store, or else nothing").action(async (file, flags) =>
  (await import("./transfer.ts")).importTasks(file, flags),
);

// A reader such as `head` may stop early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  const expected = error instanceof HawserError || (error instanceof Error && error.name === "PeerError");
  logToStderr("error", expected ? error.message : traceOf(error));
  process.exitCode = 1;
}
// The app's own code may have left timers or sockets open.
process.stdout.write("", () => process.exit());
