"""The recipes of docs/clouds.md, run as they are written against mocks of the clouds."""

import base64
import json
import re
import shlex
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from clouds import AgentCore, AgentEngine, Foundry
from conftest import AGENTS
from gateway import BINARY, ENVIRONMENT, bearer

MANUAL = (Path(__file__).parents[2] / "docs/clouds.md").read_text()


@contextmanager
def running(agent):
    with subprocess.Popen(AGENTS[agent], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.fixture(scope="module")
def json_rpc_agent():
    with running("agent-1.0") as url:
        yield url


def postern(gateway, *arguments, secret="", **variables):
    variables |= {"POSTERN_URL": gateway.url, "POSTERN_TOKEN": gateway.admin_token}
    command = [BINARY, *arguments, "--json"]
    return subprocess.run(
        command, check=False, input=secret, env=ENVIRONMENT | variables, stdout=subprocess.PIPE, text=True
    )


def follow_recipe(gateway, heading, cloud, secret=None, **variables):
    """Runs the command under the heading, with the mock in the place of each host. Returns the agent's record."""
    recipe = re.search(rf"## {heading}\n.*?```sh\n(.*?) < \S+\n```", MANUAL, re.DOTALL)[1].replace("\\\n", "")
    recipe = re.sub(r"(-url '?)https://[^/]+", rf"\1{cloud.url}", recipe)
    _, noun, verb, name, *options = shlex.split(recipe)
    name += f"-{uuid.uuid4().hex[:8]}"
    added = postern(gateway, noun, verb, name, *options, secret=secret or cloud.secret, **variables)
    return json.loads(added.stdout)


def send(gateway, key, agent, *parts, **ids):
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": parts, **ids}
    call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    return gateway.request("POST", f"/a2a/{agent['name']}", headers=bearer(key), json=call).json()["result"]["task"]


def answer(task):
    assert task["status"]["state"] == "TASK_STATE_COMPLETED", task
    return "".join(part["text"] for artifact in task["artifacts"] for part in artifact["parts"])


def assert_works(gateway, agent):
    assert agent["description"] == "Follows a script", agent["warnings"]
    assert json.loads(postern(gateway, "agent", "test", agent["name"]).stdout)["problems"] == []
    key = gateway.admin_key()
    assert answer(send(gateway, key, agent, {"text": "stream 3"})) == "1 2 3 "
    asked = send(gateway, key, agent, {"text": "ask"})
    assert answer(send(gateway, key, agent, {"text": "blå"}, taskId=asked["id"])) == "echo: blå"


@pytest.mark.parametrize("session_token", [None, "FwoGZXIvYXdzE+/token=="])
def test_agentcore_takes_the_signature(gateway, json_rpc_agent, session_token):
    with AgentCore(json_rpc_agent, session_token) as cloud:
        token = {"POSTERN_REMOTE_SESSION_TOKEN": session_token or ""}
        assert_works(gateway, follow_recipe(gateway, "Amazon Bedrock AgentCore", cloud, **token))


def test_agentcore_says_why_it_refuses_another_key(gateway, json_rpc_agent):
    with AgentCore(json_rpc_agent) as cloud:
        agent = follow_recipe(gateway, "Amazon Bedrock AgentCore", cloud, secret="another-key")
        assert "does not match the signature" in agent["warnings"][0]


def test_agentcore_gets_one_session_for_each_context_and_one_for_cards(gateway, json_rpc_agent):
    with AgentCore(json_rpc_agent) as cloud:
        agent, key = follow_recipe(gateway, "Amazon Bedrock AgentCore", cloud), gateway.admin_key()

        first = send(gateway, key, agent, {"text": "one"})
        send(gateway, key, agent, {"text": "two"}, contextId=first["contextId"])
        assert len(set(cloud.sessions("POST"))) == 1
        send(gateway, key, agent, {"text": "elsewhere"})
        assert len(set(cloud.sessions("POST"))) == 2
        postern(gateway, "agent", "test", agent["name"])
        assert len(set(cloud.sessions("GET"))) == 1


def test_agentcores_409_is_retried_and_its_424_is_in_doubt(gateway, json_rpc_agent):
    def fault(status, code, message):
        return httpx.Response(status, json={"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}})

    with AgentCore(json_rpc_agent) as cloud:
        agent, key = follow_recipe(gateway, "Amazon Bedrock AgentCore", cloud), gateway.admin_key()

        cloud.faults.append(fault(409, -32054, "Session operation in progress, please retry"))
        assert answer(send(gateway, key, agent, {"text": "hello"})) == "echo: hello"

        cloud.requests.clear()
        cloud.faults.append(fault(424, -32055, "Runtime client error"))
        task = send(gateway, key, agent, {"text": "hello"})
        assert (task["status"]["state"], task["metadata"]["possibly_delivered"]) == ("TASK_STATE_FAILED", True)
        assert len(cloud.sessions("POST")) == 1


@pytest.mark.parametrize("server, card_route", [("agent-1.0-http-json", "/card"), ("agent-0.3-http-json", "/v1/card")])
def test_agent_engine(gateway, server, card_route):
    with running(server) as url, AgentEngine(url, card_route) as cloud:
        agent = follow_recipe(gateway, "Vertex AI Agent Engine", cloud)
        assert agent["warnings"] == []
        assert_works(gateway, agent)


def test_foundry(gateway, json_rpc_agent):
    with Foundry(json_rpc_agent) as cloud:
        agent = follow_recipe(gateway, "Microsoft Foundry", cloud)
        assert agent["warnings"] == []
        assert_works(gateway, agent)


def test_files_and_data_cross_http_json_0_3_unchanged(gateway):
    file = {"raw": base64.b64encode(bytes(range(256))).decode(), "filename": "a.bin", "mediaType": "image/png"}
    parts = [{"text": "mirror"}, file, {"url": "https://files.test/a"}, {"data": {"data": "deep"}}, {"data": ["a"]}]

    with running("agent-0.3-http-json") as url:
        agent = gateway.expose(type="a2a", remote={"url": url})
        task = send(gateway, gateway.admin_key(), {"name": agent.name}, *parts)

    assert task["artifacts"][0]["parts"] == parts
    assert task["artifacts"][0]["name"] == "256 bytes"
