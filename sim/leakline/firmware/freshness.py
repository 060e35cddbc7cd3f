"""Notices the changes to a library that make, which compares timestamps, would miss."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leakline.firmware import cache
from leakline.paths import cache_directory, write_atomically

_SOURCES = (".c", ".h", ".s", ".inc", ".mk")
_MANIFEST = "leakline-sources.json"


@contextmanager
def watching(directory: Path, build: Path) -> Iterator[bool]:
    """Run make inside. It yields whether make must be told to rebuild everything."""
    manifest, listed = build / _MANIFEST, _prerequisites(directory, build)
    before = _identities(directory, listed)
    known = None
    with suppress(OSError, ValueError):
        known = json.loads(manifest.read_text(encoding="utf-8"))
    is_stale = not isinstance(known, dict) or _escapes_make(known, before, listed, build)
    if is_stale:
        manifest.unlink(missing_ok=True)
    yield is_stale
    if before != known or is_stale:
        # Make may write logs and the like. A source that changed meanwhile must count as changed.
        after = _identities(directory, _prerequisites(directory, build))
        sources = {file: identity for file, identity in before.items() if _is_source(file)}
        write_atomically(manifest, json.dumps(after | sources))


def _escapes_make(
    known: dict[str, str], present: dict[str, str], listed: set[str], build: Path
) -> bool:
    """A changed file is older than the products, or is a source that no depfile names."""
    changed = [file for file, identity in present.items() if known.get(file, identity) != identity]
    gone = [file for file in known.keys() - present.keys() if _is_source(file)]
    if not changed and not gone:
        return False
    products = [file for file in build.rglob("*") if file.is_file() and file.name != "lock"]
    built = max(file.stat().st_mtime_ns for file in products)
    return bool(gone) or any(
        Path(file).stat().st_mtime_ns <= built or (_is_source(file) and file not in listed)
        for file in changed
    )


def _is_source(file: str) -> bool:
    return file.lower().endswith(_SOURCES)


def _identities(directory: Path, listed: set[str]) -> dict[str, str]:
    """Sources by content. Other files may be huge, so they go by what replacing one changes."""
    identities = {}
    for file in {*_files_below(directory), *listed}:
        with suppress(OSError):
            status = Path(file).stat()
            facts = f"{status.st_ino} {status.st_size} {status.st_ctime_ns}"
            is_read = _is_source(file) and Path(file).is_file()
            identities[file] = str(cache.content_hash(file)) if is_read else facts
    return identities


def _files_below(directory: Path) -> Iterator[str]:
    own_cache = cache_directory("library").parent
    for folder, inner, names in os.walk(directory.resolve()):
        if "pyvenv.cfg" in names or Path(folder) == own_cache:
            inner.clear()
            continue
        inner[:] = [name for name in inner if not name.startswith((".", "__pycache__"))]
        yield from (str(Path(folder, name)) for name in names if not name.startswith("."))


def _prerequisites(directory: Path, build: Path) -> set[str]:
    """What the compiler's depfiles below `build` name, also outside the directory."""
    root = directory.resolve()
    files = {file for rules in build.rglob("*.d") for file in cache.prerequisites(rules, root)}
    return {os.path.realpath(file) for file in files}
