"""A server over "stdio", or over "http" or "sse" at the port that follows."""

import sys
from typing import Annotated

from mcp import types
from mcp.server.mcpserver import Elicit, MCPServer, Resolve, Sample
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("python", log_level="ERROR")


class Sum(BaseModel):
    sum: float


class Person(BaseModel):
    name: str


def ask_who() -> Elicit[Person]:
    return Elicit("Who?", Person)


def ask_model() -> Sample:
    return Sample([types.SamplingMessage(role="user", content=types.TextContent(type="text", text="A poem"))], max_tokens=9)


@server.tool()
def add(a: float, b: float) -> Sum:
    return Sum(sum=a + b)


@server.tool()
def greet(person: Annotated[Person, Resolve(ask_who)]) -> str:
    return f"Hello {person.name}"


@server.tool()
def poem(reply: Annotated[types.CreateMessageResult, Resolve(ask_model)]) -> str:
    return reply.content.text


@server.tool()
def fail() -> str:
    raise ToolError("Out of order")


@server.resource("notes://{id}")
def note(id: str) -> str:
    return f"Note {id}"


@server.prompt()
def review(language: str) -> str:
    return f"Review my {language}"


@server.completion()
async def complete(ref, argument, context):
    return types.Completion(values=["java"])


if sys.argv[1] == "stdio":
    server.run()
else:
    server.run({"http": "streamable-http", "sse": "sse"}[sys.argv[1]], port=int(sys.argv[2]))
