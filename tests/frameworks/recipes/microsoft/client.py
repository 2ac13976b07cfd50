"""Microsoft Agent Framework's A2AAgent. Arguments: URL KEY MODE TEXT [REPLY]."""

import asyncio
import json
import sys

import httpx
from a2a.client import A2ACardResolver
from agent_framework.a2a import A2AAgent


async def main(url: str, key: str, mode: str, *turns: str) -> str:
    http = httpx.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60)
    agent = A2AAgent(agent_card=await A2ACardResolver(http, url).get_agent_card(), http_client=http)
    session = agent.create_session()
    for words in turns:
        if mode == "stream":
            shown = "".join([update.text async for update in agent.run(words, session=session, stream=True)])
        else:
            shown = (await agent.run(words, session=session)).text
    return shown


print(json.dumps(asyncio.run(main(*sys.argv[1:]))))
