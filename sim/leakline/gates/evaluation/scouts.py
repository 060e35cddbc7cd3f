"""Traces heard by instruction visit, after a few scouts have shown which visits there are."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakline.engines.faults import NeedsUnicorn
from leakline.engines.log import Chunk, Listener, Log
from leakline.engines.machine import WordMatrix
from leakline.engines.native import lane_builds
from leakline.engines.probes import Prober
from leakline.engines.simulator import Engine, Simulator, Sinks, Traces
from leakline.engines.table import Table
from leakline.gates.context import Subject
from leakline.gates.oscilloscope import Stimulus
from leakline.scenario.inputs import Batch

Indices = NDArray[np.intp]

_SCOUTS_OF_ONE_PATH = 16
_SCOUTS_OF_DETOURS = 64
_SCOUTS_OF_MANY_PATHS = 128
_SCOUTED_STEPS = 8_000_000


class Scout(NamedTuple):
    nodes: NDArray[np.uint32]  # in order of time
    words: NDArray[np.uint32]  # one for each of their probes


class Scouted:
    """The scouts run alone and in Unicorn, so the engine and the jobs cannot change the nodes."""

    def __init__(self, subject: Subject, prober: Prober, stimulus: Stimulus) -> None:
        self.subject, self.stimulus = subject, stimulus
        subject.unicorn.run(stimulus.conditions, 0, self._words(0))
        self._steps = int(subject.unicorn.job.steps)
        if not subject.unicorn.job.counted_steps:
            raise subject.error("the run never entered the window; was its function inlined?")
        self.table = Table(subject.program, prober, self._steps)
        self._simulator = Simulator(self.table, subject.target, "unicorn", subject.jobs)

        self.scouts = [self._scout(trace) for trace in range(_SCOUTS_OF_ONE_PATH)]
        most = min(self._scouts_needed(), _SCOUTED_STEPS // self._steps)
        self.scouts += map(self._scout, range(len(self.scouts), most))
        nodes = self.table.nodes()
        self.sites: NDArray[np.uint32] = nodes["site"][:-1].copy()  # by node
        self.starts: Indices = nodes["first_sample"].astype(np.intp)  # by node, and the end
        if subject.options.engine != "unicorn" and lane_builds():
            self._simulator = Simulator(self.table, subject.target, "lanes", subject.jobs)

    @property
    def engine(self) -> Engine:
        return self._simulator.engine

    def run(self, batch: Batch, start: Callable[[], Listener]) -> None:
        """`start` gives a listener for all threads. It is called again if the lanes give up."""
        words, listener = self.subject.layout.pack(batch), start()
        traces = Traces(
            lambda first, count: words[first - batch.first :][:count],
            self.stimulus.conditions,
            self._steps,
        )
        sinks = Sinks(listen=lambda first, count: nullcontext(listener))
        try:
            self._simulator.run(traces, batch.first, batch.count, sinks)
        except NeedsUnicorn:
            self._simulator = Simulator(
                self.table, self.subject.target, "unicorn", self.subject.jobs
            )
            self.run(batch, start)

    def _scouts_needed(self) -> int:
        if len({scout.nodes.tobytes() for scout in self.scouts}) == 1:
            return _SCOUTS_OF_ONE_PATH
        shortest = min(len(scout.nodes) for scout in self.scouts)
        are_alike = 2 * len(self.table.nodes()) < 3 * shortest
        return _SCOUTS_OF_DETOURS if are_alike else _SCOUTS_OF_MANY_PATHS

    def _words(self, trace: int) -> WordMatrix:
        return self.subject.layout.pack(self.stimulus.inputs(trace, 1))

    def _scout(self, trace: int) -> Scout:
        parts = []

        def keep(chunk: Chunk) -> None:
            parts.append((chunk.nodes.copy(), chunk.words[:, 0].copy()))

        log = Log(self.table, keep, trace, 1)
        self._simulator.unicorn.run(self.stimulus.conditions, trace, self._words(trace), log=log)
        return Scout(*map(np.concatenate, zip(*parts, strict=True)))


def runs(starts: NDArray[Any], lengths: NDArray[Any]) -> Indices:
    """start, start + 1, ... for each start and length, one after another."""
    ends = np.cumsum(lengths)
    return np.asarray(np.repeat(starts - ends + lengths, lengths) + np.arange(lengths.sum()))
