// Uses the server at the URL or command in its arguments, and prints what it got.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: os.Args[1]}
	if !strings.HasPrefix(os.Args[1], "http") {
		transport = &mcp.CommandTransport{Command: exec.Command(os.Args[1], os.Args[2:]...)}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "go", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "world"}}, nil
		},
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "test", Content: &mcp.TextContent{Text: "Roses"}}, nil
		},
	})
	session := must(client.Connect(ctx, transport, nil))
	defer session.Close()

	call := func(name string, arguments map[string]any) *mcp.CallToolResult {
		return must(session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments}))
	}
	text := func(content mcp.Content) string { return content.(*mcp.TextContent).Text }
	none := map[string]any{}
	var tools []string
	for tool, err := range session.Tools(ctx, nil) {
		tools = append(tools, must(tool, err).Name)
	}
	prompt := &mcp.GetPromptParams{Name: "review", Arguments: map[string]string{"language": "go"}}
	typed := &mcp.CompleteParams{
		Ref:      &mcp.CompleteReference{Type: "ref/prompt", Name: "review"},
		Argument: mcp.CompleteParamsArgument{Name: "language", Value: "j"},
	}
	os.Stdout.Write(must(json.Marshal(map[string]any{
		"revision":   session.InitializeResult().ProtocolVersion,
		"tools":      tools,
		"sum":        call("add", map[string]any{"a": 2, "b": 3}).StructuredContent.(map[string]any)["sum"],
		"echo":       text(call("echo", map[string]any{"message": "héllo"}).Content[0]),
		"greeting":   text(call("greet", none).Content[0]),
		"poem":       text(call("poem", none).Content[0]),
		"failed":     call("fail", none).IsError,
		"media":      len(call("media", none).Content),
		"template":   must(session.ListResourceTemplates(ctx, nil)).ResourceTemplates[0].URITemplate,
		"note":       must(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "notes://7"})).Contents[0].Text,
		"prompt":     text(must(session.GetPrompt(ctx, prompt)).Messages[0].Content),
		"completion": must(session.Complete(ctx, typed)).Completion.Values,
	})))
}
