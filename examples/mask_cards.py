"""A check that masks payment card numbers, in text and in data. It needs only Python.

python3 mask_cards.py 7801
postern check add cards http://127.0.0.1:7801 --stage message,answer
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# Digits in one run, or in groups with a space or a dash between.
DIGITS = re.compile(r"\d+(?:[ -]\d+)*", re.ASCII)
GROUP = re.compile(r"\d+", re.ASCII)
LENGTHS = range(13, 20)


def passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(number // 10 + number % 10 for number in doubled) % 10 == 0


def mask_run(run: re.Match[str]) -> str:
    """Tries each stretch of whole groups, since a date or an amount may stand next to the number."""
    text, groups = run.group(), list(GROUP.finditer(run.group()))
    for start, first in enumerate(groups):
        digits = ""
        for last in groups[start : start + LENGTHS.stop]:
            digits += last.group()
            if len(digits) in LENGTHS and passes_luhn(digits):
                end = last.end() - min(4, len(last.group()))
                text = text[: first.start()] + re.sub(r"\d", "*", text[first.start() : end]) + text[end:]
    return text


def masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: masked(member) for key, member in value.items()}
    if isinstance(value, list):
        return [masked(item) for item in value]
    if isinstance(value, (str, int)):
        text = DIGITS.sub(mask_run, str(value))
        return value if text == str(value) else text
    return value


def decide(parts: list[dict[str, Any]]) -> dict[str, Any]:
    cleaned = [part | {key: masked(part[key]) for key in ("text", "data") if key in part} for part in parts]
    return {"action": "allow"} if cleaned == parts else {"action": "replace", "parts": cleaned}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        inquiry = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = json.dumps(decide(inquiry["parts"])).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
