"""What an OAuth access token and a caller token add to a send."""

from dataclasses import replace

from ..lab import Lab
from ..load import in_rounds, sends
from ..postern import Postern
from ..report import figure, table


async def run(lab: Lab) -> None:
    upstream, postern = await lab.canned_agent(), await Postern.start(lab)
    plain, stated = await postern.front(upstream), await postern.front(upstream, "stated")
    await postern.update("agents/stated", remote={"caller_token": True})
    callers = {"key": plain, "access token": replace(plain, key=await access_token(postern)), "caller token": stated}
    workloads = {name: sends(postern.server, caller) for name, caller in callers.items()}
    cpu = table("send, 32 connections", await in_rounds(workloads, 32, lab.seconds))
    figure("CPU per send with an access token, over one with a key", cpu["access token"] / cpu["key"], "x", at_most=1.2)
    figure("the same with a caller token", cpu["caller token"] / cpu["key"], "x", at_most=1.2)


async def access_token(postern: Postern) -> str:
    """A new member's, by client credentials. A door treats it as it does one that a person has granted."""
    member = await postern.create("users", email="token@example.com")
    client = await postern.create("oauth-clients", name="bench", user=member["email"])
    form = {"grant_type": "client_credentials"} | {name: client[name] for name in ("client_id", "client_secret")}
    async with postern.lab.http.post(f"{postern.server.origin}/oauth/token", data=form) as reply:
        assert reply.ok, await reply.text()
        return str((await reply.json())["access_token"])
