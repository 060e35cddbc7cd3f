"""Expands [matrix] into one table per combination."""

import itertools
import math
import re
from typing import Any

from leakline.scenario import limits
from leakline.scenario.document import Document, Key, nearest

PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w-]*)(?:\.([A-Za-z_][\w-]*))?\}")
_ABSENT = object()
_MOST_SUBSTITUTIONS = 100_000


def expand(document: Document) -> list[dict[str, Any]]:
    """The file's variants, each with its name."""
    table = {"name": document.path.stem} | document.table
    if "matrix" not in table:
        return [table]
    axes = _axes(document, table.pop("matrix"))
    named = "name" in document.table and PLACEHOLDER.search(str(table["name"]))
    used: set[tuple[str, str | None]] = set()
    variants = []
    for entries in itertools.product(*axes.values()):
        choice = _Choice(document, axes, dict(zip(axes, entries, strict=True)), used)
        variant = choice.fill(table, ())
        if not named:
            labels = [_label(entry) for entry in entries]
            variant["name"] = choice.fill("-".join([_text(table["name"]), *labels]), ("name",))
        variants.append(variant)
    _refuse_unused(document, axes, used)
    return variants


def _axes(document: Document, matrix: object) -> dict[str, list[Any]]:
    if not isinstance(matrix, dict) or not matrix:
        raise document.error(("matrix",), "must be a table of lists")
    axes = {key: value if isinstance(value, list) else [value] for key, value in matrix.items()}
    for key, entries in axes.items():
        if not entries:
            raise document.error(("matrix", key), "is empty, so nothing would be judged")
    count = math.prod(map(len, axes.values()))
    if count > limits.VARIANTS:
        message = f"has {count:,} variants; the limit is {limits.VARIANTS:,}"
        raise document.error(("matrix",), message)
    return axes


def _refuse_unused(
    document: Document, axes: dict[str, list[Any]], used: set[tuple[str, str | None]]
) -> None:
    """A misspelt field would otherwise drop its budget or gate without a word."""
    for key, entries in axes.items():
        if (key, None) in used:
            continue
        fields = sorted(field for axis, field in used if axis == key and field)
        if not fields:
            raise document.error(("matrix", key), f'is never used; write "{{{key}}}" somewhere')
        for index, entry in enumerate(entries):
            for field in entry:
                if field not in (*fields, "name"):
                    message = "is never used" + nearest(field, fields)
                    raise document.error(("matrix", key, index, field), message)


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _label(entry: object) -> str:
    if isinstance(entry, dict):
        return _label(entry.get("name", next(iter(entry.values()), "")))
    return "-".join(map(_label, entry)) if isinstance(entry, list) else _text(entry)


class _Choice:
    """One entry of each list. Entries may have placeholders themselves."""

    def __init__(
        self,
        document: Document,
        axes: dict[str, list[Any]],
        entries: dict[str, Any],
        used: set[tuple[str, str | None]],
    ) -> None:
        self._document = document
        self._axes = axes
        self._entries = entries
        self._used = used
        self._open: list[str] = []
        self._substitutions = 0

    def fill(self, value: Any, key: Key) -> Any:
        if isinstance(value, dict):
            filled = {name: self.fill(item, (*key, name)) for name, item in value.items()}
            return {name: item for name, item in filled.items() if item is not _ABSENT}
        if isinstance(value, list):
            items = []
            for index, item in enumerate(value):
                new = self.fill(item, (*key, index))
                items += new if isinstance(item, str) and isinstance(new, list) else [new]
            return self._bounded([item for item in items if item is not _ABSENT], key)
        if not isinstance(value, str):
            return value
        if whole := PLACEHOLDER.fullmatch(value):
            return self._look_up(whole, key)
        return self._bounded(PLACEHOLDER.sub(lambda part: self._as_text(part, key), value), key)

    def _bounded(self, value: Any, key: Key) -> Any:
        if len(value) > limits.FILE_BYTES or self._substitutions > _MOST_SUBSTITUTIONS:
            raise self._document.error(key, "grows too large when the matrix is expanded")
        return value

    def _as_text(self, match: re.Match[str], key: Key) -> str:
        value = self._look_up(match, key)
        if value is _ABSENT or isinstance(value, dict | list):
            message = (
                f"{match[0]} must be a string or number in every entry, to be part of a string"
            )
            raise self._document.error(key, message)
        return _text(value)

    def _look_up(self, match: re.Match[str], key: Key) -> Any:
        axis, field = match.groups()
        if axis not in self._entries:
            if key == ("description",):
                return match[0]
            raise self._document.error(key, f"[matrix] has no `{axis}`{nearest(axis, self._axes)}")
        self._used.add((axis, field))
        self._substitutions += 1
        value = self._entries[axis]
        if field:
            if not all(isinstance(entry, dict) for entry in self._axes[axis]):
                raise self._document.error(key, f"{match[0]} needs tables in `matrix.{axis}`")
            fields = sorted({name for entry in self._axes[axis] for name in entry})
            if field not in fields:
                message = f"`matrix.{axis}` has no field `{field}`{nearest(field, fields)}"
                raise self._document.error(key, message)
            value = value.get(field, _ABSENT)
        if match[0] in self._open or len(self._open) > 8:
            raise self._document.error(key, f"{match[0]} refers to itself, or nests too deeply")
        self._open.append(match[0])
        value = self.fill(value, key)
        self._open.pop()
        return value
