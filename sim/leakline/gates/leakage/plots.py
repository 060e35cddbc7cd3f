"""What a report needs to draw a t-trace. A position is a node of the reference run."""

from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakline.gates.leakage.experiment import Experiment
from leakline.gates.results import Span
from leakline.stats.pools import Indices

_POINTS = 500
_MOST_SPANS = 40


def positions(experiment: Experiment, chosen: Indices) -> Indices:
    """A node that the reference run lacks stands at the same instruction, or else its caller."""
    nodes, end = experiment.table.nodes(), experiment.timeline_nodes
    at = chosen.copy()
    if not (at >= end).any():
        return at - 1
    sites, firsts = np.unique(nodes["site"][1:end], return_index=True)
    while len(late := np.flatnonzero(at >= end)):
        wanted = nodes["site"][at[late]]
        index = np.minimum(np.searchsorted(sites, wanted), len(sites) - 1)
        at[late] = np.where(sites[index] == wanted, firsts[index] + 1, nodes["parent"][at[late]])
    return np.where(at == 0, end - 1, at) - 1


def t_trace(experiment: Experiment, peaks: NDArray[Any]) -> list[tuple[int, float]]:
    """The largest t of each stretch of the trace, so that thinning keeps every peak."""
    end = experiment.timeline_nodes
    line = peaks[1:end].copy()
    late = end + np.flatnonzero(peaks[end:])
    late = late[np.lexsort((peaks[late], np.abs(peaks[late])))]  # the largest is written last
    where = positions(experiment, late)
    larger = np.abs(peaks[late]) > np.abs(line[where])
    line[where[larger]] = peaks[late[larger]]

    stride = -(-len(line) // _POINTS)
    padded = np.abs(np.append(line, np.zeros(-len(line) % stride, line.dtype)))
    tops = padded.reshape(-1, stride).argmax(axis=1) + np.arange(0, len(line), stride)
    return [(int(top), round(float(line[top]), 2)) for top in tops]


def column_trace(
    experiment: Experiment, nodes: Indices, peaks: NDArray[Any]
) -> list[tuple[int, float]]:
    """The same from the peaks of samples, given with their nodes."""
    by_node = np.zeros(len(experiment.table.nodes()), np.float32)
    order = np.lexsort((peaks, np.abs(peaks)))  # the largest is written last
    by_node[nodes[order]] = peaks[order]
    return t_trace(experiment, by_node)


def function_spans(experiment: Experiment) -> list[Span]:
    """The functions along the trace, at the deepest level of calls that is still legible."""
    table, firmware, length = (
        experiment.table,
        experiment.subject.firmware,
        experiment.timeline_nodes - 1,
    )
    stride, sites = -(-length // _POINTS), table.nodes()["site"]
    stacks = []
    for node in range(1, length + 1, stride):
        symbols = [firmware.function_at(at) for at in (*table.stack_of(node), int(sites[node]))]
        stacks.append([symbol.name if symbol else "?" for symbol in symbols])

    for depth in range(max(map(len, stacks)), 0, -1):
        spans, first = [], 0
        for name, stretch in groupby(stack[:depth][-1] for stack in stacks):
            end = min(length, first + stride * len(list(stretch)))
            spans.append(Span(function=name, first=first, last=end - 1))
            first = end
        if len(spans) <= _MOST_SPANS:
            break
    return spans
