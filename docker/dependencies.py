"""Prints what pyproject.toml requires, with the extra `cluster`, as a requirements file."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
print(*project["dependencies"], *project["optional-dependencies"]["cluster"], sep="\n")
