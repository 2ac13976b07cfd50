"""`legacy_agent.py [BINDING]`: the scripted agent on the last Python SDK for A2A 0.3.

To `mirror` it answers with the message's own parts, in an artifact that is named for the size of their files.
"""

import asyncio
import base64
import sys

from a2a import types
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.utils import get_file_parts, new_task
from serving import CHUNK_SECONDS, QUESTION, serve
from starlette.applications import Starlette


def parts(text: str) -> list[types.Part]:
    return [types.Part(root=types.TextPart(text=text))]


class ScriptedAgent(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        task = context.current_task or new_task(context.message)
        if context.current_task is None:
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        match context.get_user_input().split():
            case ["ask"]:
                await updater.requires_input(updater.new_agent_message(parts(QUESTION)), final=True)
            case ["wait"]:
                await asyncio.Event().wait()
            case ["stream", count]:
                for n in range(1, int(count) + 1):
                    await updater.add_artifact(parts(f"{n} "), "a", append=n > 1, last_chunk=n == int(count))
                    await asyncio.sleep(CHUNK_SECONDS)
                await updater.complete()
            case ["mirror"]:
                files = [
                    file for file in get_file_parts(context.message.parts) if isinstance(file, types.FileWithBytes)
                ]
                size = sum(len(base64.b64decode(file.bytes)) for file in files)
                await updater.add_artifact(context.message.parts, name=f"{size} bytes")
                await updater.complete()
            case _:
                await updater.add_artifact(parts(f"echo: {context.get_user_input()}"))
                await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def app_at(url: str) -> Starlette:
    binding = sys.argv[1] if sys.argv[1:] else "JSONRPC"
    card = types.AgentCard(
        name="Scripted",
        description="Follows a script",
        version="1",
        url=f"{url}/",
        preferred_transport=binding,
        capabilities=types.AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[types.AgentSkill(id="echo", name="Echo", description="Repeats the text", tags=["test"])],
    )
    handler = DefaultRequestHandler(ScriptedAgent(), InMemoryTaskStore())
    if binding == "JSONRPC":
        return A2AStarletteApplication(card, handler).build()
    return A2ARESTFastAPIApplication(card, handler).build()


if __name__ == "__main__":
    serve(app_at)
