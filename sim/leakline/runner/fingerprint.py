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
from leakline.firmware.board import board_of
from leakline.firmware.build import build_firmware
from leakline.firmware.elf import Firmware
from leakline.gates.context import Options
from leakline.models.model import model_file
from leakline.runner.settings import plain, settings_of
from leakline.scenario.reference import files_of
from leakline.scenario.schema import Scenario
from leakline.scenario.usercode import UserFunction

# Keys that a gate never reads. Any other key, and any added later, is part of its cache key.
_LABELS = {"description", "profile"}
_TABLES = {"correctness", "cycles", "leakage", "hiding", "attack"}  # each is read by its gate alone
_GATES_WITH_TRACES = {"leakage", "hiding", "attack"}
UNREAD_OPTIONS = {"jobs", "scheduler"}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def model_digests(scenario: Scenario) -> dict[str, str]:
    """By model. One whose files cannot be found has none: its gate will say why."""
    digests = {}
    for table in filter(None, [scenario.hiding, scenario.attack]):
        with contextlib.suppress(LeaklineError, OSError):
            digests[str(plain(table.model))] = digest(_contents([model_file(table.model)]))
    if scenario.leakage is None:
        return digests
    from leakline.gates.leakage import model_files

    for choice in scenario.leakage.choices:
        alone = scenario.leakage.model_copy(update={"choices": (choice,)})
        with contextlib.suppress(LeaklineError, OSError):
            files = model_files(scenario.model_copy(update={"leakage": alone}))
            digests[str(plain(choice.name))] = digest(_contents(files))
    return digests


def board_digest(scenario: Scenario) -> str | None:
    """Of the board's keys. None if it cannot be read: the build will say why."""
    try:
        return digest(board_of(scenario).model_dump())
    except LeaklineError:
        return None


def subject_digest(scenario: Scenario, firmware: Firmware) -> str:
    """What is judged, and against what. Equal on any two machines that build the same image."""
    return digest(
        [
            firmware.digest,
            settings_of(scenario),
            _contents(_python_files(scenario)),
            _baseline_digest(scenario),
        ]
    )


def _python_files(scenario: Scenario) -> list[Path]:
    targets = [table.values for table in (scenario.hiding, scenario.attack) if table]
    functions = [UserFunction(target, "values function") for target in filter(None, targets)]
    return sorted({*files_of(scenario), *(file for each in functions for file in each.files)})


def _baseline_digest(scenario: Scenario) -> str | None:
    """The hiding gate runs its baseline too, though none of the baseline's own gates."""
    if scenario.hiding is None:
        return None
    from leakline.gates.hiding import baseline_of

    baseline = baseline_of(scenario, scenario.hiding).model_copy(update=dict.fromkeys(_TABLES))
    return digest([baseline.name, subject_digest(baseline, build_firmware(baseline))])


def result_key(
    gate: str, scenario: Scenario, firmware: Firmware, options: Options, tools: object
) -> str:
    unread_options = UNREAD_OPTIONS | (set() if gate in _GATES_WITH_TRACES else {"traces"})
    scenario = scenario.model_copy(update=dict.fromkeys(_TABLES - {gate}))
    return digest(
        {
            "gate": gate,
            "name": scenario.name,  # seeds the inputs
            "settings": {k: v for k, v in settings_of(scenario).items() if k not in _LABELS},
            "image and board": firmware.digest,
            "source names": _contents([firmware.path]),
            "references": _contents(_python_files(scenario)),
            "models": model_digests(scenario),
            "baseline": _baseline_digest(scenario),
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
