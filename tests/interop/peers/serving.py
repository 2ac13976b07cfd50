"""What the scripted agents share. The text of a message picks their behaviour:

stream N   one artifact in N chunks
ask        asks a question, and echoes the answer
wait       works until it is cancelled
otherwise  echoes the text
"""

import socket
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

CHUNK_SECONDS = 0.02
QUESTION = "which one?"


def serve(app_at: Callable[[str], ASGIApp]) -> None:
    """Serves on a free loopback port, whose URL is the first line of output."""
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(url, flush=True)
    uvicorn.Server(uvicorn.Config(app_at(url), log_level="warning")).run([listener])
