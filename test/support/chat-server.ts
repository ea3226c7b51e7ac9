import { json } from "node:stream/consumers";
import { listening } from "./http.ts";

export interface ChatRequest {
  messages: { role: string; content?: string; tool_call_id?: string; tool_calls?: { id: string }[] }[];
  tools?: { function: { name: string } }[];
}

type ChatReply = string | { id: string; name: string; args: object };

/** A chat-completions server for the `local` provider. Like real ones, it refuses a tool call that lacks one result. */
export async function chatServer(reply: (request: ChatRequest) => ChatReply) {
  const requests: ChatRequest[] = [];
  const url = await listening(async (incoming, response) => {
    const request = (await json(incoming)) as ChatRequest;
    requests.push(request);
    const calls = request.messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
    const results = request.messages.flatMap(({ tool_call_id }) => tool_call_id ?? []);
    if (`${calls}` !== `${results}`) {
      response.writeHead(400).end(JSON.stringify({ error: { message: "Each call needs one result" } }));
      return;
    }
    const said = reply(request);
    const choice =
      typeof said === "string"
        ? { delta: { content: said }, finish_reason: "stop" }
        : {
            delta: {
              tool_calls: [
                { index: 0, id: said.id, function: { name: said.name, arguments: JSON.stringify(said.args) } },
              ],
            },
            finish_reason: "tool_calls",
          };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`);
  });
  return { requests, env: { HAWSER_MODEL_URL: `${url}/v1` } };
}
