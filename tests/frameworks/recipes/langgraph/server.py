"""A LangGraph agent on the development server, which has A2A built in. Arguments: PORT."""

import json
import os
import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.types import interrupt


def lookup(city: str) -> str:
    """Look up the weather in a city."""
    return f"{city}: sunny"


def ask_human(question: str) -> str:
    """Ask the user."""
    return str(interrupt(question))


graph = create_agent(ChatOpenAI(model="scripted", use_responses_api=False), [lookup, ask_human])

if __name__ == "__main__":
    Path("langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": {"agent": f"{__file__}:graph"}}))
    cli = str(Path(sys.executable).with_name("langgraph"))
    os.execv(cli, [cli, "dev", "--no-browser", "--no-reload", "--port", sys.argv[1]])
