import { existsSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";

// Holds commerce messages to the published schemas in SPECS_DIR.

// biome-ignore lint/suspicious/noExplicitAny: wire JSON is read by path, and judged by its schema
type Wire = any;

export interface Passed {
  method: string;
  path: string;
  request: Wire;
  status: number;
  response: Wire;
}

const SPECS = process.env.SPECS_DIR as string;
const BASE = "https://specs.test/";
const AGENTIC = "agentic-commerce/json-schema/schema.agentic_checkout.json#/$defs/";
/** The folder of each release of UCP, and where its schemas are in that. */
const UCP: Record<string, { folder: string; profile: string; mandates: string; error: string }> = {
  "2026-04-08": {
    folder: "ucp",
    profile: "discovery/profile_schema.json#/$defs/ROLE_profile",
    mandates: "shopping/ap2_mandate",
    error: "shopping/types/error_response",
  },
  "2026-08-25": {
    folder: "ucp-2026-08-25",
    profile: "schemas/profile.json#/$defs/ROLE_schema",
    mandates: "common/payment_ap2_mandate",
    error: "common/types/error_response",
  },
};

/** A release is not judged unless `SPECS_DIR` has it. */
function releaseOf(response: Wire) {
  const release = UCP[response.ucp.version];
  if (existsSync(join(SPECS, release.folder))) return release;
  console.warn(`Skipped a check against UCP ${response.ucp.version}, as SPECS_DIR has no ${release.folder}`);
  return undefined;
}

/** Applies UCP's annotations, for a request of that operation or for a response. */
function resolved(schema: Wire, operation: string): Wire {
  if (Array.isArray(schema)) return schema.map((item) => resolved(item, operation));
  if (typeof schema !== "object" || schema === null) return schema;
  const copy: Wire = Object.fromEntries(
    Object.entries(schema).map(([key, value]) => [key, resolved(value, operation)]),
  );
  for (const [name, field] of Object.entries<Wire>(copy.properties ?? {})) {
    const note = operation === "response" ? field.ucp_response : field.ucp_request;
    const rule = typeof note === "string" ? note : note?.[operation];
    if (rule)
      copy.required = [
        ...(copy.required ?? []).filter((other: string) => other !== name),
        ...(rule === "required" ? [name] : []),
      ];
    if (rule === "omit") copy.properties[name] = false;
  }
  return copy;
}

const validators = new Map<string, Ajv2020>();

function problems(path: string, value: Wire, operation = "response"): string[] {
  const ajv = validators.getOrInsertComputed(operation, () => {
    const made = formats.default(new Ajv2020({ strict: false, allErrors: true, validateSchema: false })) as Ajv2020;
    // Their references are by file, which their ids do not always follow.
    for (const file of globSync("{ucp*/{schemas,discovery},agentic-commerce/json-schema,ap2}/**/*.json", {
      cwd: SPECS,
    })) {
      made.addSchema({ ...resolved(JSON.parse(readFileSync(join(SPECS, file), "utf8")), operation), $id: BASE + file });
    }
    return made;
  });
  const validate = ajv.getSchema(BASE + path);
  if (!validate) throw new Error(`There is no schema ${path}`);
  return validate(value)
    ? []
    : (validate.errors ?? []).map((error) => `${path} ${operation}: ${error.instancePath} ${error.message}`);
}

const decoded = (text = "") => JSON.parse(Buffer.from(text, "base64url").toString());

function ofMandate(chain: string): string[] {
  return chain.split("~~").flatMap((link) => {
    const content = decoded(link.split("~")[1])[1];
    const [, kind, open] = content.vct.split(".");
    return problems(`ap2/ap2/${open === "open" ? "open_" : ""}${kind}_mandate.json`, content);
  });
}

function ofUcp(operation: string, request: Wire, response: Wire): string[] {
  const mandate = request?.ap2?.checkout_mandate;
  const release = releaseOf(response);
  if (!release) return [];
  const at = (name: string) => `${release.folder}/schemas/${name}.json`;
  const schema = (mandated: unknown) =>
    mandated ? `${at(release.mandates)}#/$defs/dev.ucp.shopping.checkout` : at("shopping/checkout");
  const receipts = ["checkout", "payment"].flatMap((kind) => {
    const receipt = response.ap2?.[`${kind}_receipt`];
    return receipt ? problems(`ap2/ap2/${kind}_receipt.json`, decoded(receipt.split(".")[1])) : [];
  });
  // No chain fits UCP's pattern, not even AP2's own examples. So each of its links is held to that.
  const requests = mandate
    ?.split("~~")
    .map((checkout_mandate: string) => ({ ...request, ap2: { checkout_mandate } })) ?? [request];
  return [
    ...requests.flatMap((one: Wire) => (one ? problems(schema(mandate), one, operation) : [])),
    ...(mandate ? [mandate, request.payment.instruments[0].credential.token].flatMap(ofMandate) : []),
    ...problems(response.id ? schema(response.ap2) : at(release.error), response),
    ...receipts,
  ];
}

function ofAgentic(operation: string, { request, status, response }: Passed): string[] {
  if (status >= 400) return problems(`${AGENTIC}Error`, response);
  const name = `${AGENTIC}CheckoutSession${operation[0]?.toUpperCase()}${operation.slice(1)}Request`;
  const reply = `${AGENTIC}CheckoutSession${response.status === "completed" ? "WithOrder" : ""}`;
  return [...(request ? problems(name, request) : []), ...problems(reply, response)];
}

/** A request that was refused as a whole is not judged, as tests send bad ones on purpose. */
export function problemsIn(passed: Passed): string[] {
  const { method, path, request, status, response } = passed;
  const [, first, , id, action] = path.split("/");
  const operation = action ?? (id ? (method === "GET" ? "get" : "update") : "create");
  if (path.startsWith("/.well-known/ucp")) {
    const [release, role] = [releaseOf(response), path.includes("platform") ? "platform" : "business"];
    return release ? problems(`${release.folder}/${release.profile.replace("ROLE", role)}`, response) : [];
  }
  if (path === "/.well-known/acp.json") return problems(`${AGENTIC}DiscoveryResponse`, response);
  if (path === "/hook") return problems(`${AGENTIC}Order`, request.data);
  if (first === "agentic-commerce" && status !== 401) return ofAgentic(operation, passed);
  if (first === "ucp" && status < 400) return ofUcp(operation, request, response);
  const overMcp = response?.result?.structuredContent;
  if (overMcp) return ofUcp(request.params.name.split("_")[0], request.params.arguments.checkout, overMcp);
  const overA2a = response?.result?.message?.parts[0].data["a2a.ucp.checkout"];
  return overA2a ? ofUcp("get", undefined, overA2a) : [];
}
