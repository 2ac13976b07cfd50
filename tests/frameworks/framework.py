"""What a row of the table means, and how a framework's programs are started."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from gateway import ENVIRONMENT, Json

RECIPES = Path(__file__).parent / "recipes"


@dataclass(frozen=True, kw_only=True)
class Server:
    """A framework's `server` program, which takes PORT."""

    path: str = ""  # of the URL that a person would register
    generations: tuple[str, ...]  # of A2A
    cannot: tuple[str, ...] = ()  # the cases that fail directly; "file/1.0" fails in that generation alone
    settings: dict[str, Json] = field(default_factory=dict)  # for each case that needs more of a remote than its URL
    suffixes: dict[str, str] = field(default_factory=dict)  # if each method has a URL of its own
    reply_data: Callable[[Json, str], Json] | None = None  # if its questions refuse plain text
    long_megabytes: int = 3  # the most that Postern may store of the long answer, which is more if it comes in pieces

    def can(self, case: str, generation: str) -> bool:
        return case not in self.cannot and f"{case}/{generation}" not in self.cannot


@dataclass(frozen=True, kw_only=True)
class Client:
    """A framework's `client` program, which takes URL KEY MODE TEXT [REPLY] and ends with what it shows, in JSON."""

    generation: str
    modes: tuple[str, ...] = ("send", "stream")
    own_modes: tuple[str, ...] = ()  # further ones, which work only with the framework's own server
    doubles_own: bool = False  # called directly, the framework's own server has its answer shown twice
    replies: tuple[str, ...] = ()  # the modes in which it can answer a question
    answers: dict[str, str] = field(default_factory=dict)  # for each mode that needs a command agent to set `answers`


@dataclass(frozen=True, kw_only=True)
class Framework:
    name: str  # of its folder in recipes/
    title: str  # of its section in docs/frameworks.md
    package: str  # whose version that page gives
    server: Server
    client: Client | None = None
    variables: dict[str, str] = field(default_factory=dict)  # that turn its telemetry off

    @property
    def folder(self) -> Path:
        return RECIPES / self.name

    def program(self, role: str) -> Path:
        [program] = self.folder.glob(f"{role}.*")
        return program

    def command(self, role: str, *arguments: str) -> list[str | Path]:
        program = self.program(role)
        python = Path(os.environ["TEST_ENVIRONMENTS"], self.name, "bin/python")
        return [python if program.suffix == ".py" else "node", program, *arguments]

    def environment(self, model_url: str, home: Path) -> dict[str, str]:
        """Inherits only PATH, so that no key or tracing setting of the developer's reaches a framework."""
        model = {"OPENAI_API_KEY": "unused", "OPENAI_BASE_URL": model_url, "OPENAI_API_BASE": model_url}
        private = {"PATH": ENVIRONMENT["PATH"], "HOME": str(home), "DO_NOT_TRACK": "1", "PYTHONUNBUFFERED": "1"}
        return model | private | self.variables

    def run_client(self, model_url: str, home: Path, *arguments: str) -> str:
        """What the client shows at the end."""
        command, variables = self.command("client", *arguments), self.environment(model_url, home)
        shown = json.loads(subprocess.check_output(command, cwd=home, env=variables).splitlines()[-1])
        return " ".join(shown.split())  # some clients put a space between pieces
