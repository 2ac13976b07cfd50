"""The official Python SDK's gRPC client, through every operation."""

import asyncio
import contextlib
import json
import subprocess
import time

import grpc
import httpx
import pytest
from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.client.card_resolver import parse_agent_card
from a2a.types.a2a_pb2_grpc import A2AServiceStub
from a2a.utils import errors
from client import request, send, stream, text_of
from gateway import Gateway, bearer
from google.protobuf.json_format import MessageToDict, ParseDict
from google.rpc import error_details_pb2, status_pb2

OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
Code = grpc.StatusCode
State = types.TaskState


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    config = "limits.parts = 100\negress.webhook_networks = ['127.0.0.0/8']"
    started = Gateway(tmp_path_factory.mktemp("grpc"), config)
    started.manage("PATCH", "/settings", grpc_enabled=True)
    yield started
    started.kill()


@pytest.fixture
def stub(gateway):
    with grpc.insecure_channel(gateway.url.removeprefix("http://"), OPTIONS) as channel:
        yield A2AServiceStub(channel)


class WithKey(grpc.aio.UnaryUnaryClientInterceptor):
    def __init__(self, key):
        self.key = key

    async def intercept_unary_unary(self, continuation, details, message):
        return await continuation(details._replace(metadata=[*details.metadata, *metadata(self.key)]), message)


class StreamWithKey(grpc.aio.UnaryStreamClientInterceptor):
    __init__ = WithKey.__init__
    intercept_unary_stream = WithKey.intercept_unary_unary


@contextlib.asynccontextmanager
async def clients(agent, key):
    """One that does not stream and one that does, each from the card alone."""

    def channel(address):
        return grpc.aio.insecure_channel(address, OPTIONS, interceptors=[WithKey(key), StreamWithKey(key)])

    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
        card = parse_agent_card((await http.get(agent.card_url)).json())
    settings = {"supported_protocol_bindings": ["GRPC"], "grpc_channel_factory": channel}
    plain, streaming = [await create_client(card, ClientConfig(streaming=s, **settings)) for s in (False, True)]
    async with plain, streaming:
        yield plain, streaming


def metadata(key):
    return [("authorization", f"Bearer {key}")]


def message_to(door, *parts, **fields):
    sent = request("hi")
    sent.tenant = door
    sent.message.parts.extend(parts)
    sent.message.MergeFrom(ParseDict(fields, types.Message()))
    return sent


def refusal(call, sent, key):
    with pytest.raises(grpc.RpcError) as raised:
        call(sent, metadata=metadata(key) if key else [])
    return raised.value


def test_the_client_reaches_every_agent(gateway, agent_url):
    async def tour():
        async with clients(gateway.expose(type="a2a", remote={"url": agent_url}), gateway.admin_key()) as both:
            plain, streaming = both
            sent = await send(plain, request("hello"))
            assert text_of(*(await plain.get_task(types.GetTaskRequest(id=sent.id))).artifacts) == "echo: hello"
            assert await stream(streaming, request("stream 5")) == "1 2 3 4 5 "
            asked = await send(plain, request("ask"))
            assert text_of(asked.status.message) == "which one?"
            assert text_of(*(await send(plain, request("blue", asked.id))).artifacts) == "echo: blue"

            waiting = await send(plain, request("wait", at_once=True))
            async for event in streaming.subscribe(types.SubscribeToTaskRequest(id=waiting.id)):
                state = event.task.status.state or event.status_update.status.state
                if state == State.TASK_STATE_WORKING and waiting.status.state != State.TASK_STATE_CANCELED:
                    waiting = await plain.cancel_task(types.CancelTaskRequest(id=waiting.id))
            assert state == State.TASK_STATE_CANCELED

    asyncio.run(tour())


def test_lists_push_configs_and_the_standards_errors(gateway, stub):
    agent, key = gateway.expose(type="echo"), gateway.admin_key()

    async def tour():
        async with clients(agent, key) as (client, streaming):
            first, second = [await send(client, request(text)) for text in ("one", "two")]
            page = await client.list_tasks(types.ListTasksRequest(page_size=1, status=State.TASK_STATE_COMPLETED))
            rest = await client.list_tasks(types.ListTasksRequest(page_token=page.next_page_token))
            assert ([task.id for task in [*page.tasks, *rest.tasks]], page.total_size) == ([second.id, first.id], 2)
            later = types.ListTasksRequest(status_timestamp_after={"seconds": second.status.timestamp.seconds + 60})
            assert not (await client.list_tasks(later)).tasks

            ids = {"task_id": first.id, "id": "hook"}
            hook = types.TaskPushNotificationConfig(url=f"{gateway.url}/healthz", **ids)
            made = await client.create_task_push_notification_config(hook)
            assert (made.id, made.task_id, made.url) == ("hook", first.id, hook.url)
            get, every = types.GetTaskPushNotificationConfigRequest, types.ListTaskPushNotificationConfigsRequest
            assert await client.get_task_push_notification_config(get(**ids)) == made
            assert list((await client.list_task_push_notification_configs(every(task_id=first.id))).configs) == [made]
            await client.delete_task_push_notification_config(types.DeleteTaskPushNotificationConfigRequest(**ids))

            for error, call in [
                (errors.TaskNotFoundError, client.get_task_push_notification_config(get(**ids))),
                (errors.TaskNotFoundError, client.get_task(types.GetTaskRequest(id="missing"))),
                (errors.TaskNotCancelableError, client.cancel_task(types.CancelTaskRequest(id=first.id))),
                (errors.InvalidParamsError, client.list_tasks(types.ListTasksRequest(page_size=1000))),
                (
                    errors.UnsupportedOperationError,
                    anext(streaming.subscribe(types.SubscribeToTaskRequest(id=first.id))),
                ),
            ]:
                with pytest.raises(error):
                    await call

    asyncio.run(tour())
    # The SDK's client does not ask for what a card does not offer.
    extended = refusal(stub.GetExtendedAgentCard, types.GetExtendedAgentCardRequest(tenant=agent.name), key)
    assert extended.code() == Code.FAILED_PRECONDITION


def test_every_kind_of_part_is_the_same_over_json(gateway, stub):
    agent, key = gateway.expose(type="mcp"), gateway.admin_key()
    data = {"count": 3, "share": 0.25, "deep": [None, True, "é\n", {}, []]}
    parts = [{"data": data, "metadata": data}, {"data": None}, {"text": ""}, {"url": "https://files.test/a"}]
    file = types.Part(raw=bytes(range(256)) * 24_000, filename="six-megabytes", media_type="a/b")
    sent = message_to(agent.name, *(ParseDict(part, types.Part()) for part in parts), file, metadata=data)
    sent.configuration.return_immediately = True

    task = stub.SendMessage(sent, metadata=metadata(key)).task

    [over_grpc] = stub.GetTask(types.GetTaskRequest(tenant=agent.name, id=task.id), metadata=metadata(key)).history
    [over_json] = gateway.request("GET", f"/a2a/{agent.name}/tasks/{task.id}", headers=bearer(key)).json()["history"]
    assert (over_grpc.parts, over_grpc.metadata) == (sent.message.parts, sent.message.metadata)
    assert over_json == MessageToDict(over_grpc)
    assert json.dumps(over_json["metadata"]["count"]) == "3"


def test_the_same_rules_and_limits_hold(gateway, stub):
    gateway.manage("POST", "/users", email="guest@example.test", role="guest")
    key, guest = gateway.admin_key(), gateway.manage("POST", "/keys", user="guest@example.test")["key"]
    agent = gateway.expose(type="echo", rules=[{"tasks_per_day": 1}])

    for sent, held, code, clue in [
        (message_to(agent.name), None, Code.UNAUTHENTICATED, "Bearer"),
        (message_to(agent.name), guest, Code.PERMISSION_DENIED, "allow-list"),
        (message_to("nobody"), key, Code.NOT_FOUND, "no agent"),
        (message_to(agent.name, *[types.Part(text="")] * 100), key, Code.INVALID_ARGUMENT, "limits.parts"),
        (message_to(agent.name, types.Part()), key, Code.INVALID_ARGUMENT, "message.parts[1]"),
        (message_to(agent.name, types.Part(raw=bytes(17 << 20))), key, Code.RESOURCE_EXHAUSTED, "request_bytes"),
    ]:
        refused = refusal(stub.SendMessage, sent, held)
        assert (refused.code(), clue in refused.details()) == (code, True), refused.details()

    # The quota renews at midnight UTC, and another process has no clock to move.
    if (to_midnight := -time.time() % 86_400) < 30:
        time.sleep(to_midnight)
    once = message_to("v1/grid", metadata={"to": agent.name})
    (first, _), (again, call) = [stub.SendMessage.with_call(once, metadata=metadata(key)) for _ in range(2)]
    assert (again.task.id, dict(call.initial_metadata())["idempotent-replayed"]) == (first.task.id, "true")

    spent = refusal(stub.SendMessage, message_to(agent.name), key)
    status = status_pb2.Status.FromString(dict(spent.trailing_metadata())["grpc-status-details-bin"])
    assert spent.code() == Code.RESOURCE_EXHAUSTED and status.details[0].Is(error_details_pb2.RetryInfo.DESCRIPTOR)


def test_a_token_for_one_door_opens_only_that(gateway, stub):
    ours, other = gateway.expose(type="echo"), gateway.expose(type="echo")
    client = gateway.manage("POST", "/oauth-clients", name="Desk", user="admin@localhost")
    form = {"grant_type": "client_credentials", "resource": f"{gateway.url}/a2a/{ours.name}"}
    granted = gateway.request("POST", "/oauth/token", data=form, auth=(client["client_id"], client["client_secret"]))
    token = granted.json()["access_token"]

    by_metadata = [*metadata(token), ("postern-agent", ours.name)]
    assert text_of(*stub.SendMessage(message_to(""), metadata=by_metadata).task.artifacts) == "echo: hi"
    for door in (other.name, "v1/grid"):
        assert refusal(stub.SendMessage, message_to(door), token).code() == Code.UNAUTHENTICATED


def test_a_stream_ends_when_its_key_is_revoked(gateway, stub):
    agent, key = gateway.expose(type="mcp"), gateway.manage("POST", "/keys", user="admin@localhost")
    events = stub.SendStreamingMessage(message_to(agent.name), metadata=metadata(key["key"]))
    next(events)

    gateway.request("DELETE", f"/api/v1/keys/{key['id']}", headers=bearer(gateway.admin_token)).raise_for_status()

    with pytest.raises(grpc.RpcError) as ended:
        list(events)
    assert ended.value.code() == Code.NOT_FOUND


def test_a_stream_over_the_servers_own_tls_ends_as_unavailable_at_a_stop(tmp_path):
    new = "openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=own -keyout key.pem -out cert.pem"
    subprocess.run([*new.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    secure = Gateway(tmp_path, "tls = {cert_file = 'cert.pem', key_file = 'key.pem'}")
    try:
        secure.manage("PATCH", "/settings", grpc_enabled=True)
        credentials = grpc.composite_channel_credentials(
            grpc.ssl_channel_credentials((tmp_path / "cert.pem").read_bytes()),
            grpc.access_token_call_credentials(secure.admin_key()),
        )
        with grpc.secure_channel(secure.url.removeprefix("http://"), credentials, OPTIONS) as channel:
            events = A2AServiceStub(channel).SendStreamingMessage(message_to(secure.expose(type="mcp").name))
            assert next(events).HasField("task")
            secure.stop()
            with pytest.raises(grpc.RpcError) as ended:
                list(events)
        assert (ended.value.code(), "shutting down" in ended.value.details()) == (Code.UNAVAILABLE, True)
    finally:
        secure.kill()
