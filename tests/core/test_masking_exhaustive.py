"""Decompose and the bound checks on every residue modulo q, at two shares."""

from pathlib import Path

import numpy as np
import pytest

from support.host_core import host_core

Q = 8380417
STEP = 1 << 20  # eight steps cover Z_q, and wrap round a little
GAMMA2_88, GAMMA2_32 = (Q - 1) // 88, (Q - 1) // 32
# The largest |z| and |r0| that ML-DSA-44, -65 and -87 accept: gamma - beta - 1.
BOUNDS = [
    gamma - beta - 1
    for gammas, beta in [
        ((1 << 17, GAMMA2_88), 78),
        ((1 << 19, GAMMA2_32), 196),
        ((1 << 19, GAMMA2_32), 120),
    ]
    for gamma in gammas
]


@pytest.fixture
def core():
    return host_core(
        Path(__file__).with_name("masking_sweep.c"), families="masking", sanitize=False
    )


def steps():
    for first in range(0, Q, STEP):
        yield first, np.arange(first, first + STEP, dtype=np.int32) % Q


def check_decompose(sweep, gamma2, *extra):
    high, low = np.zeros(STEP, np.uint8), np.zeros(STEP, np.uint32)
    for first, r in steps():
        sweep(high, low, first, STEP, *extra)
        r0 = r % (2 * gamma2)
        r0 -= (r0 > gamma2) * np.int32(2 * gamma2)
        wraps = r - r0 == Q - 1
        assert np.array_equal(high, np.where(wraps, 0, (r - r0) // (2 * gamma2)))
        assert np.array_equal(low, (r0 - wraps) % Q)


def check_bound(sweep, bound):
    within = np.zeros(STEP, np.uint8)
    for first, r in steps():
        sweep(within, first, STEP, bound)
        assert np.array_equal(within, np.minimum(r, Q - r) <= bound)


@pytest.mark.parametrize("gamma2", [GAMMA2_32, GAMMA2_88])
def test_decompose(core, gamma2):
    check_decompose(core.sweep_decompose, gamma2, gamma2)


def test_decompose_by_conversion(core):
    check_decompose(core.sweep_decompose, GAMMA2_32, 0)


def test_word_decompose(core):
    check_decompose(core.sweep_word_decompose, GAMMA2_32)


@pytest.mark.parametrize("bound", BOUNDS)
def test_bound_check(core, bound):
    check_bound(core.sweep_bounds, bound)


def test_word_rejection(core):
    check_bound(core.sweep_word_bounds, BOUNDS[2])
