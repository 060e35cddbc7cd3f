"""ML-KEM's transforms and encodings on the host, at the ends of their contracts."""

import functools

import numpy as np
import pytest
from kyber_py.ml_kem import ML_KEM_512

from support.host_core import NTT_PROTECTIONS, generic_masked, host_core

Q, H = 3329, 1665
RING = ML_KEM_512.R
PROTECTIONS = NTT_PROTECTIONS | {f"generic{u}": generic_masked(u) for u in (1, 8, 16, 32, 64, 128)}
BOUNDS = {"ntt": (Q, Q + 7 * H), "intt": (H, H)}
EVERY_INT16 = np.arange(-(2**15), 2**15).reshape(-1, 256)


@pytest.fixture
def core():
    return host_core()


@functools.cache
def transformed_cases(transform):
    """Square waves drive the sums of an inverse layer to their bounds, one layer each."""
    rng, bound = np.random.default_rng(1), BOUNDS[transform][0]
    waves = [bound * (1 - 2 * (np.arange(256) >> level & 1)) for level in range(9)]
    cases = [*waves, *(-wave for wave in waves), np.zeros(256, int)]
    cases += [*rng.choice([-bound, bound], (8, 256)), *rng.integers(-bound, bound + 1, (8, 256))]
    if transform == "ntt":
        return [(case, RING((case % Q).tolist()).to_ntt().coeffs) for case in cases]
    return [(case, RING((case % Q).tolist(), is_ntt=True).from_ntt().coeffs) for case in cases]


@pytest.mark.parametrize("transform", BOUNDS)
@pytest.mark.parametrize("variant", PROTECTIONS)
def test_a_transform_is_right_and_keeps_its_bound(core, transform, variant):
    for case, expected in transformed_cases(transform):
        poly = case.astype("<i2")
        core.call(f"lk_mlkem_{transform}", PROTECTIONS[variant], poly)
        assert (poly % Q).tolist() == [x % Q for x in expected]
        assert np.abs(poly).max() <= BOUNDS[transform][1]


def test_scaling_is_right_for_every_coefficient(core):
    powers = np.frombuffer(core.read("lk_mlkem_powers", 1024), "<u4")
    for exponent in (0, 1, 128, 255):
        for values in EVERY_INT16:
            poly = values.astype("<i2")
            core.lk_mlkem_scale_c(poly, powers[exponent])
            assert np.array_equal(poly % Q, values * pow(17, exponent, Q) % Q)
            assert np.abs(poly).max() <= H


def test_products_are_right_at_the_ends_of_their_ranges(core):
    rng = np.random.default_rng(2)
    for _ in range(20):
        a, b = rng.choice([0, 3328, 4095], 256), rng.choice([-(2**15), 2**15 - 1, 1], 256)
        total = np.zeros(256, "<i2")
        core.lk_mlkem_multiply_add_c(total, a.astype("<i2"), b.astype("<i2"))
        product = RING((a % Q).tolist(), is_ntt=True) * RING((b % Q).tolist(), is_ntt=True)
        assert [x * -(2**32) % Q for x in total.tolist()] == [x % Q for x in product.coeffs]
        assert np.abs(total).max() <= H


def packed(values, bits):
    digits = values[:, np.newaxis] >> np.arange(bits) & 1
    return np.packbits(digits.astype(np.uint8), bitorder="little").tobytes()


@pytest.mark.parametrize("bits", [1, 4, 5, 10, 11])
def test_compression_rounds_every_coefficient_as_the_standard_does(core, bits):
    for values in EVERY_INT16:
        out = bytearray(32 * bits)
        core.lk_mlkem_compress(out, values.astype("<i2"), bits)
        assert out == packed((values % Q * 2 ** (bits + 1) + Q) // (2 * Q), bits)
    for values in np.arange(2048).reshape(-1, 256) % 2**bits:
        poly = np.zeros(256, "<i2")
        core.lk_mlkem_decompress(poly, packed(values, bits), bits)
        assert np.array_equal(poly, np.floor(values * Q / 2**bits + 0.5))


def test_encoding_reduces_every_coefficient(core):
    for values in EVERY_INT16:
        out, poly = bytearray(384), values.astype("<i2")
        core.lk_mlkem_encode(out, poly)
        assert out == packed(values % Q, 12)
        core.lk_mlkem_decode(poly, bytes(out))
        assert np.array_equal(poly, values % Q)
