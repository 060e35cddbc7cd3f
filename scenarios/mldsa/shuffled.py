"""References for shuffled.c, from dilithium-py and FIPS 204, and the values that it should hide."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
from dilithium_py.ml_dsa import ML_DSA_44
from dilithium_py.utilities.utils import decompose, make_hint
from numpy.typing import NDArray

Q, GAMMA2 = 8380417, 95232
RING = ML_DSA_44.R
UNDO_MONTGOMERY = pow(2**32, -1, Q)

Array = NDArray[np.int64]
Values = dict[str, object]


def _bytes(words: Sequence[int] | Array) -> bytes:
    return np.array(words, "<i4").tobytes()


def _congruent(expected: Sequence[int]) -> Callable[[Sequence[int]], bool]:
    return lambda got: not ((np.array(got) - np.array(expected)) % Q).any()


def _ntt(x: Sequence[int]) -> list[int]:
    return list(RING([each % Q for each in x]).to_ntt().coeffs)


def operation(name: str, x: list[int], y: list[int]) -> Values:
    return {"status": 0, "x": x, "y": y} | _changes(name, x, y)


def _changes(name: str, x: list[int], y: list[int]) -> Values:
    match name:
        case "sample":
            return {"x": _congruent(RING.rejection_bounded_poly(_bytes(y)[:64], 0, 2).coeffs)}
        case "pack":
            return {"y": np.frombuffer(RING(x).bit_pack_t0() + _bytes(y)[416:], "<i4")}
        case "unpack":
            return {"x": _congruent(RING.bit_unpack_z(_bytes(y)[:576], 2**17).coeffs)}
        case "ntt":
            return {"x": _congruent(_ntt(x))}
        case "intt":
            exact = RING([each % Q for each in x], is_ntt=True).from_ntt().coeffs
            return {"x": _congruent([each * 2**32 % Q for each in exact])}
        case "multiply":
            products = [a * b * UNDO_MONTGOMERY % Q for a, b in zip(x, y, strict=True)]
            return {"y": _congruent(products)}
        case "reduce":
            return {"x": lambda got: _congruent(x)(got) and max(map(abs, got)) < Q}
        case "add":
            return {"y": np.add(x, y)}
        case "round":
            high, low = RING([each % Q for each in x]).power_2_round(13)
            return {"x": low.coeffs, "y": high.coeffs}
        case "decompose":
            highs, lows = zip(*(decompose(each, 2 * GAMMA2, Q) for each in x), strict=True)
            return {"x": list(lows), "y": list(highs)}
        case "norm":
            return {"y": [int(max(map(abs, x)) >= 95154), *y[1:]]}
        case "hints":
            pairs = zip(x, y, strict=True)
            count = sum(make_hint(low, high * 2 * GAMMA2, 2 * GAMMA2, Q) for low, high in pairs)
            return {"y": [count, *y[1:]]}
    raise ValueError(f"no reference for {name}")


def product(matrix: list[list[list[int]]], y: list[list[int]]) -> Values:
    exact = (np.array(matrix) * np.array(y) % Q).sum(axis=1) % Q
    return {"status": 0, "w": exact * UNDO_MONTGOMERY % Q}


def key_transform(key: list[list[int]]) -> Values:
    return {"status": 0, "key": [_ntt(poly) for poly in key]}


def _sampled(seed: Array) -> Array:
    stream = np.frombuffer(hashlib.shake_256(_bytes(seed[:16]) + b"\0\0").digest(272), np.uint8)
    nibbles = np.stack([stream & 15, stream >> 4], axis=1).ravel().astype(np.int64)
    return 2 - nibbles[nibbles < 15][:256] % 5


def _unpacked(words: Array) -> Array:
    """Only the top bit of each field is looked at, and it decides the coefficient's sign."""
    top_bits = 18 * np.arange(256) + 17
    return -(words[:, top_bits // 32] >> top_bits % 32 & 1)


def signs(name: str, x: Array, y: Array) -> dict[str, NDArray[np.bool_]]:
    """A coefficient's sign fills its upper bits, so it is the bit that leaks most."""
    if name == "sample":
        x = np.array([_sampled(seed) for seed in y])
    elif name == "unpack":
        x = _unpacked(y)
    return {"sign": x < 0}


# Odd strides, so that the named coefficients fall on every step of an unrolled loop.


def product_signs(y: Array) -> dict[str, NDArray[np.bool_]]:
    return {"sign": y[:, :, ::7] < 0}


def key_signs(key: Array) -> dict[str, NDArray[np.bool_]]:
    return {"sign": key[:, :, ::15] < 0}
