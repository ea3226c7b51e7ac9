import { ensure } from "../../core/options.ts";
import { httpUrl, shownUrl } from "../../http/urls.ts";

interface Described {
  name: string | undefined;
  description: string | undefined;
  version: string;
  /** Where its `/mcp` is hosted, and whether callers must be given a token by hand. */
  hosted?: { url: string; needsToken: boolean };
  /** The npm package whose command serves it on stdio. */
  npm?: { name: string; version: string };
}

/** A `server.json`. */
export function manifestOf({ name = "", description = "", version, hosted, npm }: Described): object {
  ensure(
    /^[a-zA-Z\d.-]+\/[\w.-]+$/.test(name) && name.length <= 200,
    "Give it a --name in a namespace of yours, such as io.github.you/app",
  );
  ensure(description !== "" && description.length <= 100, "Give it a --description of at most 100 characters");
  ensure(
    hosted || npm,
    'Give the --url where it is hosted, or give it a package.json that has a "bin" and is not private',
  );
  const token = {
    name: "Authorization",
    value: "Bearer {token}",
    variables: { token: { isRequired: true, isSecret: true } },
  };
  return {
    $schema: "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
    name,
    description,
    version,
    packages: npm && [
      { registryType: "npm", identifier: npm.name, version: npm.version, transport: { type: "stdio" } },
    ],
    remotes: hosted && [
      {
        type: "streamable-http",
        url: shownUrl(httpUrl(hosted.url, "--url")),
        headers: hosted.needsToken ? [token] : undefined,
      },
    ],
  };
}
