"""Serves the reports in one directory, and a page that waits while there is none."""

import argparse
import contextlib
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

HTML = "text/html; charset=utf-8"
TEXT = "text/plain; charset=utf-8"
REPORTS = {
    "report.html": HTML,
    "report.json": "application/json",
    "report.sarif": "application/json",
    "summary.md": TEXT,
    "junit.xml": "application/xml",
}
# Reports quote source code. A foreign page whose name resolves to this machine must not read them.
OWN_NAMES = ("127.0.0.1", "localhost")
WAITING = b"""<!doctype html><meta http-equiv="refresh" content="3"><title>leakline</title>
<body style="font: 16px system-ui, sans-serif; margin: 4em">
<h1>No report yet</h1>
<p>It appears here when the gate has finished. <code>docker compose logs gate</code> shows how far
it is.</p>
"""


class Handler(BaseHTTPRequestHandler):
    def __init__(self, directory: Path, *arguments: Any) -> None:
        self.directory = directory
        super().__init__(*arguments)

    def do_GET(self) -> None:
        name = self.path.partition("?")[0].removeprefix("/") or "report.html"
        if self.headers.get("Host", "").partition(":")[0] not in OWN_NAMES:
            self._answer(HTTPStatus.FORBIDDEN, TEXT, b"Ask for 127.0.0.1 or localhost.\n")
        elif name not in REPORTS:
            self._answer(HTTPStatus.NOT_FOUND, TEXT, f"Try {', '.join(REPORTS)}.\n".encode())
        else:
            try:
                content = (self.directory / name).read_bytes()
            except FileNotFoundError:
                self._answer(HTTPStatus.SERVICE_UNAVAILABLE, HTML, WAITING)
            else:
                self._answer(HTTPStatus.OK, REPORTS[name], content)

    def _answer(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        with contextlib.suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, format: str, *arguments: Any) -> None:
        """The waiting page asks every few seconds, which would bury the gate's output."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--address", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--published-port", help="the port that the user's browser sees")
    options = parser.parse_args()
    handler = partial(Handler, options.directory)
    with ThreadingHTTPServer((options.address, options.port), handler) as server:
        port = options.published_port or server.server_port
        print(f"The report is at http://127.0.0.1:{port}/", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()
