"""Splits values into shares, lays them out in memory, and joins them again."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakline.scenario.arguments import Argument, Shared


def split(argument: Argument, values: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
    """Values (count, n) and masks (count, shares - 1, n) give shares (count, shares, n)."""
    count, mask_count, width = masks.shape
    shares = np.empty((count, mask_count + 1, width), argument.type.dtype)
    shares[:, 1:] = masks
    if argument.sharing == "boolean":
        rest = values.copy()
        for index in range(mask_count):
            rest ^= masks[:, index]
    else:
        modulus, low = _modulus(argument), argument.residues[0]
        rest = _widened(values) - low
        for index in range(mask_count):
            rest -= _widened(masks[:, index])
        rest += low - rest // modulus * modulus
    shares[:, 0] = rest
    return shares


def representatives(argument: Argument, shares: NDArray[Any], picks: NDArray[Any]) -> NDArray[Any]:
    """Move each share into `share_range`. Pick 0 is its lowest value there, and -1 its highest."""
    low, high = argument.share_range or argument.residues
    modulus = _modulus(argument)
    lowest = (shares.astype(np.int64) - low) % modulus + low
    moved: NDArray[Any] = lowest + picks % ((high - lowest) // modulus + 1) * modulus
    return moved.astype(shares.dtype)


def join(view: Shared, shares: NDArray[Any]) -> NDArray[Any]:
    """Shares (count, shares, n) give values (count, n)."""
    values: NDArray[Any] = shares[:, 0]
    if view.sharing == "boolean":
        values = np.bitwise_xor.reduce(shares, axis=1)
    elif view.sharing == "arithmetic":
        values = _widened(shares).sum(axis=1)
    if view.sharing and view.modulus:
        low = view.residues[0]
        values = ((_widened(values) - low) % view.modulus + low).astype(view.type.dtype)
    return values


def to_memory(view: Shared, shares: NDArray[Any]) -> NDArray[np.uint8]:
    count, share_count, width = shares.shape
    ordered = shares.transpose(0, 2, 1) if view.layout == "interleaved" else shares
    return np.ascontiguousarray(ordered).reshape(count, share_count * width).view(np.uint8)


def from_memory(view: Shared, share_count: int, raw: NDArray[np.uint8]) -> NDArray[Any]:
    elements = np.ascontiguousarray(raw[:, : share_count * view.type.size]).view(view.type.dtype)
    if view.layout == "interleaved":
        return elements.reshape(len(raw), view.type.count, share_count).transpose(0, 2, 1)
    return elements.reshape(len(raw), share_count, view.type.count)


def _modulus(view: Shared) -> int:
    return view.modulus or 1 << view.type.bits


def _widened(values: NDArray[Any]) -> NDArray[Any]:
    """A copy in a type in which sums of shares cannot overflow."""
    return values.astype(object if values.itemsize == 8 else np.int64)
