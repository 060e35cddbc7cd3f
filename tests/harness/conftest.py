import shutil
import subprocess
import sys

import pytest

from leakline.cli import main
from support.projects import COMMAND


@pytest.fixture(scope="session")
def starter_files(tmp_path_factory):
    root = tmp_path_factory.mktemp("starter")
    subprocess.run([*COMMAND, "new", "gadget"], cwd=root, check=True, capture_output=True)
    return root / "gadget"


@pytest.fixture
def gadget(starter_files, tmp_path, monkeypatch):
    """The folder that `leakline new gadget` writes, in the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEAKLINE_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(starter_files, tmp_path / "gadget")


@pytest.fixture
def leakline_command(monkeypatch, capsys):
    """The command in this process, which spares a second of imports each time."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["leakline", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main.main()
        return subprocess.CompletedProcess(arguments, ended.value.code or 0, *capsys.readouterr())

    return run
