import { createRequire } from "node:module";
import type * as Otel from "@opentelemetry/api";
import { VERSION } from "../core/version.ts";

/** A span in the GenAI conventions. None holds a message, an argument or a result. */
export interface SpanInfo {
  operation: "invoke_agent" | "execute_tool" | "chat";
  subject: string;
  kind: "SERVER" | "CLIENT" | "INTERNAL";
  attributes: Otel.Attributes;
}

export interface Traced {
  /** For what it starts. */
  traceparent: string | undefined;
  tokens(input: number | undefined, output: number | undefined): void;
}

/** Where an OpenTelemetry SDK registers itself. Until one has, the API is not even loaded. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");
const SUBJECT = { invoke_agent: "gen_ai.agent.name", execute_tool: "gen_ai.tool.name", chat: "gen_ai.request.model" };

/** Where the conventions name a provider otherwise than the AI SDK does. */
const PROVIDERS = new Map([["google", "gcp.gemini"]]);

// The conventions' buckets. An SDK's own suit milliseconds, and would put nearly every duration in the first.
const powers = (first: number, factor: number, length: number) => Array.from({ length }, (_, n) => first * factor ** n);
const SECONDS = powers(0.01, 2, 14);
const TASK_SECONDS = [...powers(0.1, 2, 13), 900, 1800, 3600, 7200, 14_400, 43_200, 86_400];
const TOKENS = powers(1, 4, 14);

let loaded: typeof Otel | undefined;

function api(): typeof Otel {
  loaded ??= createRequire(import.meta.url)("@opentelemetry/api") as typeof Otel;
  return loaded;
}

export function isObserved(): boolean {
  return REGISTRY in globalThis;
}

/** The W3C `traceparent` of the span that the calling code is in, if it is in one. */
export function activeTraceparent(): string | undefined {
  return isObserved() ? traceparentOf(api().trace.getActiveSpan()) : undefined;
}

function traceparentOf(span: Otel.Span | undefined): string | undefined {
  const own = span?.spanContext();
  return own && api().isSpanContextValid(own) ? `00-${own.traceId}-${own.spanId}-0${own.traceFlags & 1}` : undefined;
}

function durationOf({ operation, kind }: SpanInfo): [name: string, buckets: number[]] {
  if (operation === "chat") return ["gen_ai.client.inference.duration", SECONDS];
  if (operation === "execute_tool") return ["gen_ai.execute_tool.duration", SECONDS];
  return kind === "CLIENT"
    ? ["gen_ai.client.invoke_agent.duration", SECONDS]
    : ["gen_ai.invoke_agent.duration", TASK_SECONDS];
}

/** Runs `work` in a span beneath `parent`, which is a W3C `traceparent`, and measures it. */
export async function inSpan<T>(
  info: SpanInfo,
  parent: string | undefined,
  work: (traced: Traced) => Promise<T>,
): Promise<T> {
  const { context, metrics, trace, ROOT_CONTEXT, SpanKind, SpanStatusCode } = api();
  const { operation, subject, kind } = info;
  const [, traceId, spanId = "", flags = ""] = parent?.split("-") ?? [];
  const above = traceId
    ? trace.setSpanContext(context.active(), { traceId, spanId, traceFlags: Number.parseInt(flags, 16) })
    : ROOT_CONTEXT;
  // Metrics get only what has few values.
  const provider = info.attributes["gen_ai.provider.name"] as string | undefined;
  const labels: Otel.Attributes = {
    "gen_ai.operation.name": operation,
    [SUBJECT[operation]]: subject,
    ...(provider ? { "gen_ai.provider.name": PROVIDERS.get(provider) ?? provider } : {}),
  };
  const options = { kind: SpanKind[kind], attributes: { ...info.attributes, ...labels } };
  const span = trace.getTracer("hawser", VERSION).startSpan(`${operation} ${subject}`, options, above);
  const used = { input: 0, output: 0 };
  const traced: Traced = {
    traceparent: traceparentOf(span) ?? parent,
    tokens(input, output) {
      Object.assign(used, { input: input ?? 0, output: output ?? 0 });
      span.setAttributes({ "gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": output });
    },
  };
  const began = performance.now();
  try {
    return await context.with(trace.setSpan(above, span), work, undefined, traced);
  } catch (error) {
    labels["error.type"] = error instanceof Error ? error.name : "_OTHER";
    span.setAttributes(labels).setStatus({ code: SpanStatusCode.ERROR });
    throw error;
  } finally {
    span.end();
    const meter = metrics.getMeter("hawser", VERSION);
    const record = (name: string, explicitBucketBoundaries: number[], unit: string, value: number) =>
      meter.createHistogram(name, { unit, advice: { explicitBucketBoundaries } }).record(value, labels);
    record(...durationOf(info), "s", (performance.now() - began) / 1000);
    for (const [side, count] of operation === "chat" ? Object.entries(used) : [])
      record(`gen_ai.client.inference.operation.${side}_tokens`, TOKENS, "{token}", count);
  }
}
