"""Mocks of the clouds' front doors. Each checks a request's path and credential, and passes it to an agent."""

import json
import re
import threading
import uuid
from base64 import b64encode
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

import httpx
import jwt
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

Json = dict[str, Any]
CARD_PATH = "/.well-known/agent-card.json"


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]


def refusal(status: int, message: str) -> httpx.Response:
    return httpx.Response(status, json={"message": message})


class Handler(BaseHTTPRequestHandler):
    server: "Cloud"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        response = self.server.answer(request)
        self.send_response(response.status_code)
        self.send_header("Content-Type", response.headers.get("Content-Type", "text/plain"))
        self.end_headers()
        for piece in response.iter_bytes():
            self.wfile.write(piece)
        response.close()

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Cloud(ThreadingHTTPServer):
    """Serves on a free loopback port until its `with` block ends."""

    #: What the recipe's command reads from standard input.
    secret: str

    def __init__(self, agent_url: str) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.agent = httpx.Client(base_url=agent_url, trust_env=False, timeout=60)
        self.token = uuid.uuid4().hex
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.agent.close()
        self.server_close()

    def answer(self, request: Request) -> httpx.Response:
        raise NotImplementedError

    def forward(self, request: Request, path: str) -> httpx.Response:
        headers = {name: request.headers[name] for name in ("Content-Type", "A2A-Version") if name in request.headers}
        forwarded = self.agent.build_request(request.method, path, headers=headers, content=request.body)
        return self.agent.send(forwarded, stream=True)

    def card(self, **interface: str) -> Json:
        """The agent's card, with these members in each of its interfaces."""
        card: Json = self.agent.get(CARD_PATH).json()
        for listed in card.get("supportedInterfaces", [card]):
            listed.update(interface)
        return card

    def issue_token(self) -> httpx.Response:
        return httpx.Response(200, json={"access_token": self.token, "token_type": "Bearer", "expires_in": 3599})

    def has_token(self, request: Request) -> bool:
        return bool(request.headers["Authorization"] == f"Bearer {self.token}")


class AgentCore(Cloud):
    BASE = "/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aus-east-1%3A123456789012%3Aruntime%2Ftides-AbC123/invocations"
    SESSION = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
    secret = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"

    def __init__(self, agent_url: str, session_token: str | None = None) -> None:
        self.credentials = Credentials("AKIAIOSFODNN7EXAMPLE", self.secret, session_token)
        #: Answers for the next invocations, in place of the agent's.
        self.faults: list[httpx.Response] = []
        super().__init__(agent_url)

    def answer(self, request: Request) -> httpx.Response:
        if not self.is_signed(request):
            return refusal(403, "The request signature we calculated does not match the signature you provided.")
        if not 33 <= len(request.headers.get(self.SESSION, "")) <= 256:
            return refusal(400, "The session id must have 33 to 256 characters.")
        path, _, query = request.target.partition("?")
        route = (request.method, path.removesuffix("/"), query)
        if route == ("GET", self.BASE + CARD_PATH, "qualifier=DEFAULT"):
            return httpx.Response(200, json=self.card(url="http://localhost:9000/"))
        if route == ("POST", self.BASE, "qualifier=DEFAULT"):
            return self.faults.pop(0) if self.faults else self.forward(request, "/")
        return refusal(404, "UnknownOperationException")

    def is_signed(self, request: Request) -> bool:
        """Whether botocore writes the same `Authorization` for the headers that this one names."""
        authorization = request.headers.get("Authorization", "")
        listed = re.search(r"SignedHeaders=([^,]+)", authorization)
        if not listed or request.headers["X-Amz-Security-Token"] != self.credentials.token:
            return False
        headers = {name: request.headers[name] for name in listed[1].split(";")}
        again = AWSRequest(request.method, self.url + request.target, headers, request.body)
        again.context["timestamp"] = request.headers["X-Amz-Date"]
        signer = SigV4Auth(self.credentials, "bedrock-agentcore", "us-east-1")
        signature = signer.signature(signer.string_to_sign(again, signer.canonical_request(again)), again)
        expected = f"Credential={signer.scope(again)}, SignedHeaders={listed[1]}, Signature={signature}"
        return authorization == f"AWS4-HMAC-SHA256 {expected}" and self.SESSION.lower() in headers

    def sessions(self, method: str) -> list[str]:
        return [request.headers[self.SESSION] for request in self.requests if request.method == method]


class AgentEngine(Cloud):
    BASE = "/v1beta1/projects/my-project/locations/us-central1/reasoningEngines/1234567890/a2a"
    ACCOUNT = "postern@my-project.iam.gserviceaccount.com"

    def __init__(self, agent_url: str, card_route: str) -> None:
        self.card_route = card_route
        self.key = rsa.generate_private_key(65537, 2048)
        super().__init__(agent_url)
        pem = self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        key_file = {"type": "service_account", "private_key_id": "k1", "private_key": pem.decode()}
        self.secret = json.dumps(key_file | {"client_email": self.ACCOUNT, "token_uri": f"{self.url}/token"}, indent=2)

    def answer(self, request: Request) -> httpx.Response:
        if request.path == "/token":
            return (
                self.issue_token() if self.is_granted(request) else httpx.Response(400, json={"error": "invalid_grant"})
            )
        if not request.path.startswith(self.BASE + "/"):
            return httpx.Response(404, html="<title>Error 404 (Not Found)</title>")
        if not self.has_token(request):
            return httpx.Response(401, json={"error": {"code": 401, "message": "Missing credential."}})
        route = request.path.removeprefix(self.BASE)
        if route == self.card_route:
            # As it was before the agent was deployed.
            stated = self.url + self.BASE.replace("1234567890", "test-agent-engine")
            return httpx.Response(200, json=self.card(url=stated, tenant="unrouted"))
        if re.match(r"(/v1)?/(message:|tasks/)", route):
            return self.forward(request, route)
        return httpx.Response(400, json={"error": {"code": 400, "message": "No such route."}})

    def is_granted(self, request: Request) -> bool:
        form = dict(parse_qsl(request.body.decode()))
        assertion, audience = form["assertion"], f"{self.url}/token"
        claims = jwt.decode(assertion, self.key.public_key(), ["RS256"], audience=audience, issuer=self.ACCOUNT)
        return bool(
            form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
            and jwt.get_unverified_header(assertion)["kid"] == "k1"
            and claims["scope"] == "https://www.googleapis.com/auth/cloud-platform"
            and claims["exp"] - claims["iat"] <= 3600
        )


class Foundry(Cloud):
    BASE = "/api/projects/my-project/agents/winds/endpoint/protocols/a2a"
    secret = "entra-client-secret"

    def answer(self, request: Request) -> httpx.Response:
        if request.path == "/my-tenant-id/oauth2/v2.0/token":
            return (
                self.issue_token()
                if self.is_granted(request)
                else httpx.Response(401, json={"error": "invalid_client"})
            )
        if not self.has_token(request):
            return httpx.Response(401, json={"error": {"code": "PermissionDenied", "message": "No valid token."}})
        if (request.method, request.path) == ("GET", f"{self.BASE}/agentCard/v1.0"):
            return httpx.Response(200, json=self.card(url=self.url + self.BASE) | {"capabilities": {}})
        if (request.method, request.path, request.headers["A2A-Version"]) == ("POST", self.BASE, "1.0"):
            return self.forward(request, "/")
        return httpx.Response(404, json={"error": {"code": "NotFound", "message": "No such route."}})

    def is_granted(self, request: Request) -> bool:
        basic = b64encode(f"my-application-id:{self.secret}".encode()).decode()
        wanted = {"grant_type": "client_credentials", "scope": "https://ai.azure.com/.default"}
        return request.headers["Authorization"] == f"Basic {basic}" and dict(parse_qsl(request.body.decode())) == wanted
