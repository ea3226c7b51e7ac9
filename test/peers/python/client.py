"""Uses the server at the URL or command in its arguments, and prints what it got."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters, types


async def person(context, params):
    return types.ElicitResult(action="accept", content={"name": "world"})


async def model(context, params):
    return types.CreateMessageResult(role="assistant", model="test", content=types.TextContent(type="text", text="Roses"))


async def main(target, *args):
    server = target if target.startswith("http") else StdioServerParameters(command=target, args=list(args))
    mode = "auto" if os.environ["REVISION"] >= "2026" else "legacy"
    async with Client(server, mode=mode, elicitation_callback=person, sampling_callback=model) as client:

        async def said(name, **arguments):
            return (await client.call_tool(name, arguments)).content[0].text

        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        review = types.PromptReference(type="ref/prompt", name="review")
        report = {
            "revision": client.protocol_version,
            "tools": [tool.name for tool in tools],
            "sum": (await client.call_tool("add", {"a": 2, "b": 3})).structured_content["sum"],
            "echo": await said("echo", message="héllo"),
            "greeting": await said("greet"),
            "poem": await said("poem"),
            "failed": (await client.call_tool("fail")).is_error,
            "media": len((await client.call_tool("media")).content),
            "template": (await client.list_resource_templates()).resource_templates[0].uri_template,
            "note": (await client.read_resource("notes://7")).contents[0].text,
            "prompt": (await client.get_prompt("review", {"language": "go"})).messages[0].content.text,
            "completion": (await client.complete(review, {"name": "language", "value": "j"})).completion.values,
        }
    print(json.dumps(report))


asyncio.run(main(*sys.argv[1:]))
