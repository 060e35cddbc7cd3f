"""Docker without a registry: a stand-in for Debian's image, made with debootstrap."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

from support.checkouts import elmo_folder

STAND_IN = "leakline-stand-in:bookworm"
_BUNDLE = "/usr/local/share/host-certificates.crt"


def has_image(name):
    return subprocess.run(["docker", "image", "inspect", name], capture_output=True).returncode == 0


def base_image():
    """The image that LEAKLINE_BASE_IMAGE names, or else the stand-in."""
    if chosen := os.environ.get("LEAKLINE_BASE_IMAGE"):
        return chosen
    if not has_image(STAND_IN):
        _make_stand_in()
    return STAND_IN


def _make_stand_in():
    """It trusts what this machine trusts, so the Dockerfile needs no certificate of its own."""
    assert os.geteuid() == 0 and shutil.which("debootstrap"), (
        "the stand-in takes root and debootstrap; or set LEAKLINE_BASE_IMAGE=debian:bookworm-slim"
    )
    with tempfile.TemporaryDirectory() as scratch:
        root, archive = Path(scratch, "root"), Path(scratch, "root.tar")
        subprocess.run(["debootstrap", "--variant=minbase", "bookworm", root], check=True)
        shutil.copyfile(ssl.get_default_verify_paths().cafile, root / _BUNDLE.lstrip("/"))
        shutil.rmtree(root / "var/cache/apt/archives")
        subprocess.run(["tar", "--create", "--file", archive, "-C", root, "."], check=True)
        settings = [f"--change=ENV {name}={_BUNDLE}" for name in ("PIP_CERT", "SSL_CERT_FILE")]
        settings.append("--change=ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin")
        subprocess.run(["docker", "import", *settings, archive, STAND_IN], check=True)


class Compose:
    """Compose in one checkout, as a project of its own."""

    def __init__(self, checkout, program, project):
        self.checkout, self.command = checkout, [program, "--project-name", project]
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.port = unused.getsockname()[1]
        self.environment = os.environ | {
            "LEAKLINE_BASE_IMAGE": base_image(),
            "LEAKLINE_BUILD_NETWORK": os.environ.get("LEAKLINE_BUILD_NETWORK", "host"),
            "LEAKLINE_ELMO_DIR": str(elmo_folder()),
            "LEAKLINE_PORT": str(self.port),
        }

    def __call__(self, *arguments, **variables):
        done = subprocess.run(
            [*self.command, *arguments],
            cwd=self.checkout,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        print(done.stdout, done.stderr)
        return done

    def inspect(self, service):
        """What Docker knows of each of the service's containers."""
        identities = self("ps", "--all", "--quiet", service).stdout.split()
        return json.loads(subprocess.check_output(["docker", "inspect", *identities]))
