"""Other gateways, each installed on first use and set up at its cheapest."""

import json
import os
import secrets
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

import jwt

from .lab import HERE, Lab, Server
from .load import Workload, counted_id, sends
from .wire import ANSWER, CARD, QUESTION, Caller, Json, rpc

ADDRESS = ["--host", "127.0.0.1", "--port", "{port}"]
QUIET = ["--no-access-log", "--log-level", "warning"]


def installed(peer: str, *requirements: str) -> Path:
    """The `bin` folder of an environment that holds the peer."""
    folder = Path(os.environ["BENCH_PEERS"], peer)
    wanted = folder / "wanted"
    if not wanted.exists() or wanted.read_text().split() != list(requirements):
        subprocess.run([os.environ.get("BENCH_PYTHON", "python3.12"), "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
        wanted.write_text(" ".join(requirements))
    return folder / "bin"


async def sdk(lab: Lab, _: Server) -> Workload:
    programs = installed("sdk", "a2a-sdk[http-server,sqlite]==1.3.0", "uvicorn[standard]")
    command = [str(programs / "uvicorn"), *ADDRESS, *QUIET, "--app-dir", str(HERE), "sdk_server:app"]
    server = await lab.start("sdk", command, lab.folder(), CARD, OTEL_INSTRUMENTATION_A2A_SDK_ENABLED="false")
    return sends(server, Caller(lab.http, server.origin, "/"))


async def litellm(lab: Lab, upstream: Server) -> Workload:
    """With its master key and no database, so it stores nothing."""
    programs = installed("litellm", "litellm[proxy]==1.108.22", "a2a-sdk==1.4.1", "httptools")
    folder, key = lab.folder(), f"sk-{secrets.token_hex(24)}"
    card = {"name": "canned", "description": "canned", "url": upstream.origin, "protocolVersion": "1.0"}
    agents = [{"agent_name": "canned", "agent_card_params": card}]
    config = {"model_list": [], "litellm_settings": {"telemetry": False}, "agents": agents}
    (folder / "config.yaml").write_text(json.dumps(config))
    fetched = ["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"]
    env = {f"LITELLM_LOCAL_{name}": "True" for name in fetched}
    env |= {"LITELLM_TELEMETRY_DISABLED": "true", "DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1"}
    env |= {"LITELLM_MASTER_KEY": key, "LITELLM_MODE": "PRODUCTION", "LITELLM_LOG": "ERROR", "DISABLE_ADMIN_UI": "True"}
    command = [str(programs / "litellm"), *ADDRESS, "--config", "config.yaml", "--num_workers", "1"]
    server = await lab.start("litellm", command, folder, "/health/liveliness", **env)
    return sends(server, Caller(lab.http, server.origin, "/a2a/canned", key))


async def contextforge(lab: Lab, upstream: Server) -> Workload:
    """Over A2A 0.3, the only version whose tasks it stores."""
    programs = installed("contextforge", "mcp-contextforge-gateway==1.1.0")
    folder, admin = lab.folder(), "admin@example.com"
    secret = "JWT_SECRET_KEY AUTH_ENCRYPTION_SECRET CSRF_SECRET_KEY"
    secret += " PLATFORM_ADMIN_PASSWORD DEFAULT_USER_PASSWORD BASIC_AUTH_PASSWORD"
    off = "RATE_LIMITING_ENABLED RATE_LIMITING_REDIS_ENABLED OTEL_ENABLE_OBSERVABILITY OBSERVABILITY_ENABLED"
    off += " CPEX_CONTROL_TELEMETRY_ENABLED MCPGATEWAY_CATALOG_ENABLED MCPGATEWAY_CATALOG_AUTO_HEALTH_CHECK"
    off += " LLMCHAT_ENABLED PLUGINS_ENABLED"
    env = {name: f"Zq7_{secrets.token_urlsafe(36)}" for name in secret.split()}  # the prefix meets password rules
    env |= dict.fromkeys(off.split(), "false")
    env |= dict.fromkeys(["AUTH_REQUIRED", "SSRF_ALLOW_LOCALHOST", "DISABLE_ACCESS_LOG", "DO_NOT_TRACK"], "true")
    env |= {"HOST": "127.0.0.1", "PLATFORM_ADMIN_EMAIL": admin, "LOG_LEVEL": "ERROR"}
    env |= {"DATABASE_URL": f"sqlite:///{folder}/mcp.db"}
    command = [str(programs / "uvicorn"), *ADDRESS, *QUIET, "mcpgateway.main:app"]
    server = await lab.start("contextforge", command, folder, "/health", **env)

    now = int(time.time())
    claims = {"sub": admin, "username": admin, "iss": "mcpgateway", "aud": "mcpgateway-api", "is_admin": True}
    claims |= {"iat": now, "exp": now + 7200, "jti": secrets.token_hex(16), "teams": None}
    caller = Caller(lab.http, server.origin, "/a2a/canned/jsonrpc", jwt.encode(claims, env["JWT_SECRET_KEY"]))
    agent = {"name": "canned", "endpoint_url": f"{upstream.origin}/legacy", "agent_type": "jsonrpc"}
    body = {"agent": agent | {"protocol_version": "0.3"}, "visibility": "public"}
    async with lab.http.post(f"{server.origin}/a2a", json=body, headers=caller.headers()) as reply:
        assert reply.ok, f"contextforge refused the agent: {await reply.text()}"

    def requests() -> Iterable[tuple[Caller, Json]]:
        parts = [{"kind": "text", "text": QUESTION}]
        message = {"kind": "message", "messageId": counted_id(), "role": "user", "parts": parts}
        return [(caller, rpc("message/send", {"message": message, "configuration": {"blocking": True}}))]

    return Workload(server, requests, ['"completed"', ANSWER], version="0.3")


PEERS: dict[str, Callable[[Lab, Server], Awaitable[Workload]]] = {
    peer.__name__: peer for peer in (sdk, litellm, contextforge)
}
STORING = ("sdk", "contextforge")
