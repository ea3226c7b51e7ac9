import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpSchema.*;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Uses the server at the URL or command in its arguments, and prints what it got. */
public class Client {
  public static void main(String[] args) throws Exception {
    var json = McpJsonDefaults.getMapper();
    McpClientTransport transport = args[0].startsWith("http")
        ? HttpClientStreamableHttpTransport.builder(args[0]).build()
        : new StdioClientTransport(
            ServerParameters.builder(args[0]).args(Arrays.copyOfRange(args, 1, args.length)).build(), json);
    var client = McpClient.sync(transport)
        .capabilities(ClientCapabilities.builder().elicitation().sampling().build())
        .elicitation(request -> new ElicitResult(ElicitResult.Action.ACCEPT, Map.of("name", "world")))
        .sampling(request -> new CreateMessageResult(
            Role.ASSISTANT, new TextContent("Roses"), "test", CreateMessageResult.StopReason.END_TURN))
        .build();

    var report = new HashMap<String, Object>();
    report.put("revision", client.initialize().protocolVersion());
    report.put("tools", client.listTools().tools().stream().map(Tool::name).toList());
    report.put("sum", ((Map<?, ?>) call(client, "add", Map.of("a", 2, "b", 3)).structuredContent()).get("sum"));
    report.put("echo", text(call(client, "echo", Map.of("message", "h\u00e9llo")).content().get(0)));
    report.put("greeting", text(call(client, "greet", Map.of()).content().get(0)));
    report.put("poem", text(call(client, "poem", Map.of()).content().get(0)));
    report.put("failed", call(client, "fail", Map.of()).isError());
    report.put("media", call(client, "media", Map.of()).content().size());
    report.put("template", client.listResourceTemplates().resourceTemplates().get(0).uriTemplate());
    var note = client.readResource(new ReadResourceRequest("notes://7")).contents().get(0);
    report.put("note", ((TextResourceContents) note).text());
    var prompt = client.getPrompt(new GetPromptRequest("review", Map.of("language", "go")));
    report.put("prompt", text(prompt.messages().get(0).content()));
    var typed = new CompleteRequest(new PromptReference("review"), new CompleteRequest.CompleteArgument("language", "j"));
    report.put("completion", client.completeCompletion(typed).completion().values());
    client.closeGracefully();
    System.out.write(json.writeValueAsBytes(report));
    System.out.flush();
    System.exit(0);
  }

  static CallToolResult call(McpSyncClient client, String name, Map<String, Object> arguments) {
    return client.callTool(new CallToolRequest(name, arguments));
  }

  static String text(Content content) {
    return ((TextContent) content).text();
  }
}
