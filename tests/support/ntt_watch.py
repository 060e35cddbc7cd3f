"""Reads an NTT's order of work off its loads and stores, and judges whether draws look uniform."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import chisquare

from support.m4_core import Access

SIGNIFICANCE = 1e-6


def indices(accesses: Sequence[Access], stores: bool) -> NDArray[np.int64]:
    """[layer, step, operand]: the coefficient loaded or stored, for one access to each a layer."""
    chosen = [access.offset // access.size for access in accesses if access.is_store == stores]
    return np.array(chosen).reshape(-1, 128, 2)


def stored_layers(accesses: Sequence[Access]) -> NDArray[np.int64]:
    """[layer, coefficient]: the polynomial after each layer."""
    values = np.array([access.value for access in accesses if access.is_store]).reshape(-1, 256)
    layers = np.empty_like(values)
    np.put_along_axis(layers, indices(accesses, stores=True).reshape(-1, 256), values, axis=1)
    return layers


def looks_uniform(draws: ArrayLike, values: int) -> bool:
    """Whether every one of 0 to values - 1 occurs, about equally often."""
    counts = np.bincount(np.ravel(draws), minlength=values)
    return bool(len(counts) == values and counts.all() and chisquare(counts).pvalue > SIGNIFICANCE)
