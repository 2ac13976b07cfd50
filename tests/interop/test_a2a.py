"""The official A2A clients and servers, of both generations, on either side of Postern."""

import asyncio
import json
import subprocess

import httpx
import jwt
import pytest
from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.client.card_resolver import parse_agent_card
from a2a.utils.signing import InvalidSignaturesError, create_signature_verifier
from client import request, text_of
from conftest import PEERS
from gateway import bearer


def test_every_client_reaches_every_agent_from_the_card_url(gateway, agent_url, client_command):
    agent = gateway.expose(type="a2a", remote={"url": agent_url})

    seen = subprocess.check_output([*client_command, agent.card_url, gateway.admin_key()])

    assert json.loads(seen) == {
        "sent": "echo: hello",
        "polled": "echo: hello",
        "streamed": "1 2 3 4 5 ",
        "asked": "which one?",
        "answered": "echo: blue",
        "canceled": "canceled",
    }


def test_an_answer_is_whole_after_a_crash_in_mid_stream(gateway, agent_url):
    agent, key = gateway.expose(type="a2a", remote={"url": agent_url}), gateway.admin_key()

    async def talk():
        async with httpx.AsyncClient(headers=bearer(key), trust_env=False, timeout=60) as http:
            client = await create_client(agent.card_url, ClientConfig(httpx_client=http))
            events = client.send_message(request("stream 100"))
            task = (await anext(events)).task
            while not (await anext(events)).HasField("artifact_update"):
                pass
            gateway.crash_and_restart()
            await events.aclose()
            while task.status.state in (types.TaskState.TASK_STATE_SUBMITTED, types.TaskState.TASK_STATE_WORKING):
                await asyncio.sleep(0.05)
                task = await client.get_task(types.GetTaskRequest(id=task.id))
            return task

    assert text_of(*asyncio.run(talk()).artifacts) == "".join(f"{n} " for n in range(1, 101))


def test_the_python_sdk_verifies_the_card(gateway):
    card = httpx.get(gateway.expose(type="echo").card_url, trust_env=False, timeout=60).json()
    keys = {key["kid"]: key for key in gateway.request("GET", "/.well-known/jwks.json").json()["keys"]}
    verify = create_signature_verifier(lambda kid, _: jwt.algorithms.OKPAlgorithm.from_jwk(keys[kid]), ["EdDSA"])

    signed = parse_agent_card(card)
    verify(signed)
    signed.name = "Forged"
    with pytest.raises(InvalidSignaturesError):
        verify(signed)


def test_the_javascript_sdk_verifies_the_card(gateway):
    urls = [gateway.expose(type="echo").card_url, f"{gateway.url}/.well-known/jwks.json"]

    assert subprocess.run(["node", PEERS / "verify_card.mjs", *urls], check=False).returncode == 0
