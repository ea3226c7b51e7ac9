import { type Api, nodesIn, type Wire } from "./api.ts";

const FIELDS = "type format description enum items properties required anyOf minLength".split(" ");

const partsOf = (content: Wire, field: string): Wire[] => content?.parts.filter((part: Wire) => part[field]) ?? [];

/** JSON Schema has no `nullable`, and lists "null" as a second type. */
const typeOf = ({ type }: Wire): unknown =>
  Array.isArray(type) && type.length === 2 && type[1] === "null" ? type[0] : type;

/** Held to the restricted form of schema, as `parametersJsonSchema` spells it. */
export const gemini: Api = {
  model: "google/gemini-3.8-flash",
  env: (url) => ({ HAWSER_GOOGLE_URL: url, GOOGLE_GENERATIVE_AI_API_KEY: "key" }),
  tools: ({ tools = [] }) =>
    tools.flatMap(({ functionDeclarations }: Wire) =>
      functionDeclarations.map((one: Wire) => ({ name: one.name, schema: one.parametersJsonSchema })),
    ),
  results: ({ contents }) =>
    contents.flatMap((one: Wire) =>
      partsOf(one, "functionResponse").map(({ functionResponse: { response } }) => response.content ?? response.error),
    ),
  broken(body) {
    const contents: Wire[] = body.contents;
    const tools = this.tools(body);
    const nodes = tools.flatMap(({ schema }) => nodesIn(schema));
    const parameters = tools.flatMap(({ schema }) => Object.keys(schema?.properties ?? {}));
    const turn = contents.slice(contents.findLastIndex((one) => one.role === "user" && partsOf(one, "text").length));
    return {
      "A function's name must match the pattern": tools.some(({ name }) => !/^[A-Za-z_][\w.:-]{0,63}$/.test(name)),
      "A parameter's name must match the pattern": parameters.some((name) => !/^[A-Za-z_]\w{0,63}$/.test(name)),
      "Unknown field in a schema": nodes.some((node) => Object.keys(node).some((key) => !FIELDS.includes(key))),
      "A schema needs one type": nodes.some((node) => typeof typeOf(node) !== "string" && !node.anyOf),
      "An array needs items, and nothing else may have them": nodes.some(
        (node) => (typeOf(node) === "array") !== "items" in node,
      ),
      "An object within the parameters needs properties": nodes.some(
        (node) =>
          typeOf(node) === "object" &&
          !tools.some(({ schema }) => schema === node) &&
          !Object.keys(node.properties ?? {}).length,
      ),
      "enum is only for strings": nodes.some((node) => node.enum && typeOf(node) !== "string"),
      "A required property is not defined": nodes.some((node) =>
        node.required?.some((name: string) => !node.properties[name]),
      ),
      "Each call needs a response in the next turn": contents.some(
        (one, at) => partsOf(one, "functionCall").length !== partsOf(contents[at + 1], "functionResponse").length,
      ),
      "The first call of a step needs a thought signature": turn.some((one) =>
        partsOf(one, "functionCall")
          .slice(0, 1)
          .some((part) => !part.thoughtSignature),
      ),
    };
  },
  events({ text, thought, signature = "c2lnbmVk", calls = [] }) {
    const parts = [
      ...(thought ? [{ text: thought, thought: true }] : []),
      ...(text ? [{ text }] : []),
      ...calls.map((functionCall, at) => ({ functionCall, thoughtSignature: at === 0 ? signature : undefined })),
    ];
    const usageMetadata = { promptTokenCount: 10, candidatesTokenCount: 2 };
    return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata }];
  },
};
