"""Rare visits of an instruction, such as the late rounds of a rejection loop, tested together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

POOL_SIZE = 100  # visits in each class
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Pools:
    """`members` lists each pool's nodes in turn, from its entry in `starts`."""

    members: Indices
    starts: Indices
    roots: Indices  # for each member: itself, or its outermost caller that is rare too

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def sizes(self) -> Indices:
        return np.diff(self.starts, append=len(self.members))

    def subset(self, pools: Indices) -> "Pools":
        sizes = self.sizes[pools]
        picked = ranges(self.starts[pools], sizes)
        return Pools(self.members[picked], np.cumsum(sizes) - sizes, self.roots[picked])

    def traces(self, nodes: NDArray[Any], visits: NDArray[Any]) -> NDArray[np.int64]:
        """Per pool and class, how many different traces its visits come from, at most.

        Visits of one instruction in one call come from the same traces, however many there are.
        Counting them all would turn a value that each trace keeps constant into a false alarm.
        """
        pool = np.repeat(np.arange(len(self)), self.sizes)
        keys = np.stack([nodes["site"][self.roots], nodes["parent"][self.roots], pool])
        order = np.lexsort(keys)
        firsts = np.flatnonzero(np.diff(keys[:, order], prepend=-1).any(axis=0))
        reach = np.zeros((len(self), 2), np.int64)
        np.add.at(
            reach, pool[order][firsts], np.maximum.reduceat(visits[self.roots[order]], firsts)
        )
        return np.minimum(reach, np.add.reduceat(visits[self.members], self.starts, dtype=np.int64))


def ranges(starts: NDArray[Any], sizes: NDArray[Any]) -> Indices:
    """The concatenation of arange(start, start + size)."""
    ends = np.cumsum(sizes, dtype=np.intp)
    total = int(ends[-1]) if len(ends) else 0
    return np.asarray(np.repeat(starts - (ends - sizes), sizes) + np.arange(total))


def alone(nodes: Indices) -> Pools:
    return Pools(nodes, np.arange(len(nodes)), nodes)


def joined(one: Pools, other: Pools) -> Pools:
    return Pools(
        np.concatenate([one.members, other.members]),
        np.concatenate([one.starts, other.starts + len(one.members)]),
        np.concatenate([one.roots, other.roots]),
    )


def fingerprints(nodes: NDArray[Any], chosen: Indices, *, with_visits: bool) -> NDArray[np.uint64]:
    """A hash of each node's call stack, which unlike its number is the same in every run."""
    hashes = np.zeros(len(chosen), np.uint64)
    at, rows = chosen, np.arange(len(chosen))
    while len(at):
        step = nodes["site"][at].astype(np.uint64)
        if with_visits:
            step |= nodes["visit"][at].astype(np.uint64) << np.uint64(32)
        mixed = (hashes[rows] ^ step) * np.uint64(0x9E3779B97F4A7C15)
        hashes[rows] = mixed ^ mixed >> np.uint64(29)
        at = nodes["parent"][at].astype(np.intp)
        at, rows = at[at != 0], rows[at != 0]
    return hashes


def untested_sites(nodes: NDArray[Any], rare: Indices, tested: Indices) -> int:
    """How many instructions ran under some chain of calls without any visit being tested."""
    if not len(rare):
        return 0
    sites = nodes["site"]
    tested = tested[np.isin(sites[tested], sites[rare])]
    places, covered = (fingerprints(nodes, some, with_visits=False) for some in (rare, tested))
    return len(np.unique(sites[rare[~np.isin(places, covered)]]))


def pool_rare(nodes: NDArray[Any], visits: NDArray[Any], is_rare: NDArray[np.bool_]) -> Pools:
    """Pools hold one instruction under one chain of call sites, in order of visit."""
    rare = np.flatnonzero(is_rare)
    places = fingerprints(nodes, rare, with_visits=False)
    parents = nodes["parent"][rare]
    ties = fingerprints(nodes, rare, with_visits=True)
    order = np.lexsort((ties, nodes["visit"][parents], nodes["visit"][rare], places))
    members = rare[order]

    roots = members.copy()
    while (climbs := is_rare[nodes["parent"][roots]]).any():
        roots[climbs] = nodes["parent"][roots[climbs]]
    return Pools(members, _starts(places[order], visits[members]), roots)


def _starts(places: NDArray[np.uint64], visits: NDArray[Any]) -> Indices:
    totals = np.cumsum(visits, axis=0, dtype=np.int64)
    # From each member, where a pool that began there would end.
    wanted = totals - visits + POOL_SIZE
    full = np.maximum(*(np.searchsorted(totals[:, c], wanted[:, c]) for c in (0, 1))) + 1
    place_ends = np.searchsorted(places, places, side="right")
    starts, at = [], 0
    while at < len(places):
        starts.append(at)
        end, last = int(full[at]), int(place_ends[at])
        # What is left over at a place joins its last pool.
        at = end if end < last and full[end] <= last else last
    return np.array(starts, np.intp)
