"""Which engine runs a gate, and the way back to Unicorn."""

from collections.abc import Callable
from typing import TypeVar

from leakline.engines.faults import NeedsUnicorn
from leakline.engines.native import lane_builds
from leakline.engines.simulator import Engine
from leakline.gates.context import Subject
from leakline.gates.results import GateResult

Result = TypeVar("Result", bound=GateResult)
_FEWEST_LANES = 32  # below this, the empty lanes and the witnesses cost more than is gained


def on_best_engine(subject: Subject, traces: int, judge: Callable[[Engine], Result]) -> Result:
    choice, reason = subject.options.engine, None
    if choice == "auto" and traces < _FEWEST_LANES:
        reason = f"{traces} runs are too few to fill the lanes"
    elif choice != "unicorn" and lane_builds():
        try:
            return judge("lanes").model_copy(update={"engine": "lanes"})
        except NeedsUnicorn as obstacle:
            reason = str(obstacle)
    return judge("unicorn").model_copy(update={"engine": "unicorn", "engine_reason": reason})
