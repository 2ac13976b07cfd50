"""A streaming A2A 1.0 agent that does as its message says.

The orders are `CHUNKS SECONDS_BETWEEN_THEM`, `restate WORDS`, `ask`, `hold` and `hang`.
"""

import asyncio
import json
import sys
import time
import uuid

from aiohttp import web

PORT = int(sys.argv[1])
WORD_SECONDS = 0.001  # several times faster than any model


def saying(state: str, text: str) -> dict[str, object]:
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_AGENT", "parts": [{"text": text}]}
    return {"state": f"TASK_STATE_{state}", "message": message}


async def card(_: web.Request) -> web.Response:
    interface = {"url": f"http://127.0.0.1:{PORT}/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    about = {"name": "scripted", "description": "Streams to order", "version": "1", "skills": []}
    return web.json_response(about | {"capabilities": {"streaming": True}, "supportedInterfaces": [interface]})


async def answer(request: web.Request) -> web.StreamResponse:
    call = await request.json()
    task = call["params"]["message"].get("taskId") or str(uuid.uuid4())
    order = call["params"]["message"]["parts"][0]["text"]
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})

    async def emit(kind: str, **event: object) -> None:
        reply = {"jsonrpc": "2.0", "id": call["id"], "result": {kind: {"contextId": task, **event}}}
        await stream.write(f"data: {json.dumps(reply)}\n\n".encode())

    if order == "hang":
        await asyncio.Future()
    await stream.prepare(request)
    await emit("task", id=task, status={"state": "TASK_STATE_WORKING"})
    if order == "hold":
        await asyncio.Future()
    if order == "ask":
        await emit("statusUpdate", taskId=task, status=saying("INPUT_REQUIRED", "And then?"))
        return stream
    if order.startswith("restate"):
        text = ""
        for _ in range(int(order.split()[1])):
            await asyncio.sleep(WORD_SECONDS)
            text += " word"
            await emit("statusUpdate", taskId=task, status=saying("WORKING", text))
        await emit("artifactUpdate", taskId=task, artifact={"artifactId": "answer", "parts": [{"text": text}]})
        await emit("statusUpdate", taskId=task, status={"state": "TASK_STATE_COMPLETED"})
        return stream
    chunks, pause = order.split()
    for _ in range(int(chunks)):
        await asyncio.sleep(float(pause))
        # The caller reads the same clock, and so learns how long the chunk took.
        artifact = {"artifactId": "answer", "parts": [{"text": f"{time.monotonic():.6f}"}]}
        await emit("artifactUpdate", taskId=task, artifact=artifact, append=True)
    artifact = {"artifactId": "last", "parts": [{"text": f"{time.monotonic():.6f}"}]}
    await emit("artifactUpdate", taskId=task, artifact=artifact)
    await emit("statusUpdate", taskId=task, status={"state": "TASK_STATE_COMPLETED"})
    return stream


app = web.Application(client_max_size=64 << 20)
app.add_routes([web.get("/.well-known/agent-card.json", card), web.post("/", answer)])
web.run_app(app, host="127.0.0.1", port=PORT, backlog=4096, handler_cancellation=True, shutdown_timeout=0.1)
