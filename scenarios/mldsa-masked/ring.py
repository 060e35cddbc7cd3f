"""ML-DSA's ring in NumPy, fast enough to make a secret for every trace."""

import numpy as np
from dilithium_py.ml_dsa import ML_DSA_44, ML_DSA_65, ML_DSA_87
from numpy.typing import ArrayLike, NDArray

Q = 8380417
N = 256
SCHEMES = {44: ML_DSA_44, 65: ML_DSA_65, 87: ML_DSA_87}

Polys = NDArray[np.int64]

# FIPS 204, section 2.5: entry i of a transform is the polynomial at 1753^(2 reverse(i) + 1).
_POWERS = np.array([pow(1753, exponent, Q) for exponent in range(2 * N)])
_EXPONENTS = np.outer(np.arange(N), [2 * int(f"{i:08b}"[::-1], 2) + 1 for i in range(N)])
_FORWARD = _POWERS[_EXPONENTS % (2 * N)]
_INVERSE = _POWERS[-_EXPONENTS.T % (2 * N)] * pow(N, -1, Q) % Q
_FORWARD_AS_FLOATS = _FORWARD.astype(np.float64)


def ntt(polys: ArrayLike) -> Polys:
    """For coefficients of magnitude up to 2^20, whose sums a double holds exactly."""
    small = np.asarray(polys, np.float64)
    return np.asarray(np.einsum("...i,ij->...j", small, _FORWARD_AS_FLOATS), np.int64) % Q


def intt(polys: ArrayLike) -> Polys:
    return np.asarray(polys, np.int64) % Q @ _INVERSE % Q


def centred(polys: Polys) -> Polys:
    return (polys + Q // 2) % Q - Q // 2


def decompose(w: Polys, gamma2: int) -> tuple[Polys, Polys]:
    """FIPS 204, algorithm 36."""
    low = (w + gamma2 - 1) % (2 * gamma2) - (gamma2 - 1)
    wraps = w - low == Q - 1
    return np.where(wraps, 0, (w - low) // (2 * gamma2)), low - wraps
