"""What a proxy's defaults would break, through the proxy that deploy/compose configures."""

import json
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from a2a import types
from a2a.types.a2a_pb2_grpc import A2AServiceStub
from gateway import bearer

CALLERS = 8


def send(method, text="hello"):
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": text}]}
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}


def answer(tenant, agent, key, text="hello"):
    reply = tenant.request("POST", f"/a2a/{agent.name}", headers=bearer(key), json=send("SendMessage", text))
    assert reply.is_success, reply.text
    return "".join(part["text"] for part in reply.json()["result"]["task"]["artifacts"][0]["parts"])


def next_message(tenant, key):
    [message] = tenant.tool(key, "read_messages", wait_seconds=50)["messages"]
    return message


def test_each_chunk_of_a_stream_arrives_before_the_next_is_written(deployment):
    acme = deployment.acme
    agent = acme.expose(type="mcp")
    key, call = acme.agent_key(agent), send("SendStreamingMessage")

    with acme.http.stream("POST", f"/a2a/{agent.name}", headers=bearer(acme.admin_key()), json=call) as stream:
        events = (json.loads(line[5:])["result"] for line in stream.iter_lines() if line.startswith("data:"))
        message_id = next_message(acme, key)["message_id"]
        for words in ["one ", "two ", "three"]:
            acme.tool(key, "reply", message_id=message_id, message=words, state="working")
            chunk = next(event["artifactUpdate"] for event in events if "artifactUpdate" in event)
            assert chunk["artifact"]["parts"] == [{"text": words}]
        acme.tool(key, "reply", message_id=message_id)

        assert list(events)[-1]["statusUpdate"]["status"]["state"] == "TASK_STATE_COMPLETED"


def test_grpc_passes_with_its_host(deployment):
    globex = deployment.globex
    globex.manage("PATCH", "/settings", grpc_enabled=True)
    agent, key = globex.expose(type="echo"), globex.manage("POST", "/keys", user="admin@globex.test")["key"]
    message = types.Message(message_id="m", role=types.Role.ROLE_USER, parts=[types.Part(text="hi")])
    request = types.SendMessageRequest(tenant=agent.name, message=message)
    options = [("grpc.default_authority", globex.host), ("grpc.enable_http_proxy", 0)]

    with grpc.secure_channel(globex.proxy, grpc.ssl_channel_credentials(globex.authority.read_bytes()), options) as way:
        stub = A2AServiceStub(way)
        assert "echo: hi" in str(
            list(stub.SendStreamingMessage(request, metadata=[("authorization", f"Bearer {key}")]))
        )
        with pytest.raises(grpc.RpcError) as refusal:
            stub.SendMessage(request)

    # The default tenant, which has gRPC off, would say UNIMPLEMENTED.
    assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


@pytest.mark.slow
def test_a_blocking_send_is_answered_after_90_silent_seconds(deployment):
    acme = deployment.acme
    agent = acme.expose(type="mcp")
    key = acme.agent_key(agent)

    with ThreadPoolExecutor() as pool:
        answered = pool.submit(answer, acme, agent, acme.admin_key())
        message_id = next_message(acme, key)["message_id"]
        time.sleep(90)
        assert not answered.done()
        acme.tool(key, "reply", message_id=message_id, message="at last")

        assert answered.result() == "at last"


def test_a_signed_call_and_the_fetch_of_its_keys_cross_the_proxy(deployment):
    acme, globex = deployment.acme, deployment.globex
    buyer = acme.expose(type="mcp")
    scout = globex.expose(type="mcp", allow_list=[f"aauth:{buyer.name}@acme.test"])
    globex.manage("PATCH", "/settings", signed_identity_enabled=True)
    acme.manage("PATCH", "/settings", signed_identity_enabled=True, outbound_enabled=True)
    # Each replica has learnt of a switch within 5 s.
    time.sleep(5)
    acme.manage("PUT", "/endpoints/globex", url=scout.card_url, auth={"type": "aauth"})
    as_buyer, as_scout = acme.agent_key(buyer), globex.agent_key(scout)

    call = acme.tool(as_buyer, "call_a2a_agent", endpoint="globex", message="who am I?", wait_seconds=0)
    message = next_message(globex, as_scout)
    globex.tool(as_scout, "reply", message_id=message["message_id"], message=message["from"])

    done = acme.tool(as_buyer, "get_a2a_task", task_id=call["task_id"], wait_seconds=50)
    assert (done["state"], done["text"]) == ("completed", f"aauth:{buyer.name}@acme.test")


def test_the_only_limit_on_a_body_is_posterns(deployment):
    acme = deployment.acme
    agent, key, megabyte = acme.expose(type="echo"), acme.admin_key(), "x" * 2**20

    assert answer(acme, agent, key, 2 * megabyte) == f"echo: {2 * megabyte}"
    refused = acme.request("POST", f"/a2a/{agent.name}", headers=bearer(key), json=send("SendMessage", 17 * megabyte))
    assert (refused.status_code, "request-id" in refused.headers) == (413, True)


@pytest.mark.parametrize("pause", [0, 1.5])
def test_every_call_is_answered_while_the_replicas_are_replaced_in_turn(deployment, pause):
    acme = deployment.acme
    agent, key, over = acme.expose(type="echo"), acme.admin_key(), threading.Event()

    def call_until_over():
        statuses = Counter()
        while not over.wait(0.05):
            reply = acme.request("POST", f"/a2a/{agent.name}", headers=bearer(key), json=send("SendMessage"))
            statuses[reply.status_code] += 1
        return statuses

    with ThreadPoolExecutor(CALLERS) as pool:
        callers = [pool.submit(call_until_over) for _ in range(CALLERS)]
        try:
            for replica in 2 * deployment.replicas:
                replica.stop()
                replica.start()
                time.sleep(pause)
        finally:
            over.set()

    statuses = sum((caller.result() for caller in callers), Counter())
    assert set(statuses) == {200}, statuses


def test_the_replicas_have_written_nothing(deployment):
    assert list(deployment.disk.iterdir()) == []
