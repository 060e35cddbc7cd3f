"""Gate Cortex-M4 code on correctness, cycles, constant time and simulated power leakage."""

from typing import TYPE_CHECKING

from leakline.errors import LeaklineError

if TYPE_CHECKING:
    from leakline.api import Report, Routine, TraceBlock, TraceSet, load, run

__version__ = "0.1.0"
__all__ = ["LeaklineError", "Report", "Routine", "TraceBlock", "TraceSet", "load", "run"]

if not TYPE_CHECKING:
    # On demand, so that the command and the pytest plugin start without numpy.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'leakline' has no attribute {name!r}")
        from leakline import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
