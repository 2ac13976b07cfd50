"""A Pydantic AI agent, served by FastA2A. Arguments: PORT."""

import sys

import uvicorn
from fasta2a.pydantic_ai import agent_to_a2a
from pydantic_ai import Agent


def lookup(city: str) -> str:
    """Look up the weather in a city."""
    return f"{city}: sunny"


port = int(sys.argv[1])
agent = Agent("openai-chat:scripted", name="weather", instructions="Tell the weather.", tools=[lookup])
uvicorn.run(agent_to_a2a(agent, url=f"http://127.0.0.1:{port}"), port=port)
