"""An A2A 1.0 agent with large answers, and a token server that hangs.

The orders are `answer MEBIBYTES` and `stream MEBIBYTES`. Any other leaves the task at work for ever.
"""

import asyncio
import json
import sys
import uuid

from aiohttp import web

PORT = int(sys.argv[1])
MEBIBYTE = b"x" * (1 << 20)
FILLER = "<text>"
WORKING, COMPLETED = {"state": "TASK_STATE_WORKING"}, {"state": "TASK_STATE_COMPLETED"}
ARTIFACT = {"artifactId": "answer", "parts": [{"text": FILLER}]}


async def card(_: web.Request) -> web.Response:
    interface = {"url": f"http://127.0.0.1:{PORT}/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    about = {"name": "heavy", "description": "Answers at length", "version": "1", "skills": []}
    return web.json_response(about | {"capabilities": {"streaming": True}, "supportedInterfaces": [interface]})


async def token(_: web.Request) -> web.Response:
    return await asyncio.Future[web.Response]()


async def answer(request: web.Request) -> web.StreamResponse:
    call = await request.json()
    rpc_id, message = call["id"], call["params"].get("message")
    task = {"id": call["params"].get("id") or str(uuid.uuid4()), "contextId": "heavy"}
    order, _, amount = message["parts"][0]["text"][:20].partition(" ") if message else ("", "", "")
    is_stream = call["method"] in ("SendStreamingMessage", "SubscribeToTask")
    del call, message
    reply = web.StreamResponse(headers={"Content-Type": "text/event-stream" if is_stream else "application/json"})

    async def say(result: object, mebibytes: int = 0) -> None:
        """Writes the large text piece by piece, so that this process stays small."""
        before, _, after = json.dumps({"jsonrpc": "2.0", "id": rpc_id, "result": result}).partition(FILLER)
        await reply.write(f"{'data: ' * is_stream}{before}".encode())
        for _ in range(mebibytes):
            await reply.write(MEBIBYTE)
        await reply.write(f"{after}\n\n".encode())

    await reply.prepare(request)
    if order == "answer":
        await say({"task": task | {"status": COMPLETED, "artifacts": [ARTIFACT]}}, int(amount))
    elif order == "stream":
        await say({"task": task | {"status": WORKING}})
        thinking = {"messageId": "1", "role": "ROLE_AGENT", "parts": [{"text": "thinking"}]}
        await say({"statusUpdate": {"taskId": task["id"], "status": WORKING | {"message": thinking}}})
        for _ in range(int(amount)):
            await say({"artifactUpdate": {"taskId": task["id"], "artifact": ARTIFACT, "append": True}}, 1)
        await say({"statusUpdate": {"taskId": task["id"], "status": COMPLETED}})
    else:
        await say({"task": task | {"status": WORKING}})
        if is_stream:
            await asyncio.Future()
    return reply


app = web.Application(client_max_size=64 << 20)
app.add_routes([web.get("/.well-known/agent-card.json", card), web.post("/token", token), web.post("/", answer)])
web.run_app(app, host="127.0.0.1", port=PORT, backlog=4096, handler_cancellation=True, shutdown_timeout=0.1)
