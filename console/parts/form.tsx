import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { isObject, type Json, type JsonObject } from "../../src/core/json.ts";
import { Problem, submitOnEnter } from "./basics.tsx";

// A form made from a JSON Schema. What has no control of its own is typed as JSON, and the server is the judge of all.

const DEEPEST = 5;
const INPUTS: Record<string, string> = { email: "email", uri: "url", date: "date", "date-time": "datetime-local" };

/** One value's controls, and how to read them. An optional value that is left blank is `undefined`. */
interface Field {
  view: ComponentChildren;
  read(data: FormData): Json | undefined;
}

interface Place {
  /** The control's name, which no other has. */
  name: string;
  label: string;
  required: boolean;
  depth: number;
  root: JsonObject;
}

const asSchema = (value: unknown) => (isObject(value) ? value : {}) as JsonObject;
const preselect = (option: HTMLOptionElement | null) => void option?.setAttribute("selected", "");
const textIn = (value: unknown) => (typeof value === "string" ? value : undefined);

/** Follows a reference within the schema, and takes "this or null" for this. */
function resolved(given: JsonObject, root: JsonObject): JsonObject {
  const { $ref, ...own } = given;
  const steps = textIn($ref)?.split("/").slice(1);
  const schema = { ...(steps?.reduce((at, step) => asSchema(at[step]), root) ?? {}), ...own };
  const options = Array.isArray(schema.anyOf) ? schema.anyOf.map(asSchema).filter(({ type }) => type !== "null") : [];
  if (options.length === 1) return { ...options[0], ...schema, anyOf: null };
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  return { ...schema, type: types.length === 1 ? (types[0] as Json) : null };
}

function choicesIn({
  enum: values,
  enumNames,
  oneOf,
  anyOf,
}: JsonObject): { value: Json; label: string }[] | undefined {
  const shown = (value: Json, title: unknown) => ({
    value,
    label: textIn(title) ?? textIn(value) ?? JSON.stringify(value),
  });
  if (Array.isArray(values)) return values.map((value, index) => shown(value, Object(enumNames)[index]));
  const options = [oneOf ?? anyOf ?? []].flat().map(asSchema);
  const fixed = options.length > 0 && options.every((option) => "const" in option);
  return fixed ? options.map((option) => shown(option.const as Json, option.title)) : undefined;
}

function groupOf(schema: JsonObject, place: Place): Field {
  const { name, depth, required, root } = place;
  const needed = Array.isArray(schema.required) && required ? schema.required : [];
  const fields = Object.entries(asSchema(schema.properties)).map(([key, inner], index) => {
    const at = { name: `${name}.${index}`, label: key, required: needed.includes(key), depth: depth + 1, root };
    return [key, fieldOf(asSchema(inner), at)] as const;
  });
  const views = fields.map(([, { view }]) => view);
  return {
    view:
      depth === 0 ? (
        views
      ) : (
        <fieldset>
          <legend>{place.label}</legend>
          {views}
        </fieldset>
      ),
    read(data) {
      const given = fields.map(([key, { read }]) => [key, read(data)]).filter(([, value]) => value !== undefined);
      return given.length > 0 || required ? Object.fromEntries(given) : undefined;
    },
  };
}

function fieldOf(given: JsonObject, at: Place): Field {
  const schema = resolved(given, at.root);
  const place = { ...at, label: textIn(schema.title) ?? at.label };
  const { name, label, required, depth } = place;
  const { type, default: preset } = schema;
  if (isObject(schema.properties) && depth < DEEPEST && (depth === 0 || Object.keys(schema.properties).length > 0)) {
    return groupOf(schema, place);
  }
  const hint = textIn(schema.description);
  const field = (control: ComponentChildren, parse: (text: string) => Json | undefined): Field => ({
    view: (
      // biome-ignore lint/a11y/noLabelWithoutControl: the control is passed in
      <label>
        <span>
          {label}
          {!required && <small> optional</small>}
        </span>
        {control}
        {hint && <small>{hint}</small>}
      </label>
    ),
    read: (data) => (data.get(name) ? parse(String(data.get(name))) : undefined),
  });

  const several = type === "array" ? choicesIn(resolved(asSchema(schema.items), at.root)) : undefined;
  if (several) {
    const boxes = several.map(({ value, label }, index) => (
      <label class="check" key={index}>
        <input type="checkbox" name={name} value={index} defaultChecked={[preset].flat().includes(value)} />
        {label}
      </label>
    ));
    const read = (data: FormData) =>
      data.has(name) || required ? data.getAll(name).map((index) => several[Number(index)]?.value as Json) : undefined;
    return {
      view: (
        <fieldset>
          <legend>{label}</legend>
          {boxes}
        </fieldset>
      ),
      read,
    };
  }
  const choices =
    type === "boolean"
      ? [
          { value: true, label: "Yes" },
          { value: false, label: "No" },
        ]
      : choicesIn(schema);
  if (choices) {
    const options = choices.map(({ value, label }, index) => (
      <option key={index} value={index} ref={value === preset ? preselect : undefined}>
        {label}
      </option>
    ));
    return field(
      <select name={name} required={required}>
        <option value="">Choose…</option>
        {options}
      </select>,
      (index) => choices[Number(index)]?.value,
    );
  }
  const common = {
    name,
    required,
    defaultValue: preset == null ? undefined : (textIn(preset) ?? JSON.stringify(preset)),
  };
  if (type === "number" || type === "integer") {
    const { minimum: min, maximum: max } = schema as { minimum?: number; maximum?: number };
    return field(<input type="number" {...common} min={min} max={max} step={type === "integer" ? 1 : "any"} />, Number);
  }
  const input = INPUTS[String(schema.format)];
  if (type === "string" && typeof input === "string") {
    return field(<input type={input as "text"} {...common} />, (text) =>
      input === "datetime-local" ? new Date(text).toISOString() : text,
    );
  }
  if (type === "string") return field(<textarea rows={1} onKeyDown={submitOnEnter} {...common} />, (text) => text);
  return field(<textarea class="json" rows={2} placeholder="JSON" {...common} />, (text) => {
    try {
      return JSON.parse(text);
    } catch {
      if (type === null) return text;
      throw new Error(`${label} is not valid JSON`);
    }
  });
}

export interface FormProps {
  schema: JsonObject;
  /** For a schema that is one value. */
  label?: string;
  onSubmit(value: Json): void;
  /** The buttons. */
  children: ComponentChildren;
}

export function SchemaForm({ schema, label = "Answer", onSubmit, children }: FormProps) {
  const [error, setError] = useState<Error>();
  const { view, read } = fieldOf(schema, { name: "value", label, required: true, depth: 0, root: schema });
  function submit(event: SubmitEvent) {
    event.preventDefault();
    try {
      onSubmit(read(new FormData(event.target as HTMLFormElement)) ?? null);
      setError(undefined);
    } catch (thrown) {
      setError(thrown as Error);
    }
  }
  return (
    <form onSubmit={submit}>
      {view}
      <Problem error={error} />
      <div class="buttons">{children}</div>
    </form>
  );
}
