"""Sums the probed words of traces into one sample per cycle.

An instruction leaks in its first cycle, and word k of a multiple transfer in its cycle k. One that
takes no cycle of its own shares the cycle before it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from leakline.engines import probes as slot
from leakline.engines.log import ABSENT, Chunk, Listener
from leakline.engines.table import Table
from leakline.isa import timing
from leakline.isa.instruction import Instruction, Op

Indices = NDArray[np.intp]

_BUFFERED_WORDS = 1 << 22
_STEPS_AT_ONCE = 1 << 19


class Clock:
    """Prices paths. Without timing rules for the core, each instruction takes one tick."""

    def __init__(self, table: Table, waits: dict[int, int]) -> None:
        """`waits` are further cycles, by the address of the instruction that waits."""
        self._program, self._waits = table.program, waits
        self.counts_cycles = table.program.firmware.core in timing.TIMED_CORES

    def durations(self, sites: NDArray[np.uint32], ends: Indices) -> Indices:
        """Of each event of several traces, which end before the indices `ends`."""
        is_step = sites % 2 == 0  # the rest are second words of unaligned accesses
        if not self.counts_cycles:
            return np.asarray(is_step, np.intp)
        # The routine's return address between the traces keeps each from affecting the next.
        joints = np.append(0, np.cumsum(is_step))[ends]
        path = np.insert(sites[is_step], joints, self._program.call.return_address)
        priced = timing.price(path, self._program.instruction)
        durations = np.zeros(len(sites), np.intp)
        durations[is_step] = np.delete(priced, joints + np.arange(len(joints)))
        for address, cycles in self._waits.items():
            durations[sites == address] += cycles
        return durations


class CycleGrid:
    """Fills `samples` and `lengths` for traces `first` onwards. Give `listen` to Sinks."""

    def __init__(self, phases: "Phases", clock: Clock, first: int, count: int, span: range) -> None:
        self._phases, self._clock, self._first, self._span = phases, clock, first, span
        self.samples = np.zeros((count, len(span)), np.int16)
        self.lengths = np.zeros(count, np.int64)

    @contextmanager
    def listen(self, first: int, count: int) -> Iterator[Listener]:
        tape = _Tape(self._phases)
        yield tape.take
        if not tape.owners:
            return
        sites, present, widths, levels = tape.finish()
        row = first - self._first
        if present.shape[1] == 1:  # Unicorn gives one trace after another
            events = np.bincount(np.array(tape.owners) - first, tape.event_counts, count)
            self._add_in_series(row, sites, widths, levels[:, 0], events.astype(np.intp))
        elif present[sites % 2 == 0].all():
            self._add_in_step(row, sites, widths, levels)
        else:
            self._add_diverged(row, sites, present, widths, levels)

    def _add_in_step(
        self, row: int, sites: NDArray[Any], widths: Indices, levels: NDArray[Any]
    ) -> None:
        cycles, _, lengths = self._cycles(sites, widths, np.array([len(sites)]))
        rows, size = slice(row, row + levels.shape[1]), len(self._span)
        self.samples[rows] = _summed(levels, self._columns(cycles), size + 1)[:size].T
        self.lengths[rows] = lengths[0]

    def _add_diverged(
        self,
        row: int,
        sites: NDArray[Any],
        present: NDArray[np.bool_],
        widths: Indices,
        levels: NDArray[Any],
    ) -> None:
        group = max(1, _STEPS_AT_ONCE // len(sites))
        for at in range(0, present.shape[1], group):
            part = np.ascontiguousarray(present[:, at : at + group].T)
            events = np.nonzero(part)[1]
            own = levels[:, at : at + group].T[np.repeat(part, widths, axis=1)]
            self._add_in_series(row + at, sites[events], widths[events], own, part.sum(axis=1))

    def _add_in_series(
        self, row: int, sites: NDArray[Any], widths: Indices, levels: NDArray[Any], events: Indices
    ) -> None:
        cycles, traces, lengths = self._cycles(sites, widths, events)
        rows, size = slice(row, row + len(events)), len(self._span)
        cells = traces * (size + 1) + self._columns(cycles)
        sums = np.bincount(cells, levels, len(events) * (size + 1))
        self.samples[rows] = sums.reshape(len(events), size + 1)[:, :size]
        self.lengths[rows] = lengths

    def _cycles(
        self, sites: NDArray[Any], widths: Indices, events: Indices
    ) -> tuple[Indices, Indices, Indices]:
        """The cycle and the trace of each level, and the length of each trace."""
        ends = np.cumsum(events)
        durations = self._clock.durations(sites, ends)
        time = np.append(0, np.cumsum(durations))
        origins = time[ends - events]
        starts = time[:-1] - np.repeat(origins, events)
        phases = np.minimum(_counting(widths), np.repeat(durations - 1, widths))
        traces = np.repeat(np.repeat(np.arange(len(events)), events), widths)
        return np.maximum(np.repeat(starts, widths) + phases, 0), traces, time[ends] - origins

    def _columns(self, cycles: Indices) -> Indices:
        """What falls outside the span goes to a spare column at its end."""
        span = self._span
        return np.where(
            (cycles >= span.start) & (cycles < span.stop), cycles - span.start, len(span)
        )


class Phases:
    """In which of its instruction's cycles each probe falls."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._by_site: dict[int, Indices] = {}

    def of(self, sites: NDArray[np.uint32]) -> tuple[Indices, Indices]:
        """How many phases each event has, and for each of their probes its place among them all."""
        distinct, which = np.unique(sites, return_inverse=True)
        phases = [self._at(site) for site in distinct.tolist()]
        probes = np.array([len(each) for each in phases])
        widths = np.array([each.max(initial=0) + 1 for each in phases])[which]
        rows = np.repeat((np.cumsum(probes) - probes)[which], probes[which])
        own = np.concatenate(phases)[rows + _counting(probes[which])]
        return widths, np.repeat(np.cumsum(widths) - widths, probes[which]) + own

    def _at(self, site: int) -> Indices:
        if site not in self._by_site:
            instruction = self.table.program.instruction(site & ~1)
            words = [_word_of(instruction, probe.value) for probe in self.table.probes_at(site)]
            self._by_site[site] = np.array(words, np.intp)
        return self._by_site[site]


class _Tape:
    """What one listener heard, with the weights of each phase of each event summed to a level."""

    def __init__(self, phases: Phases) -> None:
        self.owners: list[int] = []  # the first trace of each chunk
        self.event_counts: list[int] = []
        self._phases = phases
        self._waiting: list[tuple[NDArray[Any], ...]] = []
        self._waiting_words = 0
        self._parts: list[tuple[NDArray[Any], ...]] = []

    def take(self, chunk: Chunk) -> None:
        if len(chunk.nodes):
            self.owners.append(chunk.first_trace)
            self.event_counts.append(len(chunk.nodes))
            weights = np.bitwise_count(chunk.words)
            self._waiting.append((chunk.nodes.copy(), chunk.states != ABSENT, weights))
            self._waiting_words += weights.size
            if self._waiting_words >= _BUFFERED_WORDS:
                self._condense()

    def finish(self) -> list[NDArray[Any]]:
        """Per event its site, presence and number of phases; per phase its levels."""
        if self._waiting:
            self._condense()
        parts, self._parts = self._parts, []
        return _joined(parts)

    def _condense(self) -> None:
        nodes, present, weights = _joined(self._waiting)
        self._waiting, self._waiting_words = [], 0
        sites = self._phases.table.nodes()["site"][nodes]
        widths, places = self._phases.of(sites)
        self._parts.append((sites, present, widths, _summed(weights, places, int(widths.sum()))))


def _word_of(instruction: Instruction, value: int) -> int:
    if instruction.op not in (Op.LOAD, Op.STORE) or len(instruction.data) < 2:
        return 0
    for index, register in enumerate(instruction.data):
        moved = register if instruction.op is Op.STORE else slot.NEW + register
        if value in (moved, slot.ADDRESS + index, slot.WORD + index):
            return index
    return 0


def _summed(rows: NDArray[Any], targets: Indices, count: int) -> NDArray[np.int16]:
    """Row i is added to row targets[i]. As a sparse product, it runs along whole rows."""
    ones = np.ones(len(targets), np.int16)
    adder = sparse.csc_array((ones, targets, np.arange(len(targets) + 1)), (count, len(targets)))
    return np.asarray(adder @ rows, np.int16)


def _counting(lengths: Indices) -> Indices:
    """0 to n - 1 for each length n, one after another."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _joined(parts: list[tuple[NDArray[Any], ...]]) -> list[NDArray[Any]]:
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
