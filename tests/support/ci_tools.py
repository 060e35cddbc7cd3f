"""act, the workflow linters and Compose: conda-forge's builds, kept in the per-user cache."""

import asyncio
import fcntl
import os
import shutil

import pytest

from leakline.paths import cache_directory

VERSIONS = {
    "act": "0.2.87",
    "actionlint": "1.7.12",
    "docker-compose": "5.5.1",
    "shellcheck": "0.11.0",
    "zizmor": "1.23.1",
}


def tool(name):
    """The program. A plain `make test` downloads nothing, and skips what it lacks."""
    prefix = cache_directory("test-tools") / f"{name}-{VERSIONS[name]}"
    with (prefix.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            if not (os.environ.get("CI") or os.environ.get("LEAKLINE_TEST_DOCKER")):
                pytest.skip(f"needs {name}, which `make test-docker` installs")
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(f"{name}=={VERSIONS[name]}", prefix))
            (prefix / "complete").touch()
    return prefix / "bin" / name


async def _install(package, prefix):
    import rattler

    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        [package],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
