"""Build products, kept for as long as everything that went into them stays the same."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from leakline.paths import cache_directory, write_atomically

_DAY = 24 * 3600


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]


def content_hash(path: Path | str) -> str | None:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return None


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Other threads and processes wait. The lock ends with the process, however that ends."""
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def cached(key: str, name: str, make: Callable[[Path], Iterable[Path]]) -> Path:
    """The product of `make`, which writes its argument and returns the files that it looked for.

    A product's folder is named after its contents, so a run never sees its file change.
    """
    directory = cache_directory("build") / key
    manifest = directory / "manifest.json"
    with locked(directory):
        with suppress(OSError, ValueError, TypeError):
            folder, inputs = json.loads(manifest.read_text(encoding="utf-8"))
            product: Path = directory / folder / name
            if all(content_hash(p) == h for p, h in [(product, folder), *inputs]):
                return product
        _remove_unused(directory.parent)
        _remove_unused(cache_directory("library"))
        for outdated in directory.glob("*/"):
            if _age(outdated) > _DAY:
                shutil.rmtree(outdated, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            draft = Path(scratch, name)
            started = Path(scratch).stat().st_mtime_ns
            paths = sorted(set(make(draft)))
            inputs = [(str(path), content_hash(path)) for path in paths]
            product = directory / str(content_hash(draft)) / name
            product.parent.mkdir(exist_ok=True)
            draft.replace(product)
        # A file that was saved during the build may not be what the compiler read.
        if not any(p.exists() and started < p.stat().st_mtime_ns <= time.time_ns() for p in paths):
            write_atomically(manifest, json.dumps([product.parent.name, inputs]))
        return product


@cache
def _remove_unused(root: Path) -> None:
    """Once in a process. Taking a lock rewrites its file, so that tells of the last use."""
    for lock in root.glob("*/lock"):
        if _age(lock) > 30 * _DAY:
            shutil.rmtree(lock.parent, ignore_errors=True)


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return 0


def prerequisites(rules: Path, directory: Path) -> list[Path]:
    """The files that a compiler's rule for make names."""
    text = os.fsdecode(rules.read_bytes()).replace("\\\n", " ") if rules.exists() else ""
    words = re.findall(r"(?:\\[ #]|\S)+", text.partition("\n")[0].partition(": ")[2])
    return [directory / re.sub(r"\\([ #:])|\$(\$)", r"\1\2", word) for word in words]
