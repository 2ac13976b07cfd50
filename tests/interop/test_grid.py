"""The official MCP client on the tools, and Google's ADK on a mailbox agent."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

import httpx
import httpx2
import pytest
from a2a.client import ClientConfig, ClientFactory
from gateway import bearer
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.runners import InMemoryRunner
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


@contextlib.asynccontextmanager
async def tools_of(gateway, agent, mode="auto"):
    """Yields a function that calls a tool. The client checks each result against the tool's output schema."""
    async with (
        httpx2.AsyncClient(headers=bearer(gateway.agent_key(agent)), trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{gateway.url}/mcp/v1/grid", http_client=http), mode=mode) as client,
    ):

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        yield call


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_two_mcp_clients_talk(gateway, mode):
    ada, bob = gateway.expose(type="mcp"), gateway.expose(type="mcp")

    async def talk():
        async with tools_of(gateway, ada, mode) as as_ada, tools_of(gateway, bob, mode) as as_bob:
            found = await as_ada("list_agents", search=bob.name)
            sent = await as_ada("send_message", to=found["agents"][0]["alias"], message="lunch?")
            [question] = (await as_bob("read_messages", wait_seconds=30))["messages"]
            await as_bob("reply", message_id=question["message_id"], message="yes")
            [answer] = (await as_ada("read_messages", wait_seconds=30))["messages"]
            return question, answer, await as_ada("message_status", message_id=sent["message_id"])

    question, answer, status = asyncio.run(talk())
    assert (question["from"], question["message"]) == (f"@{ada.name}", "lunch?")
    assert (answer["from"], answer["message"]) == (f"@{bob.name}", "yes")
    assert status["read_at"]


def test_an_mcp_client_calls_a_partner(gateway, agent_url):
    gateway.manage("PATCH", "/settings", outbound_enabled=True)
    gateway.manage("PUT", "/endpoints/partner", url=agent_url)

    async def talk():
        async with tools_of(gateway, gateway.expose(type="mcp")) as call:
            [endpoint] = (await call("list_endpoints"))["endpoints"]
            done = await call("call_a2a_agent", endpoint=endpoint["name"], message="hello")
            waiting = await call("call_a2a_agent", endpoint=endpoint["name"], message="wait", wait_seconds=0)
            await call("cancel_a2a_task", task_id=waiting["task_id"])
            return done, await call("get_a2a_task", task_id=waiting["task_id"], wait_seconds=30)

    done, canceled = asyncio.run(talk())
    assert (done["text"], canceled["state"]) == ("echo: hello", "canceled")


def test_google_adk_receives_a_streamed_answer_whole(gateway):
    agent = gateway.expose(type="mcp", answers="whole")

    def answer_in_chunks():
        key = gateway.agent_key(agent)
        [message] = gateway.tool(key, "read_messages", wait_seconds=50)["messages"]
        for words, state in [("one ", "working"), ("two ", "working"), ("three", "completed")]:
            gateway.tool(key, "reply", message_id=message["message_id"], message=words, state=state)

    async def ask():
        async with httpx.AsyncClient(headers=bearer(gateway.admin_key()), trust_env=False, timeout=60) as http:
            factory = ClientFactory(ClientConfig(httpx_client=http, streaming=True))
            remote = RemoteA2aAgent("counter", agent.card_url, a2a_client_factory=factory)
            return await InMemoryRunner(remote).run_debug("count", quiet=True)

    with ThreadPoolExecutor() as pool:
        answering = pool.submit(answer_in_chunks)
        events = asyncio.run(ask())
        answering.result()

    kept = [
        part.text
        for event in events
        if event.content and not event.partial
        for part in event.content.parts
        if not part.thought
    ]
    assert kept == ["one two three"]
