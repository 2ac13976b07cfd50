"""`client.py BINDING CARD_URL KEY`: tours a scripted agent with the official Python SDK, and prints what it saw."""

import asyncio
import json
import sys
import uuid

import httpx
from a2a import types
from a2a.client import Client, ClientConfig, create_client


def request(text: str, task_id: str = "", at_once: bool = False) -> types.SendMessageRequest:
    parts = [types.Part(text=text)]
    message = types.Message(message_id=str(uuid.uuid4()), role=types.Role.ROLE_USER, parts=parts, task_id=task_id)
    configuration = types.SendMessageConfiguration(return_immediately=at_once)
    return types.SendMessageRequest(message=message, configuration=configuration)


def text_of(*holders: types.Artifact | types.Message) -> str:
    return "".join(part.text for holder in holders for part in holder.parts)


async def send(client: Client, sent: types.SendMessageRequest) -> types.Task:
    [reply] = [reply async for reply in client.send_message(sent)]
    return reply.task


async def stream(client: Client, sent: types.SendMessageRequest) -> str:
    held = ""
    async for event in client.send_message(sent):
        if event.HasField("task"):
            held = text_of(*event.task.artifacts)
        elif event.HasField("artifact_update"):
            held = (held if event.artifact_update.append else "") + text_of(event.artifact_update.artifact)
    return held


async def tour(binding: str, card_url: str, key: str) -> dict[str, str]:
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {key}"}, trust_env=False, timeout=60) as http:
        plain, streaming = [
            await create_client(
                card_url, ClientConfig(httpx_client=http, streaming=streams, supported_protocol_bindings=[binding])
            )
            for streams in (False, True)
        ]
        sent = await send(plain, request("hello"))
        asked = await send(plain, request("ask"))
        waiting = await send(plain, request("wait", at_once=True))
        while waiting.status.state != types.TaskState.TASK_STATE_WORKING:
            waiting = await plain.get_task(types.GetTaskRequest(id=waiting.id))
        canceled = await plain.cancel_task(types.CancelTaskRequest(id=waiting.id))
        return {
            "sent": text_of(*sent.artifacts),
            "polled": text_of(*(await plain.get_task(types.GetTaskRequest(id=sent.id))).artifacts),
            "streamed": await stream(streaming, request("stream 5")),
            "asked": text_of(asked.status.message),
            "answered": text_of(*(await send(plain, request("blue", asked.id))).artifacts),
            "canceled": types.TaskState.Name(canceled.status.state).removeprefix("TASK_STATE_").lower(),
        }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(tour(*sys.argv[1:]))))
