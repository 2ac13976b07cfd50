"""Signed calls to and from a peer built on PyPI's `aauth`."""

import json

import aauth_peer
import pytest
from gateway import Gateway

ACME = "https://acme.test"


@pytest.fixture
def pair(tmp_path):
    peer = aauth_peer.Peer(fetch=lambda url: acme.request("GET", url.removeprefix(ACME)).json())
    acme = Gateway(tmp_path, f'public_url = "{ACME}"\n[egress.connect_to]\n"{aauth_peer.HOST}" = "{peer.url}"')
    acme.manage("PATCH", "/settings", outbound_enabled=True, signed_identity_enabled=True)
    yield acme, peer
    acme.kill()
    peer.shutdown()


def test_the_library_verifies_our_signature(pair):
    acme, _ = pair
    buyer = acme.expose(type="mcp")
    acme.manage("PUT", "/endpoints/peer", url=aauth_peer.ISSUER, auth={"type": "aauth"})

    call = acme.tool(acme.agent_key(buyer), "call_a2a_agent", endpoint="peer", message="who am I?")

    assert call["text"] == f"aauth:{buyer.name}@acme.test"


def test_we_verify_the_library(pair):
    acme, peer = pair
    path = f"/a2a/{acme.expose(type='echo', allow_list=[f'aauth:scout@{aauth_peer.HOST}']).name}"
    message = {"messageId": "m", "role": "user", "parts": [{"kind": "text", "text": "hello"}]}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": message}}).encode()

    def post(headers, content=body):
        return acme.request("POST", path, headers=headers, content=content)

    signed = peer.sign("scout", ACME + path, body)
    assert post(signed).json()["result"]["artifacts"][0]["parts"][0]["text"] == "echo: hello"
    assert post(signed).status_code == 401, "a replay"
    assert post(peer.sign("scout", ACME + path, body), body + b" ").status_code == 401, "another body"
    assert post(peer.sign("other", ACME + path, body)).status_code == 403
