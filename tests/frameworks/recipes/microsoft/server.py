"""A Microsoft Agent Framework agent: its A2AExecutor, in the official SDK's server. Arguments: PORT."""

import sys

import uvicorn
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from agent_framework import Agent
from agent_framework.a2a import A2AExecutor
from agent_framework.openai import OpenAIChatCompletionClient
from starlette.applications import Starlette


def lookup(city: str) -> str:
    """Look up the weather in a city."""
    return f"{city}: sunny"


port = int(sys.argv[1])
agent = Agent(OpenAIChatCompletionClient(model="scripted"), "Tell the weather.", name="weather", tools=[lookup])
card = AgentCard(
    name="weather",
    description="Tells the weather.",
    version="1",
    default_input_modes=["text"],
    default_output_modes=["text"],
    capabilities=AgentCapabilities(streaming=True),
    supported_interfaces=[AgentInterface(url=f"http://127.0.0.1:{port}/", protocol_binding="JSONRPC")],
)
handler = DefaultRequestHandler(A2AExecutor(agent, stream=True), InMemoryTaskStore(), card)
uvicorn.run(Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")]), port=port)
