"""Belief propagation over the butterflies of ML-KEM's NTT, after Pessl and Primas (2019).

The variables are the 256 coefficients before the first layer and after each of the seven. One
factor ties the four ends of a butterfly. A full message would take q^2 steps, so a variable keeps
its likeliest candidates, and one more weight for "any other value". Messages from the leakage and
from later layers are likelihood ratios, in which that other value counts as 1.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Q = 3329
N = 256
LAYERS = 7
WEIGHTS = 17  # that 16 bits can have

_CANDIDATES = 64
_SWEEPS = 8
_CERTAIN = 0.999
_SETTLED = 0.01
_HOPELESS = 0.98  # the weight of "any other value" at which deeper layers have nothing to add
_FLOOR = 1e-6  # no template rules a weight out

Integers = NDArray[np.int32]
Floats = NDArray[np.float32]


class _Wiring(NamedTuple):
    upper: NDArray[np.intp]
    lower: NDArray[np.intp]
    zetas: Integers


def _wiring(layer: int) -> _Wiring:
    distance = N // 2 >> layer
    group, offset = np.divmod(np.arange(N // 2), distance)
    zetas = [pow(17, int(f"{(1 << layer) + g:07b}"[::-1], 2), Q) for g in group]
    upper = 2 * distance * group + offset
    return _Wiring(upper, upper + distance, np.array(zetas, np.int32))


_WIRING = [_wiring(layer) for layer in range(LAYERS)]


def _residues(values: Integers) -> Integers:
    return values - values // Q * Q  # several times faster than %


def _centred(values: Integers) -> Integers:
    return _residues(values + Q // 2) - Q // 2


def _butterfly(a: Integers, b: Integers, zetas: Integers, reduced: bool) -> list[Integers]:
    product = _centred(b * zetas)
    return [_centred(each) if reduced else each for each in (a + product, a - product)]


def weights_of(values: NDArray[Any]) -> NDArray[np.uint8]:
    return np.bitwise_count(values.astype(np.uint16))


def layers_of(polys: NDArray[Any], *, reduced: bool) -> Integers:
    """(count, 8, 256) from (count, 256). Products are centred, and sums too if `reduced`."""
    layers = np.empty((len(polys), LAYERS + 1, N), np.int32)
    layers[:, 0] = polys
    for layer, (upper, lower, zetas) in enumerate(_WIRING):
        before, after = layers[:, layer], layers[:, layer + 1]
        ends = _butterfly(before[:, upper], before[:, lower], zetas, reduced)
        after[:, upper], after[:, lower] = ends
    return layers


@dataclass
class _Layer:
    """The variables between two layers of butterflies, with the messages that lead forwards."""

    values: Integers  # (256, candidates)
    weights: Floats  # (256, candidates); what they lack of 1 is any other value

    @property
    def other(self) -> Floats:
        return np.asarray(np.maximum(1 - self.weights.sum(axis=1), 0), np.float32)


class _Pairs(NamedTuple):
    """Every pair of candidates at the inputs of each butterfly: (128, candidates, candidates)."""

    upper: NDArray[np.intp]  # where the outputs are in the table of backward messages
    lower: NDArray[np.intp]
    likelihoods: Floats


class NttGraph:
    def __init__(self, examples: NDArray[Any], *, reduced: bool) -> None:
        """The `examples` of secrets, (count, 256), give the priors."""
        self._reduced = reduced
        support, counts = np.unique(examples, return_counts=True)
        self._support, self._prior = support.astype(np.int32), counts / counts.sum()
        weights = weights_of(layers_of(examples[:256], reduced=reduced))
        usual = [np.bincount(weights[:, at].ravel(), minlength=WEIGHTS) for at in range(LAYERS + 1)]
        self._usual_weights = np.array(usual)[:, None] / weights[:, 0].size

    def recover(self, log_likelihoods: NDArray[np.float64]) -> Integers:
        """The likeliest input, given log-likelihoods by layer, coefficient and weight."""
        ratios = np.exp(log_likelihoods - log_likelihoods.max(axis=2, keepdims=True)) + _FLOOR
        ratios /= (ratios * self._usual_weights).sum(axis=2, keepdims=True)
        informed = np.flatnonzero(np.ptp(log_likelihoods, axis=2).max(axis=1) > 0)
        own = self._prior * ratios[0][:, weights_of(self._support)]
        own = (own / own.sum(axis=1, keepdims=True)).astype(np.float32)
        inputs = _Layer(np.tile(self._support, (N, 1)), own)
        backward = np.ones((LAYERS + 1, N, Q), np.float32)  # by residue

        beliefs = own
        for _ in range(_SWEEPS):
            self._sweep(inputs, ratios.astype(np.float32), backward, int(informed.max(initial=0)))
            before, beliefs = beliefs, own * backward[0][:, self._support % Q]
            beliefs /= beliefs.sum(axis=1, keepdims=True)
            if beliefs.max(axis=1).min() > _CERTAIN or abs(beliefs - before).max() < _SETTLED:
                break
        return np.asarray(self._support[beliefs.argmax(axis=1)])

    def _sweep(self, inputs: _Layer, ratios: Floats, backward: Floats, depth: int) -> None:
        layers, pairs = [inputs], []
        for layer in range(depth):
            if layers[-1].other.mean() > _HOPELESS:
                break
            after, tried = self._forwards(layer, layers[-1], ratios[layer + 1], backward[layer + 1])
            layers.append(after)
            pairs.append(tried)
        backward[len(pairs) :] = 1
        for layer in reversed(range(len(pairs))):
            self._backwards(layer, layers[layer], pairs[layer], backward)

    def _forwards(
        self, layer: int, before: _Layer, ratios: Floats, backward: Floats
    ) -> tuple[_Layer, _Pairs]:
        upper, lower, zetas = _WIRING[layer]
        a, b = before.values[upper, :, None], before.values[lower, None, :]
        ends = _butterfly(a, b, zetas[:, None, None], self._reduced)
        rows = [side[:, None, None] for side in (upper, lower)]
        places = [row * Q + _residues(end) for row, end in zip(rows, ends, strict=True)]
        likelihoods = ratios.take(rows[0] * WEIGHTS + weights_of(ends[0]))
        likelihoods *= ratios.take(rows[1] * WEIGHTS + weights_of(ends[1]))

        joint = before.weights[upper, :, None] * before.weights[lower, None, :] * likelihoods
        joint = joint.reshape(N // 2, -1)
        other = 1 - (1 - before.other[upper]) * (1 - before.other[lower])
        later = [backward.take(place).reshape(joint.shape) for place in places]
        count = min(_CANDIDATES, joint.shape[1])
        best = np.argpartition(joint * later[0] * later[1], -count, axis=1)[:, -count:]

        after = _Layer(np.empty((N, count), np.int32), np.empty((N, count), np.float32))
        for side, end, twin in zip((upper, lower), ends, reversed(later), strict=True):
            message = joint * twin
            total = np.maximum(message.sum(axis=1) + other, 1e-30)
            after.values[side] = np.take_along_axis(end.reshape(joint.shape), best, axis=1)
            after.weights[side] = np.take_along_axis(message, best, axis=1) / total[:, None]
        return after, _Pairs(places[0], places[1], likelihoods)

    def _backwards(self, layer: int, before: _Layer, pairs: _Pairs, backward: Floats) -> None:
        upper, lower, _ = _WIRING[layer]
        later = backward[layer + 1]
        fit = pairs.likelihoods * later.take(pairs.upper) * later.take(pairs.lower)
        to_upper = (fit @ before.weights[lower, :, None])[:, :, 0] + before.other[lower, None]
        to_lower = (before.weights[upper, None, :] @ fit)[:, 0] + before.other[upper, None]
        backward[layer] = 1
        for side, message in ((upper, to_upper), (lower, to_lower)):
            # Scaled to a mean of 1, so that products over the layers stay within a float.
            mean = (message * before.weights[side]).sum(axis=1) + before.other[side]
            scaled = np.clip(message / np.maximum(mean, 1e-30)[:, None], _FLOOR, 1 / _FLOOR)
            backward[layer][side[:, None], before.values[side] % Q] = scaled
