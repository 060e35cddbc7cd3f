"""ELMO's coefficient files, which are not ours to ship: where they lie and how they get there."""

import hashlib
import os
import tempfile
from pathlib import Path

from leakline.errors import LeaklineError
from leakline.paths import cache_directory, shown

COMMIT = "7c4e2930714a498d08a1b4469acc262f58952fb8"
SOURCE = f"https://raw.githubusercontent.com/sca-research/ELMO/{COMMIT}"
FOLDER_VARIABLE = "LEAKLINE_ELMO_DIR"
COEFFICIENTS = {
    "coeffs.txt": "eb9f7e7a93bc5f1ade232e139a627f7444c0e0fffe30e6caeae337b83523b749",
    "coeffs_LPC.txt": "0527b7126869e2b0c64ca7a2ea3b748ee5d8a5af20a2d4c0bc14b27edde9697d",
    "coeffs_M3.txt": "b044175a281c9324ed330d9df7a74530893241e06a9945d4ee6422646da9e6ed",
}
LICENCE = {"LICENSE.txt": "2b6f9db3362cfe50f861b8f345ed1a7376bf699d251e99944208d7cf1fc3411a"}
MOST_BYTES = 1 << 20
_TIMEOUT = 30  # seconds


class ModelUnavailable(LeaklineError):
    """A model's data is not on this machine. The gate skips such a model."""


def named_folder() -> Path | None:
    name = os.environ.get(FOLDER_VARIABLE)
    return Path(name) if name else None


def folder() -> Path:
    return named_folder() or cache_directory("elmo") / COMMIT


def read_published(name: str) -> bytes:
    file = folder() / name
    if not file.is_file():
        if named_folder():
            raise ModelUnavailable(
                f"{FOLDER_VARIABLE} is {shown(file.parent)}, which has no {name}"
            )
        raise ModelUnavailable(
            f"ELMO's coefficients are not installed: run `leakline setup`, or set {FOLDER_VARIABLE}"
        )
    with file.open("rb") as stream:
        content = stream.read(MOST_BYTES)
    if hashlib.sha256(content).hexdigest() != COEFFICIENTS[name]:
        message = f"its SHA-256 is not that of ELMO's {name} at commit {COMMIT[:7]}"
        raise LeaklineError(message, file=shown(file))
    return content


def download() -> None:
    """Into the cache, and only once every file has arrived with the right digest."""
    contents = {name: _fetch(name, digest) for name, digest in (COEFFICIENTS | LICENCE).items()}
    target = cache_directory("elmo") / COMMIT
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        for name, content in contents.items():
            (draft := Path(scratch, name)).write_bytes(content)
            draft.replace(target / name)


def _fetch(name: str, digest: str) -> bytes:
    import http.client
    import urllib.request  # slow to load, and only needed here

    url = f"{SOURCE}/{name}"
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT) as response:
            content: bytes = response.read(MOST_BYTES)
    except (OSError, http.client.HTTPException) as error:
        raise LeaklineError(f"could not download {url}: {error}") from error
    if hashlib.sha256(content).hexdigest() != digest:
        raise LeaklineError(f"{url} does not have the SHA-256 {digest}")
    return content
