import re
import subprocess
import sys
from http.client import HTTPConnection

import pytest

from support.checkouts import ROOT


@pytest.fixture
def get(tmp_path):
    (tmp_path / "reports").mkdir()
    command = [sys.executable, "-S", ROOT / "docker/serve.py", tmp_path / "reports", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        port = int(re.search(r":(\d+)/", server.stdout.readline())[1])

        def request(path, **headers):
            connection = HTTPConnection("127.0.0.1", port, timeout=30)
            connection.request("GET", path, headers=headers)
            with connection.getresponse() as response:
                return response.status, response.read().decode()

        yield request
        server.terminate()


def test_the_page_waits_until_there_is_a_report(get, tmp_path):
    status, page = get("/")
    assert status == 503 and 'http-equiv="refresh"' in page
    (tmp_path / "reports/report.html").write_text("the report")
    assert get("/") == get("/report.html?again", Host="localhost:8080") == (200, "the report")


def test_only_reports_are_served_and_only_under_local_names(get, tmp_path):
    for name in ("report.json", "reports/report.json", "reports/notes.txt"):
        (tmp_path / name).write_text("{}")
    assert [get(path)[0] for path in ("/report.json", "/../report.json", "/notes.txt")] == [
        200,
        404,
        404,
    ]
    assert get("/report.json", Host="rebound.invalid")[0] == 403
