"""The values at which arithmetic goes wrong, and which correctness cases get them.

Random and boundary cases alternate after the first four, so that a routine which is too long
for many cases still sees both.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakline.scenario import limits
from leakline.scenario.arguments import Argument
from leakline.scenario.streams import Rows

CORNER_CASES = 4
_PRODUCT_CASES = 128
_FACES = limits.BOUNDARY_VALUES  # how many outcomes of a die stand for each group of values


def nearest_to(value: int, ends: tuple[int, int]) -> int:
    return min(max(value, ends[0]), ends[1])


def _within(candidates: list[int], ends: tuple[int, int]) -> list[int]:
    return [value for value in dict.fromkeys(candidates) if ends[0] <= value <= ends[1]]


def _corners(ends: tuple[int, int]) -> list[int]:
    return [nearest_to(0, ends), ends[1], ends[0], nearest_to(1, ends)]


def _edges(ends: tuple[int, int]) -> list[int]:
    low, high = ends
    middle = (low + high) // 2
    return _within([*_corners(ends), -1, low + 1, high - 1, middle, middle + 1], ends)


def _powers(ends: tuple[int, int]) -> list[int]:
    powers = [1 << bit for bit in range(64)]
    return _within([*powers, *(p - 1 for p in powers), *(-p for p in powers)], ends) or [ends[0]]


def principal_values(argument: Argument) -> list[int]:
    """The few values that are tried in every combination with those of other arguments."""
    ends = argument.value_range
    usual = [*_corners(ends), -1] if argument.usual_boundaries else []
    return _within([*argument.boundary, *usual], ends)


def _cases(rows: Rows) -> NDArray[np.int64]:
    return np.arange(rows.first, rows.first + rows.count)


def is_mixed(rows: Rows) -> NDArray[np.bool_]:
    mixed: NDArray[np.bool_] = (_cases(rows) >= CORNER_CASES) & (_cases(rows) % 2 == 1)
    return mixed


def has_boundary_masks(rows: Rows) -> NDArray[np.bool_]:
    """Half of the mixed cases, by chance so that they fall in step with no list of values."""
    chosen: NDArray[np.bool_] = is_mixed(rows) & (rows.named("masked").below(2, 1)[:, 0] == 1)
    return chosen


def _mix(
    groups: list[list[int]], chosen: NDArray[np.bool_], rows: Rows, values: NDArray[Any]
) -> None:
    """Take each element of the `chosen` rows from one of the groups, or leave it random."""
    dice = rows.named("mixture").bits(values.shape[1], np.dtype("<u2"))[chosen]
    faces = np.concatenate([np.resize(np.array(g, values.dtype), _FACES) for g in groups])
    dice %= len(faces) + _FACES
    mixed = np.where(dice < len(faces), faces.take(dice, mode="clip"), values[chosen])
    level = rows.named("level").below(4, 1)[chosen, 0] == 0  # all elements the same
    mixed[level] = mixed[level, :1]
    values[chosen] = mixed


def mix_values(argument: Argument, stride: int, rows: Rows, values: NDArray[Any]) -> None:
    """Overwrite the boundary cases among random `values` (count, n).

    `stride` is the number of combinations of principal values of the arguments before this one.
    """
    ends, own = argument.value_range, list(argument.boundary)
    groups = [own] * 3 if own else []
    if argument.usual_boundaries:
        groups += [*[_edges(ends)] * 5, *[_powers(ends)] * 2]
    if not groups:
        return
    cases, mixed = _cases(rows), is_mixed(rows)
    _mix(groups, mixed, rows, values)

    # Three kinds of mixed case take turns: every value once, every combination, the mixture.
    step, kind = np.divmod((cases - CORNER_CASES) // 2, 3)
    elements = np.arange(values.shape[1])
    every = np.array(list(dict.fromkeys(v for group in groups for v in group)), values.dtype)
    chosen = mixed & (kind == 0) & (step < len(every))
    values[chosen] = every[(step[chosen, None] + elements) % len(every)]
    principal = np.array(principal_values(argument), values.dtype)
    if stride * len(principal) <= _PRODUCT_CASES:
        chosen = mixed & (kind == 1) & (step < _PRODUCT_CASES)
        values[chosen] = principal[step[chosen, None] // stride % len(principal)]
    if argument.usual_boundaries:
        chosen = cases < CORNER_CASES
        values[chosen] = np.array(_corners(ends), values.dtype)[cases[chosen], None]


def mix_masks(
    ends: tuple[int, int], chosen: NDArray[np.bool_], rows: Rows, masks: NDArray[Any]
) -> None:
    """Overwrite the `chosen` rows of random `masks` (count, n)."""
    _mix([_edges(ends), _edges(ends), _powers(ends)], chosen, rows, masks)
