"""Each operation of mldsa/ordered.h follows its order, and gives what its namesake gives."""

import struct

import numpy as np
import pytest

from support.m4_core import m4_core
from support.ntt_watch import indices

Q = 8380417
RNG = np.random.default_rng(2023)
ORDER, BUTTERFLIES = (RNG.permutation(n).astype("u1").tobytes() for n in (256, 128))


def poly(low=1 - Q, high=Q - 1):
    values = RNG.integers(low, high + 1, 256).astype("<i4")
    values[:4] = low, high, high, low
    return values


def params(level):
    return m4_core().lk_mldsa_params_of(level)


def rounding(steps):
    return struct.pack("<3i", (Q - 1) // steps, steps - 1, round(2**48 * steps / Q))


def outcome(function, arguments, returns):
    copies = [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]
    result = m4_core().call(f"lk_mldsa_{function}", *copies)
    return [a.tolist() for a in copies if isinstance(a, np.ndarray)] + [result] * returns


def check(ordered, namesake, arguments, watched, returns=False):
    """`watched` is the position of a polynomial that each step touches."""
    assert outcome(f"ordered_{ordered}", [*arguments, ORDER], returns) == (
        outcome(namesake, arguments, returns)
    )
    copies = [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]
    accesses = m4_core().watch(f"lk_mldsa_ordered_{ordered}", *copies, ORDER, on=copies[watched])
    last_visits = dict.fromkeys(access.offset // 4 for access in reversed(accesses))
    assert bytes(reversed(last_visits)) == ORDER


@pytest.mark.parametrize("suffix", ["_c", "_m4"])
class TestTwins:
    @pytest.mark.parametrize("name", ["multiply", "multiply_add", "accumulate"])
    @pytest.mark.parametrize("namesake", ["_c", "_m4"])
    def test_products(self, suffix, name, namesake):
        factors = [poly(-9 * Q, 9 * Q) for _ in range(3)]
        for watched in range(3):
            check(name + suffix, name + namesake, factors, watched)

    @pytest.mark.parametrize("bound", [3, 95154, 2**19 - 120])
    def test_the_norm_check_sees_each_step(self, suffix, bound):
        inside = poly(1 - bound, bound - 1) + Q * RNG.integers(-9, 9, 256).astype("<i4")
        check("reaches" + suffix, "reaches_c", [inside, bound], 0, returns=True)
        assert outcome("ordered_reaches" + suffix, [inside, bound, ORDER], True)[-1] == 0
        for step in (*range(9), 255):
            outside = inside.copy()
            outside[ORDER[step]] = (-1) ** step * bound
            assert outcome("ordered_reaches" + suffix, [outside, bound, ORDER], True)[-1] == 1

    @pytest.mark.parametrize("steps", [16, 44])
    def test_decompose(self, suffix, steps):
        w, gamma2 = poly(), (Q - 1) // (2 * steps)
        w[4:10] = 0, gamma2, gamma2 + 1, -gamma2, -gamma2 - 1, 1 - gamma2
        for watched in range(2):
            check("decompose" + suffix, "decompose_c", [poly(), w, rounding(steps)], watched)


def test_reduction_and_rounding():
    check("reduce", "reduce_all", [poly(-(2**30) + 1, 2**30 - 1)], 0)
    check("power2round", "power2round", [poly(), poly(-2 * Q, 2 * Q)], 1)


@pytest.mark.parametrize("sign", [1, -1])
def test_sums_and_copies(sign):
    out, a, b = poly(), poly(), poly()
    accesses = m4_core().watch("lk_mldsa_ordered_combine", out, a, b, sign, ORDER, on=out)
    assert np.array_equal(out, a + sign * b)
    assert bytes(access.offset // 4 for access in accesses) == ORDER
    accesses = m4_core().watch("lk_mldsa_ordered_copy", out, a, ORDER, on=a)
    assert np.array_equal(out, a)
    assert bytes(access.offset // 4 for access in accesses) == ORDER


@pytest.mark.parametrize(("level", "gamma2"), [(44, 95232), (65, 261888)])
def test_hints(level, gamma2):
    low = RNG.choice([-gamma2 - 1, -gamma2, 0, gamma2, gamma2 + 1], 256).astype("<i4")
    arguments = [params(level), np.full(8, 0x5A5A5A5A, "<u4"), low, poly(0, 1)]
    check("make_hints", "make_hints", arguments, 2, returns=True)


@pytest.mark.parametrize("bits", [3, 4, 13, 18, 20, 25])
def test_packing_stays_within_the_encoding(bits):
    top, packed = 2 ** (bits - 1), RNG.integers(0, 256, 32 * bits).astype("u1")
    check("pack_signed", "pack_signed", [packed, poly(1 - top, top), bits, top], 1)
    check("unpack_signed", "unpack_signed", [poly(), packed, bits, top], 0)
    reads = m4_core().watch(
        "lk_mldsa_ordered_unpack_signed", poly(), packed, bits, top, ORDER, on=packed
    )
    assert max(read.offset + read.size for read in reads) == len(packed)


@pytest.mark.parametrize("level", [44, 65, 87])
@pytest.mark.parametrize("name", ["expand_secret", "expand_mask"])
def test_sampling(level, name):
    for index in range(3):
        check(name, name, [params(level), poly(), RNG.bytes(64), index], 1)


@pytest.mark.parametrize("name", ["ntt", "intt"])
def test_transforms_take_one_order_through_all_layers(name):
    start = poly()
    results = [
        outcome(function, arguments, False)
        for function, arguments in (
            (f"ordered_{name}", [start, BUTTERFLIES]),
            (f"layered_{name}_c", [start]),
            (f"layered_{name}_m4", [start]),
        )
    ]
    assert results[0] == results[1] == results[2]
    assert not ((np.array(results[0]) - outcome(f"{name}_plain_c", [start], False)) % Q).any()

    accesses = m4_core().watch(f"lk_mldsa_ordered_{name}", start, BUTTERFLIES, on=start)
    first = indices(accesses, stores=False).min(axis=2)
    length = 2 ** (np.arange(8) if name == "intt" else np.arange(7, -1, -1))[:, None]
    assert (first // (2 * length) * length + first % length == list(BUTTERFLIES)).all()
