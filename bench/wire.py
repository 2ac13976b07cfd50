"""What the benchmarks say in A2A and MCP, and who says it."""

import json
import uuid
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

from aiohttp import ClientSession

Json = dict[str, Any]

CARD = "/.well-known/agent-card.json"
QUESTION = ("the quick brown fox jumps over the lazy dog " * 5)[:200]
ANSWER = QUESTION.upper()  # differs, so that a reply's history cannot pass for its answer
COMPLETED = "TASK_STATE_COMPLETED"


def rpc(method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "id": "bench", "method": method, "params": params}


def message(text: str, *more_parts: Json, message_id: str = "") -> Json:
    parts = [{"text": text}, *more_parts]
    return {"message": {"messageId": message_id or str(uuid.uuid4()), "role": "ROLE_USER", "parts": parts}}


@dataclass(frozen=True)
class Caller:
    """A key, and the door at which it is used."""

    http: ClientSession
    origin: str
    path: str
    key: str = ""

    async def call(self, method: str, params: Json) -> Json:
        async with self.http.post(self.origin + self.path, json=rpc(method, params), headers=self.headers()) as reply:
            return result_of(await reply.read())

    async def stream(self, params: Json) -> AsyncGenerator[Json, None]:
        body = rpc("SendStreamingMessage", params)
        async with self.http.post(self.origin + self.path, json=body, headers=self.headers()) as reply:
            assert reply.content_type == "text/event-stream", await reply.text()
            async for line in reply.content:
                if line.startswith(b"data:"):
                    yield result_of(line.removeprefix(b"data:"))

    async def tool(self, name: str, **arguments: object) -> Json:
        result = await self.call("tools/call", {"name": name, "arguments": arguments})
        assert not result.get("isError"), result
        content: Json = result["structuredContent"]
        return content

    def headers(self) -> dict[str, str]:
        accept = "application/json, text/event-stream"
        return {"Authorization": f"Bearer {self.key}", "A2A-Version": "1.0", "Accept": accept}


def result_of(body: bytes) -> Json:
    reply = json.loads(body)
    assert "result" in reply, reply
    result: Json = reply["result"]
    return result
