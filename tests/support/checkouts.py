"""Copies of this repository with few scenarios, and changes to them that the gate must refuse."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from leakline.models.elmo import files as elmo

ROOT = Path(__file__).resolve().parents[2]
KEPT = ("scenarios/gadgets/pair.toml", "scenarios/gadgets/reference.py")
KERNEL = "core/src/masking/pair_m4.S"
ENTRY = "function lk_pair_and_m4\n"
BUDGETED = "scenarios/gadgets/budgeted.toml"

slow = pytest.mark.skipif(
    not os.environ.get("LEAKLINE_TEST_DOCKER"), reason="slow: `make test-docker` runs it"
)


def elmo_folder():
    """Named to every `leakline setup` in these tests, so that none of them downloads it again."""
    return elmo.folder().resolve()


def git(directory, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.check_output(command, cwd=directory, text=True).strip()


def narrowed_copy(target):
    """The working tree with one family of gadgets, and one scenario that has a tight budget."""
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file() and (name in KEPT or not name.startswith("scenarios/")):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)
    (target / BUDGETED).write_text(
        """\
profile = "quick"
function = "lk_pair_and_m4"
library = { directory = "../../core", archive = "m4/liblk.a" }
args = [
  { name = "z", role = "output", type = "u32[2]" },
  { name = "a", role = "public", type = "u32[2]" },
  { name = "b", role = "public", type = "u32[2]" },
  { name = "random", role = "random", type = "u32[1]" },
]
cycles = { budget = 150 }
"""
    )
    return target


def _insert(checkout, lines):
    """Returns the number of the last new line."""
    before, after = (checkout / KERNEL).read_text().split(f"\n{ENTRY}")
    start = f"{before}\n{ENTRY}{lines}"
    (checkout / KERNEL).write_text(start + after)
    return start.count("\n")


def make_leak(checkout):
    """One share overwrites the other. The result stays right."""
    return _insert(checkout, "    ldr r12, [r1]\n    ldr r12, [r1, #4]\n")


def make_slow(checkout):
    return _insert(checkout, "    .rept 200\n    mov r12, #0\n    .endr\n")
