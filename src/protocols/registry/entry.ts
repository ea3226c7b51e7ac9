import { ensure } from "../../core/options.ts";
import type { Detail, Input } from "./api.ts";

export type Entry =
  | { command: string; args: string[]; env?: Record<string, string> }
  | { type: "http" | "sse"; url: string; headers?: Record<string, string> };

interface Choices {
  /** Its name in the config. */
  key: string;
  remote?: boolean;
  values: Record<string, string>;
}

type Package = Detail["packages"][number];

const EXACT = /^\d+(\.\d+)+[\w.+-]*$/;
const versioned = ({ identifier, version = "" }: Package, exact: RegExp) =>
  exact.test(version) && /^(@[\w.-]+\/)?\w[\w.-]*$/.test(identifier) ? `${identifier}@${version}` : undefined;

interface Runner {
  command: string;
  args: string[];
  /** The only registry that the command fetches from. */
  home?: string;
  /** Gives nothing unless the package names one version. */
  pinned(of: Package): string | undefined;
}

/** How each kind of package is run. A publisher's own hint is not followed. */
const RUNNERS = new Map<string, Runner>([
  [
    "npm",
    {
      command: "npx",
      args: ["-y"],
      home: "registry.npmjs.org",
      pinned: (of) => versioned(of, /^\d+\.\d+\.\d+([-+][\w.+-]+)?$/),
    },
  ],
  ["pypi", { command: "uvx", args: [], home: "pypi.org", pinned: (of) => versioned(of, EXACT) }],
  [
    "oci",
    {
      command: "docker",
      args: ["run", "-i", "--rm"],
      pinned({ identifier, version }) {
        const image = /[:@][^/]+$/.test(identifier) ? identifier : `${identifier}:${version ?? "latest"}`;
        return /^\w[\w./:@-]*$/.test(image) && !image.endsWith(":latest") ? image : undefined;
      },
    },
  ],
]);

/** A config entry that always runs this version. A secret is left as a variable, for the environment to fill in. */
export function entryFor(server: Detail, { key, remote, values }: Choices): Entry {
  // The config would fill those in from this machine's environment and files.
  ensure(
    !JSON.stringify([server.packages, server.remotes]).includes("${"),
    `${server.name} has \${…} in how it is run, and is not added`,
  );
  const unused = new Set(Object.keys(values));

  function filled(
    name: string,
    input: Input,
    variable = `${key}_${name}`.replace(/\W+/g, "_").toUpperCase(),
  ): string | undefined {
    const { value, variables = {}, isSecret, isRequired, description, choices } = input;
    if (value !== undefined) {
      const inner = (whole: string, one: string) =>
        Object.hasOwn(variables, one) ? (filled(one, { ...variables[one], isRequired: true }) as string) : whole;
      return value.replace(/\{([\w-]+)\}/g, inner);
    }
    if (Object.hasOwn(values, name)) {
      unused.delete(name);
      const fits = !choices?.length || choices.includes(values[name] as string);
      ensure(fits, `${server.name} takes one of these for ${name}: ${choices?.join(", ")}`);
      return values[name];
    }
    if (!isRequired) return isSecret ? undefined : input.default;
    if (isSecret) return `\${${variable}}`;
    ensure(input.default !== undefined, `${server.name} needs --set ${name}=…${description ? `: ${description}` : ""}`);
    return input.default;
  }
  const named = (inputs: Input[], own: boolean) => {
    const pairs = inputs.map(({ name = "", ...input }) => [
      name,
      filled(name, input, own && /^\w+$/.test(name) ? name : undefined),
    ]);
    const given = pairs.filter(([, value]) => value !== undefined);
    return given.length > 0 ? (Object.fromEntries(given) as Record<string, string>) : undefined;
  };
  const argsOf = (inputs: Input[]) =>
    inputs.flatMap((input) => {
      const flag = input.type === "named" ? input.name : undefined;
      const value = filled(flag?.replace(/^-+/, "") ?? input.valueHint ?? "", input);
      if (value === undefined) return [];
      return flag ? (value === "" ? [flag] : [flag, value]) : [value];
    });

  function local(found: Package): Entry {
    const { command, args, pinned } = RUNNERS.get(found.registryType) as Runner;
    const target = pinned(found);
    ensure(target, `${server.name} does not name one version of ${found.identifier}, so it cannot be pinned`);
    const env = named(found.environmentVariables, true);
    const passed = command === "docker" ? Object.keys(env ?? {}).flatMap((name) => ["-e", name]) : [];
    return {
      command,
      args: [...args, ...passed, ...argsOf(found.runtimeArguments), target, ...argsOf(found.packageArguments)],
      env,
    };
  }
  function hosted({ type, url, headers, variables }: Detail["remotes"][number]): Entry {
    return {
      type: type === "sse" ? "sse" : "http",
      url: filled("url", { value: url, variables }) as string,
      headers: named(headers, false),
    };
  }

  const runnable = server.packages.find(({ registryType, registryBaseUrl, transport }) => {
    const runner = RUNNERS.get(registryType);
    return (
      runner &&
      transport.type === "stdio" &&
      (!registryBaseUrl || !runner.home || URL.parse(registryBaseUrl)?.host === runner.home)
    );
  });
  const address = server.remotes.find(({ type }) => type !== "sse") ?? server.remotes[0];
  const entry = runnable && !remote ? local(runnable) : address && hosted(address);
  ensure(
    entry,
    `${server.name} has no ${remote ? "" : "package for npm, PyPI or Docker over stdio, and no "}hosted address`,
  );
  ensure(unused.size === 0, `${server.name} does not ask for ${[...unused].join(" or ")}`);
  return entry;
}
