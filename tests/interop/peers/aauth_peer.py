"""Another organisation's server, on PyPI's `aauth`: it signs calls, publishes its keys, and verifies calls to it.

An issuer is an https name without a port, so the peer is called https://peer.test and listens on loopback.
The library spells the `Signature` field in base64url, where RFC 9421 has standard base64.
"""

import base64
import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import aauth
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

Json = dict[str, Any]

HOST = "peer.test"
ISSUER = f"https://{HOST}"
BODY_COMPONENTS = ["content-digest", "content-type"]
KID = "only"

CARD = {
    "name": "Peer",
    "description": "Says who called",
    "version": "1",
    "supportedInterfaces": [{"url": f"{ISSUER}/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
    "capabilities": {},
    "defaultInputModes": ["text/plain"],
    "defaultOutputModes": ["text/plain"],
    "skills": [{"id": "who", "name": "Who", "description": "Says who called", "tags": ["test"]}],
}


class Peer(ThreadingHTTPServer):
    """Answers a signed A2A send with the identity that it verified. `fetch` reads the caller's documents."""

    def __init__(self, fetch: Callable[[str], Json]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._fetch = fetch
        self._key = Ed25519PrivateKey.generate()
        self.documents: dict[str, Json] = {
            "/.well-known/agent-card.json": CARD,
            "/.well-known/aauth-agent.json": aauth.generate_agent_metadata(ISSUER, f"{ISSUER}/keys"),
            "/keys": {"keys": [aauth.public_key_to_jwk(self._key.public_key(), kid=KID)]},
        }
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def sign(self, agent: str, url: str, body: bytes) -> dict[str, str]:
        """The headers of a POST by `agent`, exactly as the library writes them."""
        key = Ed25519PrivateKey.generate()
        jwk = aauth.public_key_to_jwk(key.public_key())
        token = aauth.create_agent_token(ISSUER, f"aauth:{agent}@{HOST}", jwk, self._key, KID)
        headers = {"Content-Type": "application/json"}
        signer = aauth.AgentRequestSigner(key, agent_token=token)
        signed = signer.sign_request("POST", url, headers, body, additional_signature_components=BODY_COMPONENTS)
        return headers | dict(signed)

    def verify(self, headers: dict[str, str], body: bytes) -> str:
        """The caller's identity, or why the library refused it."""
        label, signature, _ = headers["signature"].split(":")
        respelled = base64.urlsafe_b64encode(base64.b64decode(signature, validate=True)).decode().rstrip("=")
        headers = headers | {"signature": f"{label}:{respelled}:"}

        def keys(issuer: str, document: str, _kid: str) -> Json:
            return self._fetch(self._fetch(f"{issuer}/.well-known/{document}")["jwks_uri"])

        verifier = aauth.RequestVerifier(
            [HOST], keys, resource_id=ISSUER, additional_signature_components=BODY_COMPONENTS
        )
        result = verifier.verify_request("POST", f"{ISSUER}/", headers, body, require_identity=True)
        return str(result["agent_id"] if result["valid"] else result["error"])


class Handler(BaseHTTPRequestHandler):
    server: Peer

    def do_GET(self) -> None:
        if document := self.server.documents.get(self.path):
            self._answer(document)
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        verdict = self.server.verify({name.lower(): value for name, value in self.headers.items()}, body)
        message = {"messageId": "verdict", "role": "ROLE_AGENT", "parts": [{"text": verdict}]}
        self._answer({"jsonrpc": "2.0", "id": json.loads(body)["id"], "result": {"message": message}})

    def _answer(self, document: Json) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())
