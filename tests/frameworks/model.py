"""A scripted model behind OpenAI's chat completions API. The last user message picks its behaviour:

WEATHER    calls the tool `lookup`, then gives ANSWER
ASK        calls the tool `ask_human` with QUESTION, then repeats the tool's result
SLOW       writes for as long as a test holds it
LONG       gives LONG_ANSWER
BREAK      HTTP 400
otherwise  says how many user turns and images it was given
"""

import json
import re
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from gateway import Json
from serving import QUESTION

ANSWER = "It is sunny in Oslo today."
LONG_ANSWER = " ".join(["word"] * 6000)
REPLY = "blue"
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


@dataclass
class Hold:
    """Keeps an answer to SLOW unfinished."""

    started: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def deltas(self) -> Iterator[Json]:
        self.started.set()
        while not self.released.wait(0.2):
            yield {"content": "slow "}
        yield {"content": "done"}


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Completions)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self._hold = Hold()

    @contextmanager
    def holding(self) -> Iterator[Hold]:
        self._hold = Hold()
        try:
            yield self._hold
        finally:
            self._hold.released.set()

    def answer(self, request: Json) -> Iterable[Json] | None:
        """The pieces of the assistant's message, or None for an error."""
        messages = request["messages"]
        turns = [text_of(message) for message in messages if message["role"] == "user"]
        tools = [tool["function"]["name"] for tool in request.get("tools", [])]
        if "a2a_ids" in (schema := json.dumps(request.get("response_format"))):
            return words(delegation(schema, "\n".join(turns)))
        if messages[-1]["role"] == "tool":
            result = text_of(messages[-1])
            return words(ANSWER if "sunny" in result else f"You chose {result}.")
        if "WEATHER" in turns[-1] and "lookup" in tools:
            return tool_call("lookup", city="Oslo")
        if "ASK" in turns[-1] and "ask_human" in tools:
            return tool_call("ask_human", question=QUESTION)
        if "SLOW" in turns[-1]:
            return self._hold.deltas()
        if "LONG" in turns[-1]:
            return words(LONG_ANSWER)
        if "BREAK" in turns[-1]:
            return None
        return words(f"I saw {len(turns)} turns and {''.join(turns).count('<image_url>')} images.")


def text_of(message: Json) -> str:
    parts = message.get("content") or ""
    return parts if isinstance(parts, str) else " ".join(part.get("text") or f"<{part['type']}>" for part in parts)


def delegation(schema: str, prompt: str) -> str:
    """CrewAI's client has its model choose the remote agent and write each message to it."""
    message = REPLY if QUESTION in prompt else re.findall(r"Send this: (\w+)", prompt)[0]
    return json.dumps({"a2a_ids": re.findall(r'http://[^"]+', schema)[:1], "message": message, "is_a2a": True})


def words(text: str) -> list[Json]:
    return [{"content": word} for word in re.findall(r" ?\S+", text)]


def tool_call(name: str, **arguments: str) -> list[Json]:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return [{"tool_calls": [{"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}]}]


def finish_reason(last: Json) -> str:
    return "tool_calls" if "tool_calls" in last else "stop"


class Completions(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        head = {"id": uuid.uuid4().hex, "created": int(time.time()), "model": request["model"]}
        with suppress(ConnectionError):  # a canceled agent hangs up
            if (deltas := self.server.answer(request)) is None:
                self.send_json(400, {"error": {"message": "the model broke"}})
            elif request.get("stream"):
                self.send_stream(head | {"object": "chat.completion.chunk"}, deltas)
            else:
                self.send_whole(head | {"object": "chat.completion"}, list(deltas))

    def send_whole(self, head: Json, deltas: list[Json]) -> None:
        content = "".join(delta.get("content", "") for delta in deltas) or None
        message = deltas[-1] | {"role": "assistant", "content": content}
        choice = {"index": 0, "message": message, "finish_reason": finish_reason(message)}
        self.send_json(200, head | {"choices": [choice], "usage": USAGE})

    def send_stream(self, head: Json, deltas: Iterable[Json]) -> None:
        self.send_head(200, "text/event-stream")
        for delta in deltas:
            choice = {"index": 0, "delta": delta | {"role": "assistant"}, "finish_reason": None}
            self.send_event(json.dumps(head | {"choices": [choice]}))
        choice = {"index": 0, "delta": {}, "finish_reason": finish_reason(delta)}
        self.send_event(json.dumps(head | {"choices": [choice], "usage": USAGE}))
        self.send_event("[DONE]")

    def send_json(self, status: int, body: Json) -> None:
        self.send_head(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def send_event(self, data: str) -> None:
        self.wfile.write(f"data: {data}\n\n".encode())

    def send_head(self, status: int, content_type: str) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
