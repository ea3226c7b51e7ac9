import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { isObject, type Json, type JsonObject } from "../../src/core/json.ts";
import { Problem, submitOnEnter } from "./basics.tsx";
import { asSchema, type Choice, choicesIn, resolved, textIn } from "./schemas.ts";

// A form made from a JSON Schema. What has no control of its own is typed as JSON, and the server is the judge of all.

const DEEPEST = 5;
const INPUTS: Record<string, string> = { email: "email", uri: "url", date: "date" };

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
  /** Whether it is in an object that may be left out. A default there would make that object count as given. */
  inOptional: boolean;
  emptyText: boolean;
  depth: number;
  root: JsonObject;
}

const preselect = (option: HTMLOptionElement | null) => void option?.setAttribute("selected", "");

function fieldOf(given: JsonObject, at: Place): Field {
  const schema = resolved(given, at.root);
  if (at.inOptional) delete schema.default;
  // As the whole of an answer, null would decline.
  const blankIsNull = at.required && schema.nullable === true && at.depth > 0;
  const place = { ...at, label: textIn(schema.title) ?? at.label, required: at.required && !blankIsNull };
  const { view, read } = controlsOf(schema, place);
  return { view, read: blankIsNull ? (data) => read(data) ?? null : read };
}

function controlsOf(schema: JsonObject, place: Place): Field {
  const { type, properties, additionalProperties: others } = schema;
  const isNamed = Object.keys(asSchema(properties)).length > 0;
  const isEmpty = place.depth === 0 && (others === false || (isObject(properties) && !others));
  if (isNamed ? place.depth < DEEPEST : isEmpty) return groupOf(schema, place);
  const several = type === "array" && choicesIn(resolved(asSchema(schema.items), place.root));
  return several ? boxesOf(several, schema, place) : singleOf(schema, place);
}

function fieldset({ description }: JsonObject, { label }: Place, views: ComponentChildren) {
  return (
    <fieldset>
      <legend>{label}</legend>
      {typeof description === "string" && <small>{description}</small>}
      {views}
    </fieldset>
  );
}

function groupOf(schema: JsonObject, place: Place): Field {
  const { name, depth, required } = place;
  const needed = Array.isArray(schema.required) && required ? schema.required : [];
  const within = { ...place, depth: depth + 1, inOptional: !required };
  const fields = Object.entries(asSchema(schema.properties)).map(([key, inner], index) => {
    const at = { ...within, name: `${name}.${index}`, label: key, required: needed.includes(key) };
    return [key, fieldOf(asSchema(inner), at)] as const;
  });
  const views = fields.map(([, { view }]) => view);
  return {
    view: depth === 0 ? views : fieldset(schema, place, views),
    read(data) {
      const given = fields.map(([key, { read }]) => [key, read(data)]).filter(([, value]) => value !== undefined);
      return given.length > 0 || required ? Object.fromEntries(given) : undefined;
    },
  };
}

function boxesOf(choices: Choice[], schema: JsonObject, place: Place): Field {
  const { name, required } = place;
  const preset = [schema.default ?? []].flat();
  const boxes = choices.map(({ value, label }, index) => (
    <label class="check" key={index}>
      <input type="checkbox" name={name} value={index} defaultChecked={preset.includes(value)} />
      {label}
    </label>
  ));
  return {
    view: fieldset(schema, place, boxes),
    read(data) {
      const chosen = data.getAll(name).map((index) => choices[Number(index)]?.value as Json);
      return chosen.length > 0 || preset.length > 0 || required ? chosen : undefined;
    },
  };
}

function singleOf(schema: JsonObject, { name, label, required, emptyText }: Place): Field {
  const { type, format, description, default: preset } = schema;
  /** `blank` is what the control stands for when nothing is in it. */
  const field = (control: ComponentChildren, parse: (text: string) => Json | undefined, blank?: Json): Field => ({
    view: (
      // biome-ignore lint/a11y/noLabelWithoutControl: the control is passed in
      <label>
        <span>
          {label}
          {!required && <small> optional</small>}
        </span>
        {control}
        {typeof description === "string" && <small>{description}</small>}
      </label>
    ),
    read: (data) => (data.get(name) ? parse(String(data.get(name))) : blank),
  });

  const choices = choicesIn(schema);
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
  const defaultValue = preset == null ? undefined : (textIn(preset) ?? JSON.stringify(preset));
  const common = { name, required, defaultValue };
  if (type === "number" || type === "integer") {
    const { minimum, maximum: max } = schema as { minimum?: number; maximum?: number };
    // Steps are counted from the minimum.
    const range = type === "integer" ? { min: minimum && Math.ceil(minimum), step: 1 } : { min: minimum, step: "any" };
    return field(<input type="number" {...common} {...range} max={max} />, (text) => {
      if (type === "number" || Number.isSafeInteger(Number(text))) return Number(text);
      throw new Error(`${label} is too large to be sent exactly`);
    });
  }
  if (type === "string" && format === "date-time") {
    const control = <input type="datetime-local" step="any" {...common} defaultValue={localTime(defaultValue)} />;
    return field(control, (text) => new Date(text).toISOString());
  }
  if (type === "string") {
    const input = INPUTS[String(format)];
    if (typeof input === "string") return field(<input type={input as "text"} {...common} />, String);
    const control = <textarea rows={1} onKeyDown={submitOnEnter} {...common} required={required && !emptyText} />;
    return field(control, String, required || defaultValue ? "" : undefined);
  }
  const blank = required && type === "object" ? {} : undefined;
  function parse(text: string): Json {
    try {
      return JSON.parse(text);
    } catch {
      if (type === null) return text;
      throw new Error(`${label} is not valid JSON`);
    }
  }
  const control = <textarea class="json" rows={2} placeholder="JSON" {...common} required={required && !blank} />;
  return field(control, parse, blank);
}

/** The control takes a time with no zone. */
function localTime(text = ""): string | undefined {
  const time = new Date(text);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, -1);
}

export interface FormProps {
  schema: JsonObject;
  /** For a schema that is one value. */
  label?: string;
  /** Lets text that is required be empty, as a tool's argument may be. */
  emptyText?: boolean;
  onSubmit(value: Json): void;
  /** The buttons. */
  children: ComponentChildren;
}

export function SchemaForm({ schema, label = "Answer", emptyText = false, onSubmit, children }: FormProps) {
  const [error, setError] = useState<Error>();
  const whole = { name: "value", label, required: true, inOptional: false, emptyText, depth: 0, root: schema };
  const { view, read } = fieldOf(schema, whole);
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
