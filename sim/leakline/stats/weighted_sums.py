"""Sums of integer samples, of their squares and of their products with weights, all exact."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_TRACES_AT_ONCE = 1024
_SAMPLES_AT_ONCE = 1024
_EXACT_IN_FLOAT32 = 1 << 24


class WeightedSums:
    """No sum is rounded, so the way in which traces are cut into blocks cannot change one."""

    def __init__(self, samples: int, rows: int = 0) -> None:
        self.count = 0
        self.sums = np.zeros(samples, np.int64)
        self.squares = np.zeros(samples, np.int64)
        self.products = np.zeros((rows, samples), np.int64)

    def add_rows(self, rows: int) -> None:
        """For weights that were zero in all traces so far."""
        if rows:
            self.products = np.pad(self.products, ((0, rows), (0, 0)))

    def add(self, samples: NDArray[Any], weights: NDArray[Any]) -> None:
        """`samples` are (traces, samples), below 2^20; `weights` are (traces, rows), 0 to 255."""
        if samples.shape != (len(weights), len(self.sums)):
            raise ValueError(f"samples of shape {samples.shape} do not fit these sums")
        for first in range(0, len(samples), _TRACES_AT_ONCE):
            part = slice(first, first + _TRACES_AT_ONCE)
            self._add(samples[part], weights[part])
        self.count += len(samples)

    def _add(self, samples: NDArray[Any], weights: NDArray[Any]) -> None:
        largest = max(int(samples.max()), -int(samples.min()))
        reach = largest * max(largest, len(samples) * int(weights.max(initial=1)))
        kind: type[np.floating[Any]] = np.float32 if reach < _EXACT_IN_FLOAT32 else np.float64
        factors = np.vstack([weights.T, np.ones(len(samples), weights.dtype)]).astype(kind)
        for first in range(0, samples.shape[1], _SAMPLES_AT_ONCE):
            columns = slice(first, first + _SAMPLES_AT_ONCE)
            slab = samples[:, columns].astype(kind)
            products = (factors @ slab).astype(np.int64)
            self.products[:, columns] += products[:-1]
            self.sums[columns] += products[-1]
            slab *= slab
            self.squares[columns] += slab.sum(axis=0, dtype=np.float64).astype(np.int64)

    def means(self) -> NDArray[np.float64]:
        return self.sums / self.count

    def spread(self) -> NDArray[np.float64]:
        """The sum of the squared deviations of each sample."""
        return np.maximum(self.squares - self.sums * self.means(), 0)
