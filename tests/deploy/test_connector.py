"""`postern connect` behind the proxy that deploy/compose configures, in front of the official SDK's server."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from gateway import bearer, connector, eventually
from test_compose import answer, send

CHUNKS = 400


@pytest.fixture
def agent_url() -> Iterator[str]:
    command = [sys.executable, Path(__file__).parents[1] / "interop/peers/agent.py", "JSONRPC"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()
        process.kill()


def test_a_connectors_task_goes_on_while_the_replicas_are_replaced_in_turn(deployment, agent_url):
    acme = deployment.acme
    agent, key, server = acme.expose(type="connected"), acme.admin_key(), str(acme.http.base_url)

    def call(body):
        return acme.request("POST", f"/a2a/{agent.name}", headers=bearer(key), json=body).json()["result"]

    with connector(server, acme.agent_key(agent), agent_url, SSL_CERT_FILE=str(deployment.authority), NO_PROXY="*"):
        # The proxy gives these to both replicas, and only one has the connection.
        assert {answer(acme, agent, key) for _ in range(4)} == {"echo: hello"}
        long = send("SendStreamingMessage", f"stream {CHUNKS}")
        with acme.http.stream("POST", f"/a2a/{agent.name}", headers=bearer(key), json=long) as stream:
            events = (json.loads(line[5:])["result"] for line in stream.iter_lines() if line.startswith("data:"))
            task = next(event["artifactUpdate"]["taskId"] for event in events if "artifactUpdate" in event)

        for replica in deployment.replicas:
            replica.stop()
            replica.start()

        get = {"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": task}}
        eventually(lambda: call(get)["status"]["state"] not in ("TASK_STATE_SUBMITTED", "TASK_STATE_WORKING"))
        said = "".join(part["text"] for part in call(get)["artifacts"][0]["parts"])
        assert said == "".join(f"{number} " for number in range(1, CHUNKS + 1))
        assert answer(acme, agent, key) == "echo: hello"
