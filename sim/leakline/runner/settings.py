"""A scenario's keys as plain JSON."""

import os
from pathlib import Path

from pydantic import BaseModel, JsonValue

from leakline.paths import shown
from leakline.scenario.schema import Scenario


def settings_of(scenario: Scenario) -> dict[str, JsonValue]:
    """Every key of the scenario, with paths that are the same in any checkout."""
    return {key: plain(value) for key, value in scenario if key not in ("file", "name")}


def plain(value: object) -> JsonValue:
    match value:
        case BaseModel():
            fields = type(value).model_fields
            return {fields[key].alias or key: plain(item) for key, item in value}
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
        case tuple() | list():
            return [plain(item) for item in value]
        case Path():
            return shown(value)
        case str():
            return value.replace(f"{Path.cwd()}{os.sep}", "", 1) if value[:1] == os.sep else value
        case None | int() | float():
            return value
    return str(value)
