"""From the words that an engine logs to the samples of a model."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from leakline.engines.log import Chunk, Listener
from leakline.engines.native import ffi, lib
from leakline.engines.probes import Prober
from leakline.engines.program import Program
from leakline.engines.table import Table
from leakline.models.elmo import prices, steps
from leakline.models.elmo.files import ModelUnavailable
from leakline.models.model import Model
from leakline.models.prober import ModelProber

__all__ = ["ModelUnavailable", "Sampler", "Samples"]

_CELLS = 1 << 16  # of one delivery
_MOST_PER_EVENT = 1024
_NOISE_REACH = 8  # in standard deviations: no draw goes further


@dataclass(frozen=True)
class Samples:
    """Samples of some neighbouring traces, one column each. The arrays are reused afterwards.

    Each trace's rows come in order of execution. Where paths part, a sample may take several rows.
    """

    first_trace: int
    nodes: NDArray[np.uint32]  # (rows,)
    indices: NDArray[np.uint32]  # (rows,): which of the node's samples
    present: NDArray[np.bool_]  # (rows, traces)
    values: NDArray[np.float64]  # (rows, traces): zero where absent
    native: Any  # the same as an ll_samples

    def of_trace(self, trace: int) -> tuple[NDArray[Any], ...]:
        """Copies of the nodes, indices and values of one trace."""
        column = trace - self.first_trace
        present = self.present[:, column]
        return self.nodes[present], self.indices[present], self.values[present, column]


class Sampler:
    """One model on one program, with Gaussian noise of the standard deviation `noise`.

    Values are in the model's units. With `bits` they are instead multiplied by `scale` to fill
    that many bits, and are integers: the coefficients are rounded, so that sums stay sums.
    """

    def __init__(
        self,
        model: Model,
        program: Program,
        noise: float = 0,
        noise_key: int = 0,
        bits: int | None = None,
    ) -> None:
        self.model, self.noise, self._noise_key = model, noise, noise_key
        self._elmo = steps.ElmoProber(program.firmware) if model.elmo else None
        self.prober: Prober = self._elmo or ModelProber(model)
        self.gives_weights = not model.elmo and not noise  # as the engines add them up themselves

        coefficients = prices.read_coefficients(model.elmo.coefficients) if model.elmo else None
        largest = 32 if coefficients is None else prices.largest_value(coefficients)
        self.scale = 1.0
        if bits and not self.gives_weights:
            self.scale = 2.0 ** (bits - math.frexp(largest + _NOISE_REACH * noise)[1])

        def scaled(values: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.rint(values * self.scale) if bits else values

        if model.elmo and coefficients is not None:
            self._prices = prices.price_tables(
                scaled(coefficients), memory_bus=model.elmo.memory_bus
            )
        if noise:
            quantiles = special.ndtri((np.arange(lib.LL_QUANTILES) + 0.5) / lib.LL_QUANTILES)
            self._quantiles = scaled(quantiles * noise / (2 * quantiles.std()))

    def counts(self, table: Table, nodes: NDArray[Any]) -> NDArray[np.intp]:
        """How many samples each node has. Sample i of a node is number first_sample + i."""
        if self._elmo:
            return self._elmo.step_counts(table.nodes()["site"][nodes])
        starts = table.nodes()["first_sample"]
        return np.asarray(starts[nodes + 1] - starts[nodes], np.intp)

    def component(self, table: Table, site: int, index: int) -> str:
        return steps.COMPONENT if self._elmo else table.probes_at(site)[index].component

    def unpriced_share(self, table: Table, visits: NDArray[Any]) -> float | None:
        """Of the instructions that ran, from their visits by class. Only ELMO has any."""
        if not self._elmo:
            return None
        sites, runs = table.nodes()["site"][: len(visits)], visits.sum(axis=1)
        ran = (runs > 0) & (sites & 1 == 0)
        return float(np.average(self._elmo.is_unpriced(sites[ran]), weights=runs[ran]))

    @contextmanager
    def listening(self, table: Table, deliver: Callable[[Samples], None]) -> Iterator[Listener]:
        """A listener for one thread, which must hear its traces from start to end."""
        stream = _Stream(self, table, deliver)
        yield stream.hear
        stream.finish()


class _Stream:
    def __init__(self, sampler: Sampler, table: Table, deliver: Callable[[Samples], None]) -> None:
        self._sampler, self._deliver = sampler, deliver
        self._events = ffi.new("ll_events *", {"table": lib.ll_table_nodes(table.native)})
        self._rows = ffi.new("ll_samples *")
        self._elmo: Any = None

    def hear(self, chunk: Chunk) -> None:
        rows, events, width = self._rows, self._events, chunk.states.shape[1]
        if (chunk.first_trace, width) != (rows.first_trace, rows.width):
            self.finish()
            if width != rows.width:
                self._allocate(width)
            rows.first_trace = chunk.first_trace
        events.event_count, events.next_event, events.next_row = len(chunk.nodes), 0, 0
        events.nodes = ffi.from_buffer("uint32_t[]", chunk.nodes)
        events.states = ffi.from_buffer("uint8_t[]", chunk.states)
        events.words = ffi.from_buffer("uint32_t[]", chunk.words)
        while True:
            if self._elmo:
                lib.ll_elmo_price(self._elmo, events, rows)
            else:
                lib.ll_weigh(events, self._sampler.scale, rows)
            if events.next_event == events.event_count:
                return
            self._flush()

    def finish(self) -> None:
        if self._elmo:
            if self._rows.count + self._rows.width > self._rows.capacity:
                self._flush()
            lib.ll_elmo_finish(self._elmo, self._rows)
        self._flush()

    def _flush(self) -> None:
        rows, sampler = self._rows, self._sampler
        if not (count := rows.count):
            return
        if sampler.noise:
            quantiles = ffi.from_buffer("double[]", sampler._quantiles)
            lib.ll_add_noise(rows, self._events.table, sampler._noise_key, quantiles)
        nodes, indices, present, values = (array[:count] for array in self._arrays)
        self._deliver(Samples(rows.first_trace, nodes, indices, present, values, rows))
        rows.count = 0

    def _allocate(self, width: int) -> None:
        rows, elmo = self._rows, self._sampler._elmo
        rows.width = width
        rows.capacity = capacity = max(_CELLS // width, _MOST_PER_EVENT + width)
        nodes, indices = np.empty((2, capacity), np.uint32)
        present, values = np.empty((capacity, width), np.bool_), np.empty((capacity, width))
        self._arrays: tuple[NDArray[Any], ...] = (nodes, indices, present, values)
        rows.nodes = ffi.from_buffer("uint32_t[]", nodes)
        rows.indices = ffi.from_buffer("uint32_t[]", indices)
        rows.present = ffi.from_buffer("uint8_t[]", present)
        rows.values = ffi.from_buffer("double[]", values)
        if elmo:
            self._elmo = ffi.new("ll_elmo *", {"code_start": elmo.code_start})
            self._elmo.prices = ffi.from_buffer("ll_elmo_prices[]", self._sampler._prices)
            self._elmo.recipes = ffi.from_buffer("ll_elmo_recipe[]", elmo.recipes)
            self._elmo.state = self._state = ffi.new("uint32_t[]", lib.LL_ELMO_STATE_ROWS * width)
            self._elmo.pending = self._pending = ffi.new("double[]", width)
