import { APIS, providerServer } from "./providers/server.ts";

interface ChatRequest {
  messages: { role: string; content?: string; tool_call_id?: string; tool_calls?: { id: string }[] }[];
  tools?: { function: { name: string } }[];
}

type ChatReply = string | { id: string; name: string; args: object };

/** A chat-completions server for the `local` provider. Like real ones, it refuses a tool call that lacks one result. */
export function chatServer(
  reply: (request: ChatRequest) => ChatReply,
): Promise<{ requests: ChatRequest[]; env: Record<string, string> }> {
  return providerServer(APIS.local, (request) => {
    const said = reply(request);
    return typeof said === "string" ? said : { calls: [said] };
  });
}
