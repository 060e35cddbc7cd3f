import subprocess

from support.checkouts import ROOT
from support.ci_tools import tool

INJECTION = """\
on: pull_request
jobs:
  greet:
    runs-on: ubuntu-24.04
    steps:
      - run: echo "${{ github.event.pull_request.title }}"
"""


def lint(*command):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def control(directory):
    file = directory / ".github/workflows/control.yml"
    file.parent.mkdir(parents=True)
    file.write_text(INJECTION)
    return file


def test_actionlint(tmp_path):
    command = [tool("actionlint"), "-shellcheck", tool("shellcheck")]
    assert lint(*command, *ROOT.glob(".github/workflows/*.yml")) == (0, "")
    assert "potentially untrusted" in lint(*command, control(tmp_path))[1]


def test_zizmor(tmp_path):
    command = [tool("zizmor"), "--offline", "--strict-collection", "--persona", "pedantic"]
    status, output = lint(*command, ".github", "ci/action.yml")
    assert status == 0, output
    assert "template-injection" in lint(*command, control(tmp_path))[1]


def test_shellcheck():
    assert lint(tool("shellcheck"), *ROOT.glob("ci/github/*.sh")) == (0, "")
