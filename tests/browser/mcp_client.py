"""The official Python MCP client, given only a URL. It takes the same orders as mcp_client.js."""

import asyncio
import json
import sys

from mcp import Client
from mcp.client.oauth import BrowserAuth


def say(**news: object) -> None:
    print(json.dumps(news), flush=True)


async def open_url(url: str) -> None:
    say(open=url)


async def main(url: str) -> None:
    auth = BrowserAuth("Python SDK", open_url=open_url)
    while order := (await asyncio.to_thread(sys.stdin.readline)).strip():
        if order == "refresh":
            await auth.for_server(url).refresh()
        async with Client(url, auth=auth) as client:
            result = await client.call_tool("send_message", {"to": "echo", "message": order, "wait_seconds": 50})
        say(reply=result.structured_content["reply"], token=await auth.for_server(url).get_access_token())


asyncio.run(main(sys.argv[1]))
