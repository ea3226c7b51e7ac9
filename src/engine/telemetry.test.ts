import { AsyncLocalStorage } from "node:async_hooks";
import { type Context, type ContextManager, context, metrics, ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";
import { a2a, agent, app, mcp, tool } from "hawser";
import { scriptedModel } from "hawser/testing";
import { expect, test } from "vitest";
import { rpc, saying } from "../../test/support/http.ts";
import { until } from "../../test/support/processes.ts";
import { code, served, started } from "../../test/support/runtimes.ts";

class Reader extends MetricReader {
  protected async onForceFlush() {}
  protected async onShutdown() {}
}

const [exporter, reader] = [new InMemorySpanExporter(), new Reader()];
trace.setGlobalTracerProvider(new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] }));
metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
const active = new AsyncLocalStorage<Context>();
context.setGlobalContextManager({
  active: () => active.getStore() ?? ROOT_CONTEXT,
  with: (inner, work, self, ...args) => active.run(inner, () => work.apply(self, args)),
} as ContextManager);

test("one trace runs from the caller over A2A and MCP, and holds nothing that was said", async () => {
  const server = await served(
    app({ name: "s", tools: [tool({ name: "look", effect: "read", run: () => "private" })] }),
  );
  const model = scriptedModel([{ calls: [{ name: "s_look" }], usage: { input: 7, output: 3 } }, "private"]);
  const back = await served(agent({ name: "back", model, tools: [mcp({ name: "s", url: `${server.url}/mcp` })] }));
  const agents = [a2a(back.url, { name: "far" })];
  const front = await served(
    agent({ name: "front", agents, run: async (ctx) => (await ctx.delegate("far", ctx.text)).text }),
  );
  const [traceId, spanId] = ["a1".repeat(16), "b2".repeat(8)];
  await rpc(`${front.url}/a2a`, "SendMessage", saying("private"), { traceparent: `00-${traceId}-${spanId}-01` });

  await until(() => exporter.getFinishedSpans().some(({ name }) => name === "invoke_agent front"));
  const spans = exporter.getFinishedSpans();
  const beneath = (parent: string): string[] =>
    spans
      .filter((span) => span.parentSpanContext?.spanId === parent && span.spanContext().traceId === traceId)
      .flatMap((span) => [span.name, ...beneath(span.spanContext().spanId).map((name) => ` ${name}`)]);
  const chat = `   chat ${model.modelId}`;
  expect(beneath(spanId)).toEqual([
    "invoke_agent front",
    " invoke_agent far",
    "  invoke_agent back",
    chat,
    "   execute_tool s_look",
    "    execute_tool look",
    chat,
  ]);
  expect(spans[0]?.attributes).toMatchObject({ "gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 7 });
  expect(JSON.stringify(spans.map(({ attributes }) => attributes))).not.toContain("private");
  const measured = (await reader.collect()).resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
  const points = new Map(measured.map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints[0]?.value]));
  const buckets = (...some: number[]) => ({ buckets: { boundaries: expect.arrayContaining(some) } });
  expect(Object.fromEntries(points)).toMatchObject({
    "gen_ai.client.inference.duration": { count: 2, ...buckets(0.01, 0.16, 81.92) },
    "gen_ai.client.inference.operation.input_tokens": { count: 2, max: 7, ...buckets(1, 67_108_864) },
    "gen_ai.client.inference.operation.output_tokens": { count: 2, max: 3 },
    "gen_ai.client.invoke_agent.duration": { count: 1 },
    "gen_ai.execute_tool.duration": { count: 1 },
    "gen_ai.invoke_agent.duration": { count: 1, ...buckets(0.1, 409.6, 86_400) },
  });
  expect(points.size).toBe(6);
});

test("a task that code starts within a span of its own is beneath that span", async () => {
  const runtime = await started(code(() => "Done"));
  const span = trace.getTracer("test").startSpan("request");
  await context.with(trace.setSpan(ROOT_CONTEXT, span), () => runtime.run("Go"));
  const task = await until(() => exporter.getFinishedSpans().find(({ name }) => name === "invoke_agent a"));
  expect(task.parentSpanContext?.spanId).toBe(span.spanContext().spanId);
});
