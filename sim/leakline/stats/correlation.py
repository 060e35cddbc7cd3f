"""Correlation analysis and single-bit DPA."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from leakline.stats.weighted_sums import WeightedSums

_FALSE_ALARMS = 1e-5
_LOWEST_THRESHOLD = 4.5
_ROWS_AT_ONCE = 64
_TIE = 1e-9

Floats = NDArray[np.float64]


class Correlation:
    """Between each of several predictions and each sample."""

    def __init__(self, samples: int, predictions: int) -> None:
        self._samples = WeightedSums(samples, predictions)
        self._predictions = WeightedSums(predictions)

    @property
    def count(self) -> int:
        return self._samples.count

    def add(self, samples: NDArray[Any], predictions: NDArray[np.uint8]) -> None:
        """Integer `samples` (traces, samples), and `predictions` (traces, predictions)."""
        self._samples.add(samples, predictions)
        self._predictions.add(predictions, predictions[:, :0])

    def coefficients(self, rows: slice = slice(None)) -> Floats:
        """Pearson's, (predictions, samples); zero where either is constant."""
        scale = np.sqrt(np.outer(self._predictions.spread()[rows], self._samples.spread()))
        return np.asarray(self._covariation(rows) / np.maximum(scale, 1e-6))

    def slopes(self, rows: slice = slice(None)) -> Floats:
        """For a prediction of one bit, the difference between the means of its two classes."""
        return self._covariation(rows) / np.maximum(self._predictions.spread()[rows, None], 1e-6)

    def scores(self) -> Floats:
        """The largest |t| of each prediction. For one bit, it is Student's t of that difference."""
        starts = range(0, len(self._predictions.sums), _ROWS_AT_ONCE)
        parts = [abs(self.coefficients(slice(at, at + _ROWS_AT_ONCE))).max(axis=1) for at in starts]
        best = np.concatenate(parts)
        return np.asarray(best * np.sqrt((self.count - 2) / np.maximum(1 - best**2, 1e-12)))

    def threshold(self) -> float:
        """The |t| that chance alone passes, anywhere, once in 100,000 attacks."""
        tests = self._samples.products.size
        bound = -float(special.stdtrit(self.count - 2, _FALSE_ALARMS / (2 * tests)))
        return max(_LOWEST_THRESHOLD, bound)

    def _covariation(self, rows: slice) -> Floats:
        expected = np.outer(self._predictions.sums[rows], self._samples.means())
        return np.asarray(self._samples.products[rows] - expected)


def rank(scores: Floats, right: int) -> int:
    """From 1. A tie goes to the attacker: a key that is known up to its complement is not safe."""
    return 1 + int(np.count_nonzero(scores > scores[right] * (1 + _TIE)))
