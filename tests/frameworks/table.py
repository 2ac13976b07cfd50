"""The frameworks. framework.py says what each field means.

To add one, write its programs and pin its packages in a folder of recipes/, then add a row here and a section to
docs/frameworks.md.
"""

import os

from framework import Client, Framework, Server
from gateway import Json


def interrupt_response(task: Json, reply: str) -> Json:
    [data] = [part["data"] for part in task["status"]["message"]["parts"] if "data" in part]
    return {"interruptResponse": {"interruptId": data["interrupts"][0]["interruptId"], "response": reply}}


FRAMEWORKS = [
    Framework(
        name="adk",
        title="Google ADK",
        package="google-adk",
        server=Server(generations=("1.0",)),
        client=Client(generation="1.0", replies=("send", "stream"), answers={"stream": "whole"}),
        variables={"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_TELEMETRY": "False"},
    ),
    Framework(
        name="ag2",
        title="AG2",
        package="ag2",
        server=Server(generations=("1.0",), cannot=("turns", "question")),
        client=Client(generation="1.0", replies=("send", "stream")),
    ),
    Framework(
        name="agno",
        title="Agno",
        package="agno",
        server=Server(
            path="/a2a/agents/weather",
            generations=("0.3",),
            cannot=("question", "file"),
            settings={"error": {"send": "blocking"}},  # its stream reports a failure as completed
            suffixes={
                "send": "/v1/message:send",
                "stream": "/v1/message:stream",
                "get": "/v1/tasks:get",
                "cancel": "/v1/tasks:cancel",
            },
        ),
        client=Client(generation="0.3", modes=("stream",), own_modes=("send",)),  # a send reads only the history
        variables={"AGNO_TELEMETRY": "false"},
    ),
    Framework(
        name="crewai",
        title="CrewAI",
        package="crewai",
        server=Server(generations=("0.3",), cannot=("turns", "question", "cancel", "file")),
        client=Client(generation="0.3", doubles_own=True, replies=("stream",)),
        variables={
            "CREWAI_DISABLE_TELEMETRY": "true",
            "CREWAI_DISABLE_TRACKING": "true",
            "CREWAI_DISABLE_VERSION_CHECK": "true",
            "CREWAI_TRACING_ENABLED": "false",
        },
    ),
    Framework(
        name="langgraph",
        title="LangGraph",
        package="langgraph-api",
        server=Server(
            path="/a2a/fe096781-5601-53d2-b2f6-0d3403f7e9ca",  # the assistant id of any graph named "agent"
            generations=("1.0", "0.3"),
            cannot=("file/1.0",),
            settings={"error": {"send": "blocking"}},  # its stream gives no reason
            long_megabytes=1,  # though each of its statuses repeats the whole text so far
        ),
        variables={
            "LANGGRAPH_CLI_NO_ANALYTICS": "1",
            "LANGGRAPH_NO_VERSION_CHECK": "true",
            "LANGSMITH_TRACING": "false",
        },
    ),
    Framework(
        name="mastra",
        title="Mastra",
        package="@mastra/core",
        server=Server(
            path="/api/a2a/weather",
            generations=("1.0", "0.3"),
            settings={"metadata": {"send": "blocking"}},  # its stream leaves some out
        ),
        client=Client(generation="0.3", replies=("send", "stream")),
        variables={"MASTRA_OFFLINE": "true", "MASTRA_TELEMETRY_DISABLED": "1"},
    ),
    Framework(
        name="microsoft",
        title="Microsoft Agent Framework",
        package="agent-framework-core",
        server=Server(generations=("1.0",), cannot=("turns", "question", "file")),
        client=Client(generation="1.0", replies=("send", "stream")),
    ),
    Framework(
        name="pydantic-ai",
        title="Pydantic AI",
        package="fasta2a",
        server=Server(generations=("1.0",), cannot=("question", "cancel", "error")),
    ),
    Framework(
        name="strands",
        title="Strands",
        package="strands-agents",
        server=Server(generations=("0.3",), reply_data=interrupt_response),
        client=Client(generation="0.3", modes=("stream",)),
    ),
]

CHOSEN = [{row.name: row for row in FRAMEWORKS}[name] for name in os.environ["TEST_FRAMEWORKS"].split()]
