"""The Python files that some files import, found by reading them rather than running them."""

import ast
import importlib.util
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path


def imported_files(files: Iterable[Path], ignored: tuple[str, ...]) -> set[Path]:
    """Through the present sys.path, and with whole packages. `ignored` are prefixes of paths."""
    found, names = set(files), set[str]()
    waiting = list(found)
    while waiting:
        file = waiting.pop()
        new = _top_level_imports(file.read_bytes()) - names if file.suffix == ".py" else set()
        names |= new
        reached = {each for name in new for each in _files_of(name, ignored)} - found
        found |= reached
        waiting += reached
    return found


@lru_cache(maxsize=256)
def _top_level_imports(source: bytes) -> frozenset[str]:
    names = []
    with suppress(SyntaxError, ValueError):  # running it will say what is wrong
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return frozenset(name.partition(".")[0] for name in names) - {"__main__"}


def _files_of(name: str, ignored: tuple[str, ...]) -> list[Path]:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    own = [spec.origin] if spec.has_location and spec.origin else []
    folders = [
        each for each in spec.submodule_search_locations or () if not each.startswith(ignored)
    ]
    files = [Path(each) for each in own if not each.startswith(ignored)]
    files += [file for folder in folders for file in Path(folder).rglob("*.py")]
    return [file for file in files if file.is_file()]
