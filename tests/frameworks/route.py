"""Calls an agent at one URL in one A2A generation, and reduces each framework's dialect to what a user sees."""

import json
import time
import uuid
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field

import httpx
from gateway import Json, bearer
from serving import QUESTION

METHODS = {
    "1.0": {"send": "SendMessage", "stream": "SendStreamingMessage", "get": "GetTask", "cancel": "CancelTask"},
    "0.3": {"send": "message/send", "stream": "message/stream", "get": "tasks/get", "cancel": "tasks/cancel"},
}
KINDS = {"task": "task", "message": "message", "status-update": "statusUpdate", "artifact-update": "artifactUpdate"}
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
# No connection is reused, since a server may close an idle one just as a request sets out.
HTTP = httpx.Client(trust_env=False, timeout=None, headers={"Connection": "close"})


@dataclass(frozen=True)
class Seen:
    state: str  # a task's, or "error" for an error reply, or "broken" for no A2A reply at all
    text: str  # the answer, the question or the reason
    asks: bool = False  # the question is on show, in text or in data
    task: Json = field(default_factory=dict, compare=False)

    @property
    def running(self) -> bool:
        return self.state in ("submitted", "working")

    def __repr__(self) -> str:
        return f"{self.state} {self.text[:300]!r}" + (", showing the question" if self.asks else "")


def see(events: Iterable[Json]) -> Seen:
    """What a client holds after these events: the artifacts' text, else the status, a bare message or the history."""
    task: Json = {"status": {"state": "completed"}}  # stands if there are only bare messages
    artifacts: dict[str, list[Json]] = {}
    bare: list[Json] = []
    for event in events:
        [(kind, value)] = event.items()
        if kind in ("error", "broken"):
            return Seen(kind, value["message"])
        if kind == "message":
            bare += value["parts"]
        elif kind == "task":
            task = value
            artifacts = {each["artifactId"]: each["parts"] for each in task.get("artifacts") or []} or artifacts
        elif kind == "statusUpdate":
            task = task | {"id": value["taskId"], "status": value["status"]}
        else:
            key, parts = value["artifact"]["artifactId"], value["artifact"]["parts"]
            artifacts[key] = artifacts.get(key, []) + parts if value.get("append") else parts
    state = task["status"]["state"].removeprefix("TASK_STATE_").lower().replace("_", "-")
    output = [part for parts in artifacts.values() for part in parts]
    status = (task["status"].get("message") or {}).get("parts")
    said = [each["parts"] for each in task.get("history") or [] if each["role"] in ("agent", "ROLE_AGENT")]
    first = (output or status) if state == "completed" else (status or output)
    shown = first or bare or (said[-1] if said else [])
    return Seen(state, "".join(part.get("text", "") for part in shown), QUESTION in json.dumps(shown), task)


def event_of(reply: str) -> Json:
    """A JSON-RPC reply of either generation, as a 1.0 stream event."""
    try:
        body = json.loads(reply)
        if "error" in body:
            return {"error": {"message": body["error"]["message"]}}
        result = body["result"]
    except (ValueError, KeyError, TypeError):
        return {"broken": {"message": reply}}
    if "kind" in result:
        return {KINDS[result["kind"]]: result}
    return {"task": result} if "status" in result else dict(result)


@dataclass
class Route:
    url: str
    generation: str
    key: str | None = None
    suffixes: dict[str, str] = field(default_factory=dict)
    reply_bytes: int = 0  # of the last reply that was not a stream

    def send(self, *parts: str | Json, **ids: str) -> Seen:
        return self.follow(self.call("send", self._params(parts, ids)))

    def stream(self, words: str) -> Generator[Json, None, None]:
        try:
            with HTTP.stream("POST", **self._request("stream", self._params([words], {}))) as response:
                if "text/event-stream" in response.headers.get("content-type", ""):
                    yield from (event_of(line[5:]) for line in response.iter_lines() if line.startswith("data:"))
                else:
                    yield event_of(response.read().decode())
        except httpx.TransportError as error:
            yield {"broken": {"message": repr(error)}}

    def call(self, operation: str, params: Json) -> Seen:
        try:
            response = HTTP.post(**self._request(operation, params))
        except httpx.TransportError as error:
            return Seen("broken", repr(error))
        self.reply_bytes = len(response.content)
        return see([event_of(response.text)])

    def follow(self, seen: Seen) -> Seen:
        """Polls while the task runs."""
        while seen.running:
            time.sleep(0.1)
            seen = self.call("get", {"id": seen.task["id"]})
        return seen

    def data(self, value: Json) -> Json:
        return self._part("data", value)

    def png(self) -> Json:
        if self.generation == "1.0":
            return {"raw": PNG, "mediaType": "image/png", "filename": "dot.png"}
        return self._part("file", {"bytes": PNG, "mimeType": "image/png", "name": "dot.png"})

    def _part(self, kind: str, value: str | Json) -> Json:
        return {kind: value} if self.generation == "1.0" else {"kind": kind, kind: value}

    def _params(self, parts: Iterable[str | Json], ids: dict[str, str]) -> Json:
        written = [self._part("text", part) if isinstance(part, str) else part for part in parts]
        message = {"messageId": str(uuid.uuid4()), "parts": written, **ids}
        if self.generation == "1.0":
            return {"message": message | {"role": "ROLE_USER"}, "configuration": {}}
        return {"message": message | {"kind": "message", "role": "user"}, "configuration": {"blocking": True}}

    def _request(self, operation: str, params: Json) -> Json:
        headers = {"Accept": "text/event-stream" if operation == "stream" else "application/json"}
        headers |= {"A2A-Version": "1.0"} if self.generation == "1.0" else {}
        headers |= bearer(self.key) if self.key else {}
        body = {"jsonrpc": "2.0", "id": 1, "method": METHODS[self.generation][operation], "params": params}
        return {"url": self.url + self.suffixes.get(operation, ""), "headers": headers, "json": body}
