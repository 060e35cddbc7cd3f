"""Which instructions run near each other, also where the paths of traces differ."""

import numpy as np

from leakline.engines.log import Chunk, Log
from leakline.gates.leakage.experiment import Experiment
from leakline.stats.pools import Indices

_SCOUTED_STEPS = 20_000_000
_SCOUTED_TRACES = 256


class Course:
    """The paths of the first traces, merged into one order that keeps each of theirs if it can."""

    def __init__(self, experiment: Experiment, *, paths_differ: bool) -> None:
        count = max(2, min(_SCOUTED_TRACES, _SCOUTED_STEPS // experiment.steps))
        self._paths = _paths(experiment, count if paths_differ else 1)
        self._sites = experiment.table.nodes()["site"].copy()
        self.nodes: Indices = np.zeros(0, np.intp)
        self._ranks = np.full(len(self._sites), -1)
        for path in self._paths:
            known = self._ranks[path]
            if (is_new := known < 0).any():
                after = np.maximum.accumulate(known)[is_new]
                self.nodes = np.insert(self.nodes, after + 1, path[is_new])
                self._ranks[self.nodes] = np.arange(len(self.nodes))

    def reach(self, window: int) -> Indices:
        """By rank, the last that some trace ran at most `window` instructions later."""
        reach = np.arange(len(self.nodes))
        for path in self._paths:
            ranks = self._ranks[path]
            clock = np.cumsum(self._sites[path] & 1 == 0)  # a spill is no instruction of its own
            last = np.searchsorted(clock, clock + min(window, len(path)), side="right") - 1
            earliest = np.minimum.accumulate(ranks[::-1])[::-1]
            np.maximum.at(reach, earliest, np.maximum.accumulate(ranks)[last])
        return np.maximum.accumulate(reach)


def _paths(experiment: Experiment, count: int) -> list[Indices]:
    parts: list[list[Indices]] = [[] for _ in range(count)]

    def listen(chunk: Chunk) -> None:
        parts[chunk.first_trace].append(chunk.nodes.astype(np.intp))

    log, inputs = Log(experiment.table, listen, 0, 1), experiment.inputs(0, count)
    experiment.simulator.unicorn.run(experiment.traces.conditions, 0, inputs, log=log)
    return [np.concatenate(path) for path in parts if path]
