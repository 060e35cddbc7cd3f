"""Traces as an oscilloscope sees them: aligned by time, with a model's components summed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakline.engines.faults import NeedsUnicorn
from leakline.engines.lanes import lane_count
from leakline.engines.machine import Conditions, Masks, WordMatrix
from leakline.engines.native import Words, lane_builds
from leakline.engines.probes import Prober
from leakline.engines.simulator import Engine, Simulator, Sinks, Traces
from leakline.engines.table import Table
from leakline.gates.context import Recording, Subject
from leakline.gates.cycle_grid import Clock, CycleGrid
from leakline.gates.tapes import Phases
from leakline.models.sampler import Sampler
from leakline.scenario import limits
from leakline.scenario.inputs import Batch
from leakline.scenario.streams import Rows

_BLOCK_BYTES = 32 * limits.MIB
_LARGEST_BLOCK_BYTES = 256 * limits.MIB  # to which a block grows in order to fill the lanes
_MOST_TRACES_AT_ONCE = 1 << 14
_FEWEST_LANES = 32
_SCOUTED_TRACES = 16
_SCOUTED_STEPS = 2_000_000


@dataclass(frozen=True)
class Stimulus:
    """What an endless set of traces is run on."""

    inputs: Callable[[int, int], Batch]  # of the traces from a first, and how many
    conditions: Conditions


def leakage_stimulus(subject: Subject, fixed: str, masks: Masks = "fresh") -> Stimulus:
    """That of the leakage gate: even traces are the fixed class, and all share public values."""
    conditions = replace(
        subject.conditions(f"leakage/{fixed}"), masks=masks, fixed_class=fixed != "random"
    )

    def inputs(first: int, count: int) -> Batch:
        return subject.inputs.for_leakage(fixed, first, count, masks)

    publics = Words()
    subject.unicorn.run(conditions, 0, subject.layout.pack(inputs(0, 1)), record=publics.native)
    return Stimulus(inputs, replace(conditions, publics=publics))


def attack_stimulus(subject: Subject, *, one_key: bool, masks: Masks = "fresh") -> Stimulus:
    """Public arguments vary and nothing is replaced. Secret ones vary too, unless `one_key`."""
    return Stimulus(
        lambda first, count: subject.inputs.for_attack(first, count, one_key=one_key, masks=masks),
        replace(subject.conditions(f"attack/{one_key}"), masks=masks),
    )


@dataclass(frozen=True)
class Capture:
    """Some consecutive traces."""

    inputs: Batch
    samples: NDArray[Any]  # (traces, cycles): int16 for plain weights, else float32
    lengths: NDArray[np.int64]  # the cycles that each whole trace took
    outputs: dict[str, NDArray[np.uint8]]  # as they lie in memory


class Oscilloscope:
    """Trace i depends on the stimulus and i alone: not on the engine, the jobs or the block.

    Every trace is recorded over the same `span` of cycles, by default as long as the longest of
    the first few. One that has ended reads zero there, plus noise. Noise is added to the summed
    samples, so a `model` that is a Sampler should have none of its own.
    """

    def __init__(
        self,
        subject: Subject,
        model: Prober | Sampler,
        stimulus: Stimulus,
        *,
        noise: float = 0.0,
        span: range | None = None,
    ) -> None:
        self.subject, self.stimulus, self.noise = subject, stimulus, noise
        reference = self._record(0)
        self._steps = len(reference.path)
        self._path = _counted_path(reference)
        if not len(self._path):
            raise subject.error("the run never entered the window; was its function inlined?")
        if len(self._path) > limits.TRACE_INSTRUCTIONS:
            raise subject.error(
                f"a trace of {len(self._path):,} instructions exceeds the limit of "
                f"{limits.TRACE_INSTRUCTIONS:,}; give the scenario a `window`"
            )
        # Each worker holds a whole trace, at about 150 bytes for each instruction.
        self._jobs = min(subject.jobs, limits.TRACE_INSTRUCTIONS // len(self._path))
        self._pricing = model if isinstance(model, Sampler) and model.model.elmo else None
        prober = model.prober if isinstance(model, Sampler) else model
        self._table = Table(subject.program, prober, self._steps)
        self._phases = Phases(self._table)
        self._clock = Clock(self._table, _coprocessor_waits(subject, reference))
        self._simulators: dict[Engine, Simulator] = {}
        self._lanes_work = subject.options.engine != "unicorn" and bool(lane_builds())
        self.span = range(self._longest_of_the_first()) if span is None else span
        if len(self.span) > limits.TRACE_SAMPLES:
            raise subject.error(
                f"a trace of {len(self.span):,} samples exceeds the limit of "
                f"{limits.TRACE_SAMPLES:,}; record fewer cycles"
            )

    @property
    def counts_cycles(self) -> bool:
        """False for a core without timing rules, which gets one sample for each instruction."""
        return self._clock.counts_cycles

    @property
    def engine(self) -> Engine:
        """What simulates large blocks. It turns to Unicorn for good if the lanes give up."""
        return "lanes" if self._lanes_work else "unicorn"

    @cached_property
    def timeline(self) -> NDArray[np.uint32]:
        """The address of the instruction in each cycle of trace 0, from cycle 0 to its end."""
        return np.repeat(self._path, self._durations(self._path))

    def captures(self, count: int, first: int = 0) -> Iterator[Capture]:
        """Traces `first` onwards, in order and in blocks of bounded size."""
        size = self._block_size()
        for start in range(first, first + count, size):
            yield self.capture(start, min(size, first + count - start))

    def capture(self, first: int, count: int) -> Capture:
        batch = self.stimulus.inputs(first, count)
        if self._lanes_work and (count >= _FEWEST_LANES or self.subject.options.engine == "lanes"):
            try:
                return self._capture("lanes", batch)
            except NeedsUnicorn:
                self._lanes_work = False
        return self._capture("unicorn", batch)

    def _capture(self, engine: Engine, batch: Batch) -> Capture:
        subject, first, count = self.subject, batch.first, batch.count
        if engine not in self._simulators:
            self._simulators[engine] = Simulator(self._table, subject.target, engine, self._jobs)
        words = subject.layout.pack(batch)
        outputs = np.zeros((count, len(subject.layout.call.outputs)), np.uint32)

        def inputs(start: int, size: int) -> WordMatrix:
            return words[start - first : start - first + size]

        def keep(start: int, part: WordMatrix) -> None:
            outputs[start - first : start - first + len(part)] = part

        grid = CycleGrid(
            self._phases, self._clock, range(first, first + count), self.span, self._pricing
        )
        traces = Traces(inputs, self.stimulus.conditions, self._steps)
        self._simulators[engine].run(traces, first, count, Sinks(listen=grid.listen, outputs=keep))
        samples: NDArray[Any] = grid.samples
        if self.noise:
            seed = subject.inputs.seed_for(f"noise/{self.stimulus.conditions.mask_key}")
            samples = gaussian(Rows(seed, first, count), len(self.span), self.noise)
            samples += grid.samples
        return Capture(batch, samples, grid.lengths, subject.layout.unpack(outputs))

    def _block_size(self) -> int:
        # The whole trace passes through memory, however short the span.
        cycles = max(len(self.span), len(self._path))
        trace_bytes = 4 * (cycles + len(self.subject.layout.call.inputs))
        size = min(_MOST_TRACES_AT_ONCE, _BLOCK_BYTES // trace_bytes)
        if self._lanes_work:
            filled = lane_count() * self._jobs
            size = max(size // filled * filled, min(filled, _LARGEST_BLOCK_BYTES // trace_bytes))
        return max(size, self._jobs)

    def _record(self, trace: int) -> Recording:
        words = self.subject.layout.pack(self.stimulus.inputs(trace, 1))
        return self.subject.unicorn.record(self.stimulus.conditions, trace, words[0])

    def _durations(self, path: NDArray[np.uint32]) -> NDArray[np.intp]:
        return self._clock.durations(path, np.array([len(path)]))

    def _longest_of_the_first(self) -> int:
        scouts = range(1, min(_SCOUTED_TRACES, _SCOUTED_STEPS // self._steps))
        paths = [self._path, *(_counted_path(self._record(trace)) for trace in scouts)]
        distinct = {path.tobytes(): path for path in paths}
        return max(int(self._durations(path).sum()) for path in distinct.values())


def gaussian(rows: Rows, width: int, deviation: float) -> NDArray[np.float32]:
    """By Box and Muller, since numpy's own method cannot start at a given row."""
    half = -(-width // 2)
    uniform = rows.bits(2 * half, np.dtype(np.uint32)).astype(np.float32)
    uniform += 1
    uniform *= 2.0**-32
    radius = np.sqrt(np.log(uniform[:, :half]) * np.float32(-2 * deviation**2))
    angle = uniform[:, half:] * np.float32(2 * np.pi)
    noise = np.empty((rows.count, width), np.float32)
    noise[:, :half] = radius * np.cos(angle)
    noise[:, half:] = (radius * np.sin(angle))[:, : width - half]
    return noise


def _counted_path(recording: Recording) -> NDArray[np.uint32]:
    parts = [recording.path[first:last] for first, last in recording.counted]
    return np.concatenate([recording.path[:0], *parts])


def _coprocessor_waits(subject: Subject, reference: Recording) -> dict[int, int]:
    """The stores that started the coprocessor whenever they ran are taken to do so always."""
    keccak = subject.firmware.board.keccak
    if keccak is None:
        return {}
    starters, starts = np.unique(reference.path[reference.permutations], return_counts=True)
    return {
        int(address): keccak.cycles
        for address, count in zip(starters, starts, strict=True)
        if count == np.count_nonzero(reference.path == address)
    }
