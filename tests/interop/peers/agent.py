"""`agent.py BINDING`: the scripted agent on the official Python SDK, speaking A2A 1.0 over that binding alone."""

import asyncio
import sys

from a2a import types
from a2a.helpers.proto_helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from serving import CHUNK_SECONDS, QUESTION, serve
from starlette.applications import Starlette


class ScriptedAgent(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        task = context.current_task or new_task_from_user_message(context.message)
        if context.current_task is None:
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        match context.get_user_input().split():
            case ["ask"]:
                await updater.requires_input(updater.new_agent_message([types.Part(text=QUESTION)]))
            case ["wait"]:
                await asyncio.Event().wait()
            case ["stream", count]:
                for n in range(1, int(count) + 1):
                    await updater.add_artifact(
                        [types.Part(text=f"{n} ")], "a", append=n > 1, last_chunk=n == int(count)
                    )
                    await asyncio.sleep(CHUNK_SECONDS)
                await updater.complete()
            case _:
                await updater.add_artifact([types.Part(text=f"echo: {context.get_user_input()}")], last_chunk=True)
                await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def app_at(url: str) -> Starlette:
    binding = sys.argv[1]
    card = types.AgentCard(
        name="Scripted",
        description="Follows a script",
        version="1",
        supported_interfaces=[types.AgentInterface(url=url, protocol_binding=binding, protocol_version="1.0")],
        capabilities=types.AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[types.AgentSkill(id="echo", name="Echo", description="Repeats the text", tags=["test"])],
    )
    handler = DefaultRequestHandler(ScriptedAgent(), InMemoryTaskStore(), card)
    routes = create_jsonrpc_routes(handler, "/") if binding == "JSONRPC" else create_rest_routes(handler)
    return Starlette(routes=[*create_agent_card_routes(card), *routes])


if __name__ == "__main__":
    serve(app_at)
