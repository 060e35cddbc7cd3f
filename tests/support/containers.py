"""Docker without a registry: a stand-in for Debian's image, made with debootstrap."""

import os
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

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
