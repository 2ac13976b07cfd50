"""`legacy_client.py CARD_URL KEY`: the tour of client.py with the last Python SDK for A2A 0.3."""

import asyncio
import json
import sys
import uuid

import httpx
from a2a import types
from a2a.client import Client, ClientConfig, ClientFactory
from a2a.utils import get_text_parts


def text_of(*holders: types.Artifact | types.Message) -> str:
    return "".join(text for holder in holders for text in get_text_parts(holder.parts))


def answer(task: types.Task) -> str:
    return text_of(*task.artifacts or [])


async def send(client: Client, text: str, task_id: str | None = None) -> types.Task:
    """The task as the SDK has put it together by the end of the reply."""
    parts = [types.Part(root=types.TextPart(text=text))]
    message = types.Message(message_id=str(uuid.uuid4()), role=types.Role.user, parts=parts, task_id=task_id)
    *_, last = [reply async for reply in client.send_message(message)]
    assert isinstance(last, tuple)
    return last[0]


async def tour(card_url: str, key: str) -> dict[str, str]:
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {key}"}, trust_env=False, timeout=60) as http:
        plain = await ClientFactory.connect(card_url, ClientConfig(httpx_client=http, streaming=False))
        polling = await ClientFactory.connect(card_url, ClientConfig(httpx_client=http, streaming=False, polling=True))
        streaming = await ClientFactory.connect(card_url, ClientConfig(httpx_client=http))
        sent = await send(plain, "hello")
        asked = await send(plain, "ask")
        assert asked.status.message
        waiting = await send(polling, "wait")
        while waiting.status.state != types.TaskState.working:
            waiting = await plain.get_task(types.TaskQueryParams(id=waiting.id))
        return {
            "sent": answer(sent),
            "polled": answer(await plain.get_task(types.TaskQueryParams(id=sent.id))),
            "streamed": answer(await send(streaming, "stream 5")),
            "asked": text_of(asked.status.message),
            "answered": answer(await send(plain, "blue", asked.id)),
            "canceled": (await plain.cancel_task(types.TaskIdParams(id=waiting.id))).status.state.value,
        }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(tour(*sys.argv[1:]))))
