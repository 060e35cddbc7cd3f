"""The traces of one test: one fixed value and one way of masking, seen through one model."""

from dataclasses import replace
from functools import partial

from leakline.engines.faults import Event
from leakline.engines.log import Log
from leakline.engines.machine import Masks, WordMatrix
from leakline.engines.native import Words, lib
from leakline.engines.probes import Prober
from leakline.engines.simulator import Engine, Sinks, Traces
from leakline.engines.table import Table
from leakline.gates.context import Subject


class Experiment:
    """Trace 0, of the fixed class, is the reference run: it gives the public values of all."""

    def __init__(
        self,
        subject: Subject,
        prober: Prober,
        fixed: str,
        engine: Engine,
        masks: Masks = "fresh",
        limit: int | None = None,
    ) -> None:
        self.subject, self.fixed, self.masks = subject, fixed, masks
        conditions = replace(
            subject.conditions(f"leakage/{fixed}"),
            limit=limit or subject.scenario.max_instructions,
            masks=masks,
            fixed_class=fixed != "random",
        )
        # Not a method: the cycle through `traces` would keep the table's gigabytes alive.
        self.inputs = partial(_inputs, subject, fixed, masks)
        publics, reference = Words(), subject.unicorn
        reference.run(conditions, 0, self.inputs(0, 1), record=publics.native)
        self.steps = int(reference.job.steps)
        self.instructions = int(reference.job.counted_steps)
        self.declassified: list[Event] = [
            note for note in reference.notes() if note.kind == lib.LL_DECLASSIFIED
        ]
        if not self.instructions:
            raise subject.error("the run never entered the window; was its function inlined?")

        self.traces = Traces(self.inputs, replace(conditions, publics=publics), self.steps)
        self.table = Table(subject.program, prober, self.steps)
        self.simulator = subject.simulator(self.table, engine)
        # Alone and first, so that the nodes up to here are trace 0's, in order of time.
        unheard = Log(self.table, lambda chunk: None, 0, 1)
        self.simulator.unicorn.run(self.traces.conditions, 0, self.inputs(0, 1), log=unheard)
        self.timeline_nodes = len(self.table.nodes()) - 1

    def run(self, first: int, count: int, sinks: Sinks, label: str, whole: range) -> None:
        """`whole` is the stage of which these traces are a part, for the progress display."""

        def progress(done: int) -> None:
            self.subject.progress(label, first + done - whole.start, len(whole))

        self.simulator.run(self.traces, first, count, sinks, progress)


def _inputs(subject: Subject, fixed: str, masks: Masks, first: int, count: int) -> WordMatrix:
    return subject.layout.pack(subject.inputs.for_leakage(fixed, first, count, masks))
