"""Postern as it is shipped, except that loopback remotes are allowed and callers' rates are not limited."""

import os
import secrets
from dataclasses import dataclass, replace
from pathlib import Path

from .lab import Lab, Server
from .wire import Caller, Json

MCP = "/mcp/v1/grid"
UNLIMITED = {"POSTERN_LIMITS__REQUESTS_PER_SECOND": "0", "POSTERN_LIMITS__AGENT_SENDS_PER_MINUTE": "0"}
# A key picks its tenant only on a host that is no tenant's, so the default one has to give up 127.0.0.1.
TENANT_BY_KEY = {"POSTERN_PUBLIC_URL": "https://default.example"}


@dataclass(frozen=True)
class Postern:
    """A running server, as one tenant's admin sees it."""

    lab: Lab
    server: Server
    folder: Path
    token: str

    @staticmethod
    async def start(lab: Lab, folder: Path | None = None, **env: str) -> "Postern":
        folder = folder or lab.folder()
        command = [os.environ["BENCH_POSTERN"], "serve", "--listen", "127.0.0.1:{port}", "--allow-network", "loopback"]
        server = await lab.start("postern", command, folder, "/readyz", **(UNLIMITED | env))
        return Postern(lab, server, folder, (folder / "postern-data/admin.token").read_text().strip())

    async def create(self, collection: str, **body: object) -> Json:
        return await self.manage("POST", collection, body)

    async def update(self, path: str, **body: object) -> Json:
        return await self.manage("PATCH", path, body)

    async def manage(self, method: str, path: str, body: Json | None = None) -> Json:
        url, headers = f"{self.server.origin}/api/v1/{path}", {"Authorization": f"Bearer {self.token}"}
        async with self.lab.http.request(method, url, json=body, headers=headers) as reply:
            assert reply.ok, await reply.text()
            result: Json = await reply.json()
            return result

    async def tenant(self, name: str) -> "Postern":
        about = {"public_url": f"https://{name}.example", "admin_email": f"admin@{name}.example"}
        created = await self.create("tenants", name=name, allow_networks=["127.0.0.0/8"], **about)
        return replace(self, token=created["admin_token"])

    async def front(self, remote: Server, name: str = "agent") -> Caller:
        """Exposes the remote, and returns a member who may call it."""
        await self.create("agents", name=name, type="a2a", remote={"url": remote.origin}, exposed=True)
        return await self.member(name)

    async def member(self, agent: str = "agent") -> Caller:
        email = f"{secrets.token_hex(6)}@example.com"
        await self.create("users", email=email, role="member")
        key = (await self.create("keys", user=email))["key"]
        return Caller(self.lab.http, self.server.origin, f"/a2a/{agent}", key)

    async def mailbox(self, name: str) -> Caller:
        await self.create("agents", name=name)
        return Caller(self.lab.http, self.server.origin, MCP, (await self.create("keys", agent=name))["key"])
