"""Inner values of the NTTs, for the hiding gate. Each is sorted into three classes by its weight.

A twiddle mask leaves a transform's inputs and outputs as they are, so the last layer is left out.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]

BUTTERFLIES = np.arange(5, 128, 11)  # of each layer; they fall on both halves of a word
COARSE_MASKED, GENERIC_MASKED, RANDOM_MASKED, FINE_MASKED = 1, 2, 3, 4


@dataclass(frozen=True)
class Layer:
    distance: int
    products: Numbers  # by twiddle factors, one for each butterfly
    results: Numbers  # the second of each butterfly, with no more reduction than of the product


@dataclass(frozen=True)
class Ring:
    q: int
    root: int
    layers: int
    bits: int

    def centred(self, x: Numbers) -> Numbers:
        return (x + self.q // 2) % self.q - self.q // 2

    def zeta(self, index: int) -> int:
        return pow(self.root, int(f"{index:0{self.layers}b}"[::-1], 2), self.q)

    def inner_layers(self, poly: Numbers, inverse: bool) -> Iterator[Layer]:
        counts = [1 << layer for layer in range(self.layers)]
        for groups in (counts[::-1] if inverse else counts)[:-1]:
            a, b = poly.reshape(len(poly), groups, 2, -1).transpose(2, 0, 1, 3)
            zetas = np.array([[self.zeta(groups + group)] for group in range(groups)])
            if inverse:
                products = self.centred((b - a) * zetas[::-1])
                a, b = a + b, products
            else:
                products = self.centred(b * zetas)
                a, b = a + products, a - products
            poly = np.stack([a, b], axis=2)
            chosen = (each.reshape(len(poly), 128)[:, BUTTERFLIES] for each in (products, b))
            yield Layer(128 // groups, *chosen)

    def classes(self, numbers: list[Numbers]) -> Numbers:
        weights = np.bitwise_count(np.hstack(numbers) % (1 << self.bits))
        return np.digitize(weights, [self.bits * 7 / 16 - 0.5, self.bits * 9 / 16 + 0.5])


MLKEM = Ring(q=3329, root=17, layers=7, bits=16)
MLDSA = Ring(q=8380417, root=1753, layers=8, bits=32)


def _forward(ring: Ring, poly: Numbers, protection: Numbers) -> dict[str, Numbers]:
    """Which reduced number a butterfly holds depends on its kernel."""
    kind, masks = int(protection[0]) & 0xFF, int(protection[0]) >> 8
    blocks = {COARSE_MASKED: 1, GENERIC_MASKED: masks, RANDOM_MASKED: 16, FINE_MASKED: 256}

    def held(layer: Layer) -> Numbers:
        if layer.distance * blocks.get(kind, 1) >= 256:  # it joins two masks, in one reduction
            return ring.centred(layer.results)
        # ML-DSA's plain kernel adds as it multiplies. Its shuffled ones hold the same results.
        return layer.results if ring is MLDSA and kind not in blocks else layer.products

    return {"inner layers": ring.classes(list(map(held, ring.inner_layers(poly, inverse=False))))}


def _inverse(ring: Ring, poly: Numbers) -> dict[str, Numbers]:
    layers = ring.inner_layers(poly, inverse=True)
    return {"inner layers": ring.classes([layer.products for layer in layers])}


def _stored(ring: Ring, poly: Numbers, inverse: bool, after: list[int]) -> dict[str, Numbers]:
    """The plain transform merges layers, and stores its results only after some of them."""
    layers = list(ring.inner_layers(poly, inverse))
    return {"stored results": ring.classes([layers[number - 1].results for number in after])}


def mlkem_ntt(poly: Numbers, protection: Numbers) -> dict[str, Numbers]:
    return _forward(MLKEM, poly, protection)


def mlkem_intt(poly: Numbers) -> dict[str, Numbers]:
    return _inverse(MLKEM, poly)


def mldsa_ntt(poly: Numbers, protection: Numbers) -> dict[str, Numbers]:
    return _forward(MLDSA, poly, protection)


def mldsa_intt(poly: Numbers) -> dict[str, Numbers]:
    return _inverse(MLDSA, poly)


def mlkem_ntt_stored(poly: Numbers) -> dict[str, Numbers]:
    return _stored(MLKEM, poly, inverse=False, after=[3, 6])


def mlkem_intt_stored(poly: Numbers) -> dict[str, Numbers]:
    return _stored(MLKEM, poly, inverse=True, after=[1, 4])


def mldsa_ntt_stored(poly: Numbers) -> dict[str, Numbers]:
    return _stored(MLDSA, poly, inverse=False, after=[2, 5])


def mldsa_intt_stored(poly: Numbers) -> dict[str, Numbers]:
    return _stored(MLDSA, poly, inverse=True, after=[3, 6])
