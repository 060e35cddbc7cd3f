import os
import re
import shutil
import subprocess

import pytest
from dilithium_py.ml_dsa import ML_DSA_65

from leakline.engines.renode import find_renode
from support.host_core import CORE, run
from support.renode_runs import needs_renode

EXAMPLE = CORE / "examples" / "stm32f407"

# The second machine has no generator: its registers read as zero, as they do without a clock.
SCRIPT = """
emulation SetSeed 1
$elf = @{directory}/example.elf
$uart = @{directory}/working.txt
include @{directory}/load.resc
emulation RunFor "2"
Clear
$elf = @{directory}/example.elf
$uart = @{directory}/dead.txt
include @{directory}/load.resc
sysbus Unregister rng
machine LoadPlatformDescriptionFromString "dead: Memory.ArrayMemory @ sysbus 0x50060800 {{ size: 0x400 }}"
emulation RunFor "2"
Clear
quit
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("example")
    run(["make", "-s", "-C", EXAMPLE, f"BUILD={directory}"])
    return directory


def test_the_example_links_only_the_variants_that_it_names(directory):
    names = run(["arm-none-eabi-nm", directory / "example.elf"])
    assert "full_shuffled" in names and "masked" in names
    assert not re.findall(r"\w*(?:bitwise|swapped|fine_shuffled|group_shuffled)\w*", names)


@needs_renode
def test_the_example_runs_in_renode_and_reports_a_dead_generator(directory):
    for name in ("load.resc", "stm32f407.repl"):
        shutil.copy(EXAMPLE / name, directory)
    (directory / "test.resc").write_text(SCRIPT.format(directory=directory))
    renode = find_renode()
    private = dict.fromkeys(("XDG_CONFIG_HOME", "TMPDIR"), str(directory))
    log = subprocess.run(
        [renode.executable, "--disable-gui", "--console", "--plain", directory / "test.resc"],
        env=os.environ | renode.environment | private | {"DOTNET_EnableDiagnostics": "0"},
        input="quit\n",  # a script's error skips its own `quit`
        capture_output=True,
        text=True,
        timeout=120,
    ).stdout
    assert (directory / "dead.txt").exists(), log

    *steps, public_key, signature, verdict = (directory / "working.txt").read_text().splitlines()
    assert steps == [
        *(f"ML-KEM-768 {step}: ok" for step in ("keygen", "encaps", "decaps")),
        *(f"ML-DSA-65 {step}: ok" for step in ("keygen", "sign", "verify")),
    ]
    assert verdict == "passed"
    public_key = bytes.fromhex(public_key.removeprefix("public key: "))
    signature = bytes.fromhex(signature.removeprefix("signature: "))
    assert ML_DSA_65.verify(public_key, b"hello", signature)
    assert not ML_DSA_65.verify(public_key, b"hullo", signature)

    assert (directory / "dead.txt").read_text().splitlines() == [
        "ML-KEM-768 keygen: error -4",
        "ML-DSA-65 keygen: error -4",
        "FAILED",
    ]
