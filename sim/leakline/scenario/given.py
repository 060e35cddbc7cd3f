"""Checks the unmasked inputs that a caller gives by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakline.errors import LeaklineError
from leakline.scenario.document import nearest
from leakline.scenario.schema import Argument, Scenario


def checked_values(scenario: Scenario, given: Mapping[str, object]) -> dict[str, NDArray[Any]]:
    """Only random arguments and those with `fixed` may be left out."""
    arguments = {a.name: a for a in scenario.args if a.role != "output"}
    for name in given:
        if name not in arguments:
            raise LeaklineError(f"{scenario.name} has no input `{name}`{nearest(name, arguments)}")
    for name, argument in arguments.items():
        if name not in given and argument.role != "random" and argument.fixed is None:
            raise LeaklineError(f"{scenario.name} needs the input `{name}`, a {argument.type}")
    return {name: _checked(arguments[name], value) for name, value in given.items()}


def _checked(argument: Argument, value: object) -> NDArray[Any]:
    name, datatype = argument.name, argument.type
    if isinstance(value, bytes | bytearray):
        if len(value) != datatype.size:
            raise LeaklineError(f"`{name}` takes {datatype.size:,} bytes, not {len(value):,}")
        value = np.frombuffer(value, datatype.dtype)
    numbers = np.array(value, object)
    if numbers.shape not in (datatype.shape, (datatype.count,)):
        raise LeaklineError(f"`{name}` is a {datatype}, but its value has shape {numbers.shape}")
    low, high = argument.value_range
    for number in numbers.flat:
        if not isinstance(number, int | np.integer) or not low <= int(number) <= high:
            raise LeaklineError(f"`{name}` takes integers from {low} to {high}, not {number!r}")
    return numbers.astype(datatype.dtype)
