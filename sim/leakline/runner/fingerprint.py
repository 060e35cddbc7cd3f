"""Digests of what decides a result: for the cache, for shards and for comparing two runs."""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from pathlib import Path

import leakline
from leakline.errors import LeaklineError
from leakline.firmware.elf import Firmware
from leakline.gates.context import Options
from leakline.runner.settings import plain, settings_of
from leakline.scenario.reference import files_of
from leakline.scenario.schema import Scenario

# Keys that a gate never reads. Any other key, and any added later, is part of its cache key.
_LABELS = {"description", "profile"}
_UNREAD_KEYS = {
    "correctness": {"cycles", "leakage"},
    "cycles": {"correctness", "leakage"},
    "timing": {"correctness", "cycles", "leakage"},
    "leakage": {"correctness", "cycles"},
}
UNREAD_OPTIONS = {"jobs", "scheduler"}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def model_digests(scenario: Scenario) -> dict[str, str]:
    """By model. One whose files cannot be found has none: its gate will say why."""
    if scenario.leakage is None:
        return {}
    from leakline.gates.leakage import model_files

    digests = {}
    for choice in scenario.leakage.choices:
        alone = scenario.leakage.model_copy(update={"choices": (choice,)})
        with contextlib.suppress(LeaklineError, OSError):
            files = model_files(scenario.model_copy(update={"leakage": alone}))
            digests[str(plain(choice.name))] = digest(_contents(files))
    return digests


def subject_digest(scenario: Scenario, firmware: Firmware) -> str:
    """What is judged, and against what. Equal on any two machines that build the same image."""
    return digest(
        [
            firmware.digest,
            settings_of(scenario),
            _contents(files_of(scenario)),
        ]
    )


def result_key(
    gate: str, scenario: Scenario, firmware: Firmware, options: Options, tools: object
) -> str:
    unread = _LABELS | _UNREAD_KEYS.get(gate, set())
    unread_options = UNREAD_OPTIONS | ({"traces"} if "leakage" in unread else set())
    if "correctness" in unread:
        scenario = scenario.model_copy(update={"correctness": None})
    return digest(
        {
            "gate": gate,
            "name": scenario.name,  # seeds the inputs
            "settings": {k: v for k, v in settings_of(scenario).items() if k not in unread},
            "image and board": firmware.digest,
            "source names": _contents([firmware.path]),
            "references": _contents(files_of(scenario)),
            "models": None if "leakage" in unread else model_digests(scenario),
            "options": {k: v for k, v in asdict(options).items() if k not in unread_options},
            "directory": Path.cwd(),  # findings name files relative to it
            "tools": [tools, os.environ.get("LEAKLINE_VECTORS")],
            "installation": installation_digest(),
        }
    )


@cache
def installation_digest() -> str:
    """Our version and files, native ones included, and the versions of all that a reference or
    an engine might import."""
    own = sorted(
        file
        for root in leakline.__path__
        for file in Path(root).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    )
    own += map(Path, filter(None, [os.environ.get("LEAKLINE_NATIVE")]))
    others = sorted({info.name for root in sys.path for info in Path(root).glob("*.dist-info")})
    return digest([leakline.__version__, sys.version, _contents(own), others])


def _contents(files: Iterable[Path]) -> list[tuple[str, str]]:
    return [(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files]
