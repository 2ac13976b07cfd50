"""Sends and reads a small task again and again, in a process of its own so that no load delays its clock.

Takes a door's URL and a key. Once its input closes, it prints the time of each request, and how many failed.
"""

import json
import select
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

from .wire import QUESTION, Json, message, rpc

door, key = urlsplit(sys.argv[1]), sys.argv[2]
connection, times_ms, failures = HTTPConnection(door.netloc), list[float](), 0


def call(method: str, params: Json) -> Json:
    headers = {"Authorization": f"Bearer {key}", "A2A-Version": "1.0", "Content-Type": "application/json"}
    began = time.perf_counter()
    connection.request("POST", door.path, json.dumps(rpc(method, params)).encode(), headers)
    reply: Json = json.load(connection.getresponse())
    times_ms.append((time.perf_counter() - began) * 1e3)
    return reply


while not select.select([sys.stdin], [], [], 0.02)[0] or not times_ms:
    sent = call("SendMessage", message(QUESTION))
    failures += "result" not in sent or "result" not in call("GetTask", {"id": sent["result"]["task"]["id"]})
print(json.dumps({"times_ms": times_ms, "failures": failures}))
