"""The steps of signing as FIPS 204 defines them, on the short vectors of stages.c."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from ring import SCHEMES, N, Polys, Q, centred, decompose, intt, ntt

ACCEPTED, REJECTED = 0, 1
SCHEME = SCHEMES[65]
BOUNDS = np.array([[SCHEME.gamma_1], [SCHEME.gamma_2]]) - SCHEME.beta  # of z, and of w0 - c s2

Values = dict[str, object]
Words = Sequence[int]


def _bytes(words: Words) -> bytes:
    return np.asarray(words, "<u4").tobytes()


def derive_seed(k: Words, rnd: Words, mu: Words) -> Values:
    return {"seed": hashlib.shake_256(_bytes(k[:8]) + bytes(rnd) + bytes(mu)).digest(64)}


def expand_y(level: int, seed: Words) -> Values:
    scheme = SCHEMES[level]
    y = scheme.R.sample_mask_polynomial(bytes(seed), 0, 0, scheme.gamma_1)
    return {"y": y.to_ntt().coeffs}


def leveled_y(seed: Words) -> Values:
    return {"y": SCHEME.R.sample_mask_polynomial(bytes(seed), 0, 0, SCHEME.gamma_1).coeffs}


def drawn_y() -> Values:
    def spans_the_range(y_hat: Words) -> bool:
        y, gamma1 = centred(intt(y_hat)), SCHEME.gamma_1
        return bool(-gamma1 < y.min() < -gamma1 // 2 and gamma1 // 2 < y.max() <= gamma1)

    return {"y": spans_the_range}


def commit_inputs(level: int, rng: np.random.Generator) -> Values:
    gamma1 = SCHEMES[level].gamma_1
    return {"y": rng.integers(1 - gamma1, gamma1 + 1, (2, N)) % Q}


def commit(level: int, y: ArrayLike, row: ArrayLike) -> Values:
    w = intt((ntt(centred(np.array(y))) * np.array(row)).sum(axis=0))
    w1, w0 = decompose(w, SCHEMES[level].gamma_2)
    return {"w0": w0 % Q, "w1": w1}


def _key_and_challenge(rng: np.random.Generator) -> tuple[Polys, Polys]:
    c = np.zeros(N, int)
    c[rng.permutation(N)[: SCHEME.tau]] = 2 * rng.integers(2, size=SCHEME.tau) - 1
    return ntt(rng.integers(-SCHEME.eta, SCHEME.eta + 1, (2, N))), ntt(c)


def leveled_inputs(rng: np.random.Generator) -> Values:
    s_hat, c_hat = _key_and_challenge(rng)
    return {"s_hat": s_hat, "c_hat": c_hat}


def respond_inputs(failing: list[int], rng: np.random.Generator, secrets_only: bool) -> Values:
    """The responses reach the last value within each bound. The `failing` ones go one past it."""
    s_hat, c_hat = _key_and_challenge(rng)
    if secrets_only:
        y, w0 = rng.integers(-BOUNDS - SCHEME.beta + 1, BOUNDS + SCHEME.beta + 1, (2, N))
    else:
        response = rng.integers(1 - BOUNDS, BOUNDS, (2, N))
        places = rng.permutation(N)
        response[:, places[:2]] = (BOUNDS - 1) * [1, -1]
        response[failing, places[2]] = BOUNDS[failing, 0] * rng.choice([1, -1])
        y, w0 = response - centred(intt(s_hat * c_hat)) * [[1], [-1]]
    return {"y_hat": ntt(y), "w0": w0 % Q, "s_hat": s_hat, "c_hat": c_hat}


def _response(y_hat: Words, w0: Words, s_hat: ArrayLike, c_hat: Words) -> Polys:
    cs1, cs2 = intt(np.array(s_hat) * c_hat)
    return centred(np.array([intt(y_hat) + cs1, w0 - cs2]))


def respond(y_hat: Words, w0: Words, s_hat: ArrayLike, c_hat: Words) -> Values:
    response = _response(y_hat, w0, s_hat, c_hat)
    accepted = bool((abs(response) < BOUNDS).all())
    return {"status": ACCEPTED if accepted else REJECTED, "response": response * accepted}


def respond_leveled(y_hat: Words, w0: Words, s_hat: ArrayLike, c_hat: Words) -> Values:
    return {"response": _response(y_hat, w0, s_hat, c_hat) % Q}
