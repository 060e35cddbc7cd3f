"""The native accumulators: per class, each node's visits and each sample's exact sums."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakline.engines.native import lib, owned, view
from leakline.engines.table import Table

SUM_BITS: int = lib.LL_SUM_BITS
MAX_TRACES = 32_000_000  # half of them, each adding 32, still fit in SUM_BITS


class Moments:
    """The arrays are views: they are valid while this object lives, and they add up by +=."""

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

    def new_tally(self) -> Any:
        """One thread's way in. What it adds shows after ll_tally_flush."""
        return owned(lib.ll_tally_new(self._native), lib.ll_tally_free, "a thread's moments")
