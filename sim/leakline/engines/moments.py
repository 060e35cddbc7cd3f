"""The native accumulators: per class, each node's visits and each sample's exact sums."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakline.engines.native import ffi, lib, owned, view
from leakline.engines.table import Table
from leakline.errors import LeaklineError

SUM_BITS: int = lib.LL_SUM_BITS
MAX_TRACES = 32_000_000  # half of them, each adding 32, still fit in SUM_BITS


class Moments:
    """The arrays are views: they are valid while this object lives."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._native = owned(lib.ll_moments_new(table.native), lib.ll_moments_free, "the moments")

    def visits(self) -> NDArray[np.uint32]:
        count = len(self.table.nodes()) - 1
        return view(lib.ll_moments_visits(self._native), np.uint32, 2 * count).reshape(-1, 2)

    def cells(self) -> NDArray[np.uint64]:
        """(samples, 2): the sum in the low SUM_BITS, and the sum of squares above."""
        count = int(self.table.nodes()["first_sample"][-1])
        return view(lib.ll_moments_cells(self._native), np.uint64, 2 * count).reshape(-1, 2)

    def add(
        self, nodes: NDArray[Any], visits: NDArray[np.uint32], cells: NDArray[np.uint64]
    ) -> None:
        """Take in the arrays of another table's moments."""
        status = lib.ll_moments_add(
            self._native,
            self.table.native,
            ffi.from_buffer(
                "ll_node[]", np.require(nodes, requirements=["C", "A"]).view(np.uint32)
            ),
            len(visits),
            ffi.from_buffer("uint32_t[]", np.require(visits, requirements=["C", "A"])),
            ffi.from_buffer("uint64_t[]", np.require(cells, requirements=["C", "A"])),
        )
        if status == lib.LL_TABLE_MISMATCH:
            raise LeaklineError("a worker's samples do not fit this routine and model")
        if status != lib.LL_OK:
            raise LeaklineError("the workers' samples do not fit in this machine's memory")

    def new_tally(self) -> Any:
        """One thread's way in. What it adds shows after ll_tally_flush."""
        return owned(lib.ll_tally_new(self._native), lib.ll_tally_free, "a thread's moments")
