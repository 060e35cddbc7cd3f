"""One t-test with its confirmation, or with the masks off."""

from dataclasses import dataclass

from leakline.engines.moments import Moments
from leakline.engines.simulator import Sinks
from leakline.gates.leakage import plots
from leakline.gates.leakage.experiment import Experiment
from leakline.gates.leakage.findings import leaks_of
from leakline.gates.results import Leak, LeakageTest
from leakline.models.model import Model
from leakline.stats import welch
from leakline.stats.first_order import FirstOrder, Screening

_FIRST_LOOK = 512  # traces, in which a control nearly always shows
_LONG_TRACE = 20_000  # instructions, from which each look at the moments is dear


@dataclass(frozen=True)
class Outcome:
    test: LeakageTest
    leaks: list[Leak]
    leaks_omitted: int
    notes: list[str]


class FirstOrderDetector:
    def __init__(self, model: Model, traces: int, threshold: float | None) -> None:
        self.model, self.traces, self.threshold = model, traces, threshold

    def test(self, experiment: Experiment, most_findings: int) -> Outcome:
        label = f"{self.model.name}, {experiment.fixed}"
        screening, growth = self.screen(experiment, label)
        candidates, notes = screening.candidates, []
        if len(candidates):
            fresh = range(first := self.traces + self.traces % 2, first + self.traces)
            moments = Moments(experiment.table)
            experiment.run(first, len(fresh), Sinks(moments), f"{label}, confirming", fresh)
            candidates = FirstOrder(moments, self.traces, self.threshold).confirmed(candidates)
            if not len(candidates):
                notes.append(f"{label}: |t| = {screening.max_t:.1f} did not recur on fresh traces")
        if screening.untested_sites:
            notes.append(f"{label}: {screening.untested_sites} instructions ran too rarely to test")

        per_class = self.traces // 2
        second_threshold = self.threshold or float(welch.threshold(1, per_class))
        effect = welch.detectable_effect(per_class, screening.usual_threshold, second_threshold)
        test = LeakageTest(
            model=self.model.name,
            fixed=experiment.fixed,
            samples=screening.samples,
            max_t=round(screening.max_t, 3),
            threshold=round(screening.threshold, 3),
            detectable_effect=float(f"{effect:.3g}"),
            t_trace=plots.t_trace(experiment, screening.peaks),
            functions=plots.function_spans(experiment),
            growth=growth,
        )
        return Outcome(test, *leaks_of(experiment, self.model, candidates, most_findings), notes)

    def control(self, experiment: Experiment) -> float | None:
        """The |t| of a leak, if the traces show one. It stops as soon as they do."""
        moments, done = Moments(experiment.table), 0
        label = f"{self.model.name}, {experiment.fixed}, masks off"
        for stop in sorted({min(_FIRST_LOOK, self.traces), self.traces}):
            experiment.run(done, stop - done, Sinks(moments), label, range(stop))
            screening, done = FirstOrder(moments, stop, self.threshold).screen(), stop
            if len(screening.candidates):
                return round(screening.max_t, 3)
        return None

    def screen(
        self, experiment: Experiment, label: str
    ) -> tuple[Screening, list[tuple[int, float]]]:
        """The test itself, and its max |t| at some points on the way."""
        moments, done, growth = Moments(experiment.table), 0, []
        for stop in self._looks(experiment):
            experiment.run(done, stop - done, Sinks(moments), label, range(self.traces))
            screening, done = FirstOrder(moments, stop, self.threshold).screen(), stop
            growth.append((stop, round(screening.max_t, 2)))
        return screening, growth

    def _looks(self, experiment: Experiment) -> list[int]:
        stop, factor = (2048, 4) if experiment.steps > _LONG_TRACE else (128, 2)
        looks = []
        while stop * 3 // 2 < self.traces:
            looks.append(stop)
            stop *= factor
        return [*looks, self.traces]
