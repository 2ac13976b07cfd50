"""deploy/compose without containers: its replicas' variables and its nginx.conf, on loopback."""

import base64
import json
import secrets
import socket
import ssl
import subprocess
from pathlib import Path

import httpx
import yaml
from gateway import BINARY, ENVIRONMENT, Api, eventually

COMPOSE = Path(__file__).parents[2] / "deploy/compose"
SERVICES = yaml.safe_load((COMPOSE / "compose.yaml").read_text())["services"]
HOSTS = ["acme.test", "globex.test"]

_PORT_HOLDERS: list[socket.socket] = []


def free_address() -> str:
    """An address that nothing else is given. Linux lets a listener share it with the socket that only holds it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _PORT_HOLDERS.append(holder)
    return f"127.0.0.1:{holder.getsockname()[1]}"


def wait_for_success(url: str) -> None:
    eventually(lambda: httpx.get(url, trust_env=False, timeout=60).is_success)


def wait_for_port(address: str, process: subprocess.Popen[bytes]) -> None:
    def listens() -> bool:
        assert process.poll() is None, f"{process.args!r} has ended"
        host, port = address.split(":")
        with socket.socket() as probe:
            return probe.connect_ex((host, int(port))) == 0

    eventually(listens)


def issue_certificates(folder: Path) -> Path:
    """Makes the files that nginx.conf names, and returns the certificate of the authority that signed them."""
    folder.mkdir()
    names = ",".join(["IP:127.0.0.1", *(f"DNS:{host}" for host in HOSTS)])
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1"
    signed = f"-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName={names}"
    for options in [
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        f"-subj /CN=proxy -keyout privkey.pem -out fullchain.pem {signed}",
    ]:
        subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)
    return folder / "ca.pem"


class Replica:
    def __init__(self, service: str, disk: Path, variables: dict[str, str]) -> None:
        self.compose_address = f"{SERVICES[service]['networks']['default']['ipv4_address']}:7700"
        self.address = free_address()
        self._disk = disk
        self._variables = SERVICES[service]["environment"] | variables | {"POSTERN_LISTEN": self.address}

    def start(self) -> None:
        self._process = subprocess.Popen([BINARY, "serve"], cwd=self._disk, env=ENVIRONMENT | self._variables)
        wait_for_port(self.address, self._process)
        wait_for_success(f"http://{self.address}/readyz")

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()


class Proxy:
    def __init__(self, folder: Path, address: str, replicas: list[Replica]) -> None:
        config = (COMPOSE / "nginx.conf").read_text()
        moves = {replica.compose_address: replica.address for replica in replicas}
        for old, new in {"/tmp/": f"{folder}/", "listen 443": f"listen {address}", **moves}.items():
            assert old in config, f"nginx.conf has no {old}"
            config = config.replace(old, new)
        # Only a privileged process may raise its limit of open files.
        config = config.replace("worker_rlimit_nofile", "#")
        (folder / "nginx.conf").write_text(config)
        with (folder / "access.log").open("w") as log:
            command = ["nginx", "-c", str(folder / "nginx.conf"), "-g", "daemon off;"]
            self._process = subprocess.Popen(command, stdout=log)
        wait_for_port(address, self._process)

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()


class Tenant(Api):
    """One tenant, reached through the proxy by its host name."""

    def __init__(self, proxy: str, authority: Path, host: str, admin_token: str) -> None:
        trust = ssl.create_default_context(cafile=authority)
        self.http = httpx.Client(
            base_url=f"https://{proxy}", headers={"Host": host}, verify=trust, trust_env=False, timeout=150
        )
        self.admin_token = admin_token
        self.proxy, self.authority, self.host = proxy, authority, host


def variables(database_url: str, proxy: str, authority: Path) -> dict[str, str]:
    """What an operator's .env supplies, and the way from a replica to the proxy."""
    routes = ", ".join(f"{json.dumps(host)} = {json.dumps(proxy)}" for host in HOSTS)
    return {
        "POSTERN_PUBLIC_URL": f"https://{HOSTS[0]}",
        "POSTERN_DATABASE_URL": database_url,
        "POSTERN_MASTER_KEY": base64.b64encode(secrets.token_bytes(32)).decode(),
        "POSTERN_ADMIN_TOKEN": secrets.token_hex(32),
        "POSTERN_EGRESS__CA_FILE": str(authority),
        "POSTERN_EGRESS__CONNECT_TO": f"{{{routes}}}",
    }
