import hashlib
import random
from pathlib import Path

import pytest

from support.host_core import host_core
from support.m4_core import m4_core

PROBES = Path(__file__).with_name("keccak_probes.c")
ALGORITHMS = ["shake128", "shake256", "sha3_256", "sha3_512"]  # in the probes' order


@pytest.fixture(params=["host", "m4"])
def core(request):
    return host_core(PROBES) if request.param == "host" else m4_core(PROBES)


def digest(algorithm, message, size):
    if algorithm.startswith("shake"):
        return hashlib.new(algorithm.replace("shake", "shake_"), message).digest(size)
    return hashlib.new(algorithm, message).digest()


def cut(rng, size):
    """Pieces that add up to `size`, with empty, tiny and multi-lane ones, and the end mark."""
    pieces = []
    while size > 0:
        pieces.append(min(size, rng.choice([0, 1, 8, rng.randrange(20), rng.randrange(255)])))
        size -= pieces[-1]
    return [*pieces, 255]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_length_in_any_pieces_matches_hashlib(core, algorithm):
    rng = random.Random(algorithm)
    messages = [rng.randbytes(size) for size in [*range(171), 271, 272, 273, 335, 336, 337]]
    digests = [digest(algorithm, message, rng.randrange(400)) for message in messages]
    pieces = [
        size
        for message, wanted in zip(messages, digests, strict=True)
        for size in cut(rng, len(message)) + cut(rng, len(wanted))
    ]
    out = bytearray(sum(map(len, digests)))
    index = ALGORITHMS.index(algorithm)
    core.call("probe_pieces", index, out, b"".join(messages), bytes(pieces), len(messages))
    assert out == b"".join(digests)


def test_squeezing_by_blocks(core):
    out = bytearray(3 * 168)
    core.call("probe_blocks", out, b"seed", 4)
    assert out == hashlib.shake_128(b"seed").digest(len(out))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_one_call_takes_an_empty_message_or_overwrites_its_input(algorithm):
    core = host_core(PROBES)
    size = len(digest(algorithm, b"", 200))
    sizes = [size] if algorithm.startswith("shake") else []
    buffer = bytearray(size)
    core.call(f"lk_{algorithm}", buffer, *sizes, None, 0)
    assert buffer == digest(algorithm, b"", size)
    wanted = digest(algorithm, buffer, size)
    core.call(f"lk_{algorithm}", buffer, *sizes, buffer, size)
    assert buffer == wanted


@pytest.mark.parametrize(
    ("function", "is_clean"),
    [("lk_keccak_permute_m4", True), ("probe_careless_permute", False)],
)
def test_the_assembly_leaves_nothing_of_the_state_on_the_stack(function, is_clean):
    core, stacks = m4_core(PROBES), []
    for seed in range(2):
        core.call(function, bytearray(random.Random(seed).randbytes(200)))
        stacks.append(core.stack())
    assert (stacks[0] == stacks[1]) == is_clean
