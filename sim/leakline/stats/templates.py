"""Gaussian templates: profiled on some traces, matched to others."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from leakline.stats.correlation import Correlation

Floats = NDArray[np.float64]

_POINTS = 4  # the most samples in a template of a weight
_NEARLY_BEST = 0.9
_PRIOR_TRACES = 8


class WeightTemplates:
    """For each of many values, the samples that follow its Hamming weight, and how closely."""

    def __init__(self, samples: NDArray[Any], weights: NDArray[np.uint8]) -> None:
        """Profiles on noiseless `samples` (traces, samples) and `weights` (traces, values)."""
        correlation = Correlation(samples.shape[1], weights.shape[1])
        correlation.add(samples, weights)
        match = correlation.coefficients()
        least = correlation.threshold() / np.sqrt(len(samples))
        # A sample serves only the values that explain it best, so that it is not counted again
        # for each of their relatives.
        match[(match < _NEARLY_BEST * match.max(axis=0)) | (match < least)] = 0
        self._points = np.argsort(-match, axis=1, kind="stable")[:, :_POINTS]
        used = np.take_along_axis(match, self._points, axis=1) > 0
        self.explained = float(np.mean(match.max(axis=1) ** 2))

        self._mean_weights = weights.mean(axis=0)
        centred = weights - self._mean_weights
        seen = samples[:, self._points].astype(np.float64)  # (traces, values, points)
        self._means = seen.mean(axis=0)
        seen = (seen - self._means) * used
        spread = np.maximum((centred**2).sum(axis=0), 1e-9)
        self._slopes = np.einsum("tv,tvp->vp", centred, seen) / spread[:, None]
        rest = seen - centred[:, :, None] * self._slopes
        self._covariances = np.einsum("tvp,tvq->vpq", rest, rest) / len(samples)

    def log_likelihoods(self, trace: Floats, noise: float, highest: int) -> Floats:
        """(values, weights from 0 to `highest`), up to a constant for each value."""
        covariances = self._covariances + noise**2 * np.eye(self._points.shape[1])
        filters = np.linalg.solve(covariances, self._slopes[:, :, None])[:, :, 0]
        evidence = (filters * (trace[self._points] - self._means)).sum(axis=1, keepdims=True)
        precision = (filters * self._slopes).sum(axis=1, keepdims=True)
        offsets = np.arange(highest + 1) - self._mean_weights[:, None]
        return np.asarray(offsets * evidence - offsets**2 * precision / 2)


class Revealed(NamedTuple):
    entropy: float
    bits: float  # perceived information: a lower bound on what one trace tells
    guessed: float


def revealed(samples: Floats, words: NDArray[np.uint32]) -> Revealed:
    """What noisy `samples` (traces, samples) tell of a word of which few values occur.

    Half of the traces give the templates, and the others try them.
    """
    distinct, classes, sizes = np.unique(words, return_inverse=True, return_counts=True)
    log_prior = np.log(sizes / len(words))
    entropy = float(-(sizes / len(words)) @ log_prior / np.log(2))
    known, tried = slice(0, None, 2), slice(1, None, 2)

    # A class with few traces leans on a fit to the bits of its word.
    bits = np.column_stack([distinct[:, None] >> np.arange(32) & 1, np.ones(len(distinct))])
    means = bits @ np.linalg.lstsq(bits[classes[known]], samples[known], rcond=None)[0]
    corrections = np.zeros_like(means)
    np.add.at(corrections, classes[known], samples[known] - means[classes[known]])
    profiled = np.bincount(classes[known], minlength=len(distinct))
    means += corrections / (profiled[:, None] + _PRIOR_TRACES)

    rest = samples[known] - means[classes[known]]
    filters = np.linalg.solve(rest.T @ rest / len(rest), means.T)
    scores = samples[tried] @ filters - (means.T * filters).sum(axis=0) / 2 + log_prior
    right = classes[tried]
    surprise = -special.log_softmax(scores, axis=1)[np.arange(len(right)), right].mean()
    gained = float((-log_prior[right].mean() - surprise) / np.log(2))
    return Revealed(
        entropy, min(max(gained, 0), entropy), float(np.mean(scores.argmax(1) == right))
    )
