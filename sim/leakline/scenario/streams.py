"""Seeded randomness in which row i can be drawn without drawing the rows before it."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WORDS_PER_COUNTER = 4


def derive_seed(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], "little")


@dataclass(frozen=True)
class Rows:
    """Rows `first` to `first + count` of a family of streams, one stream for each label."""

    seed: int
    first: int
    count: int

    def named(self, label: str) -> "Rows":
        return Rows(derive_seed(self.seed, label), self.first, self.count)

    def bits(self, width: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        """`width` values a row, uniform over all of `dtype`."""
        row_bytes = width * dtype.itemsize
        counter, skipped = divmod(self.first * row_bytes, 8 * _WORDS_PER_COUNTER)
        end = skipped + self.count * row_bytes
        words = np.random.Philox(key=self.seed, counter=counter).random_raw(-(-end // 8))
        return words.view(np.uint8)[skipped:end].view(dtype).reshape(self.count, width)

    def between(self, low: int, high: int, width: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        """`width` values a row, uniform from `low` to `high` with a bias below 2^-32."""
        span = high - low + 1
        unsigned = np.dtype(f"<u{dtype.itemsize}")
        if span.bit_count() == 1:
            offsets = self.bits(width, unsigned)
            offsets &= span - 1
        elif span < 2**32:
            wide = self.bits(width, np.dtype("<u8"))
            offsets = (wide - wide // span * span).astype(unsigned)  # several times faster than %
        else:
            halves = self.bits(2 * width, np.dtype("<u8")).astype(object)
            offsets = ((halves[:, ::2] << 64 | halves[:, 1::2]) % span).astype(unsigned)
        offsets += low % 256**dtype.itemsize
        return offsets.view(dtype)

    def below(self, bound: int, width: int) -> NDArray[np.int64]:
        return self.between(0, bound - 1, width, np.dtype(np.int64))
