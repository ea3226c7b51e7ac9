import { agent, app, type Context } from "hawser";
import { agentCommunication } from "hawser/agent-communication";
import { expect, test } from "vitest";
import { send } from "../../../test/support/http.ts";
import { served } from "../../../test/support/runtimes.ts";

const message = (content: string, role = "user") => ({ role, parts: [{ content_type: "text/plain", content }] });

async function clerk(run: (ctx: Context) => unknown) {
  const { url } = await served(app({ agents: [agent({ name: "The_Clerk", run })], protocols: [agentCommunication()] }));
  return async (path: string, body?: object) => (await send(`${url}/acp${path}`, { body })).messages;
}

test("a run awaits an answer, and streams the rest when it is resumed", async () => {
  const call = await clerk(async (ctx) => ctx.write(`Booked ${await ctx.ask("Which city?")}`));
  expect(await call("/agents")).toMatchObject([{ agents: [{ name: "the-clerk", description: expect.any(String) }] }]);
  const [run] = await call("/runs", { agent_name: "the-clerk", input: [message("Book")] });
  expect([run.status, run.await_request.message.parts[0].content]).toEqual(["awaiting", "Which city?"]);
  const await_resume = { type: "message", message: message("Oslo") };
  const events = await call(`/runs/${run.run_id}`, { await_resume, mode: "stream" });
  expect(events.map(({ type, part }) => part?.content ?? type)).toEqual([
    "run.in-progress",
    "message.created",
    "Booked Oslo",
    "message.completed",
    "run.completed",
  ]);
});

test("earlier messages in a run's input keep their speakers", async () => {
  const call = await clerk((ctx) => ctx.text.replaceAll("\n", " "));
  const saidTo = async (...input: object[]) =>
    (await call("/runs", { agent_name: "the-clerk", input }))[0].output[0].parts[0].content;
  expect(await saidTo(message("Hi"), message("Hello", "agent/clerk"), message("Book"), message("Now"))).toBe(
    "[Earlier, the user said] Hi [Earlier, the agent said] Hello [Now the user says] Book Now",
  );
  expect(await saidTo(message("Another agent's draft", "agent/writer"))).toBe("Another agent's draft");
});
