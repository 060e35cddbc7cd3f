"""The tests and the control of each model, and the verdict that follows from them."""

from pathlib import Path

from leakline.engines.faults import Event, Fault
from leakline.engines.moments import MAX_TRACES
from leakline.engines.simulator import Engine
from leakline.errors import LeaklineError
from leakline.gates.context import Subject
from leakline.gates.engine_choice import on_best_engine
from leakline.gates.leakage.detector import FirstOrderDetector, Outcome
from leakline.gates.leakage.experiment import Experiment
from leakline.gates.results import Leak, LeakageResult
from leakline.models.model import load_model, model_file
from leakline.models.prober import ModelProber
from leakline.scenario.schema import Leakage, Scenario

_MOST_FINDINGS = {"clean": 100, "leak": 5}
_FEWEST_TRACES = 20


def model_files(scenario: Scenario) -> list[Path]:
    return [model_file(name) for name in (scenario.leakage.models if scenario.leakage else ())]


def judge(subject: Subject) -> LeakageResult:
    settings = subject.scenario.leakage
    if settings is None:
        raise subject.error("there is no [leakage] table")
    if settings.order != 1 or settings.noise:
        raise subject.error("only order = 1 without noise can be tested")
    counts = {
        name: subject.options.traces or traces
        for name, traces in settings.traces_by_model(subject.options.profile).items()
    }
    if not counts:
        raise subject.error(f"no leakage model runs in the profile {subject.options.profile}")
    for traces in counts.values():
        if not _FEWEST_TRACES <= traces <= MAX_TRACES:
            raise subject.error(
                f"a test takes {_FEWEST_TRACES} to {MAX_TRACES:,} traces, not {traces:,}"
            )
    return on_best_engine(
        subject,
        min(counts.values()),
        lambda engine: _Assessment(subject, settings, engine).run(counts),
    )


class _Assessment:
    def __init__(self, subject: Subject, settings: Leakage, engine: Engine) -> None:
        self.subject, self.settings, self.engine = subject, settings, engine
        self.declassified: list[Event] = []
        self.instructions = self.steps = 0

    def run(self, counts: dict[str, int]) -> LeakageResult:
        models = [(load_model(name), traces) for name, traces in counts.items()]
        detectors = [FirstOrderDetector(*model, self.settings.threshold) for model in models]
        by_model = [self._assess(detector) for detector in detectors]
        outcomes = [outcome for each in by_model for outcome in each]
        tests = [outcome.test for outcome in outcomes]
        worst = max(tests, key=lambda test: test.max_t / test.threshold)
        result = LeakageResult(
            verdict="error",
            expect=self.settings.expect,
            traces=max(counts.values()),
            order=self.settings.order,
            models=[model.name for model, _ in models],
            instructions=self.instructions,
            max_t=worst.max_t,
            threshold=worst.threshold,
            detectable_effect=max(test.detectable_effect or 0 for test in tests),
            tests=tests,
            findings=_distinct([leak for outcome in outcomes for leak in outcome.leaks]),
            findings_omitted=max(outcome.leaks_omitted for outcome in outcomes),
            declassified=self.subject.declarations(self.declassified),
            notes=[note for outcome in outcomes for note in outcome.notes],
        )
        quiet = [
            f"{detector.traces:,} simulated traces under {detector.model.name}"
            for detector, each in zip(detectors, by_model, strict=True)
            if not any(outcome.leaks for outcome in each)
        ]
        _conclude(result, quiet)
        return result

    def _assess(self, detector: FirstOrderDetector) -> list[Outcome]:
        prober, outcomes = ModelProber(detector.model), []
        for fixed in self.subject.inputs.fixed_values():
            outcomes.append(
                self._test(detector, Experiment(self.subject, prober, fixed, self.engine))
            )
            if outcomes[-1].leaks and self.settings.expect == "leak":
                break
        # A leak has already shown what the control would: that the test can see the secret.
        if not any(outcome.leaks for outcome in outcomes):
            self._control(detector, prober, outcomes)
        return outcomes

    def _test(self, detector: FirstOrderDetector, experiment: Experiment) -> Outcome:
        self.declassified += experiment.declassified
        self.instructions = max(self.instructions, experiment.instructions)
        self.steps = max(self.steps, experiment.steps)
        outcome = detector.test(experiment, _MOST_FINDINGS[self.settings.expect])
        self.subject.check_secret_sources(experiment.table)
        return outcome

    def _control(
        self, detector: FirstOrderDetector, prober: ModelProber, outcomes: list[Outcome]
    ) -> None:
        for outcome in outcomes:
            fixed = "seeded" if outcome.test.fixed == "random" else outcome.test.fixed
            outcome.test.control_t = self._with_masks_off(detector, prober, fixed)
            if outcome.test.control_t is not None:
                return
        raise self.subject.error(
            f"with the masks off, {detector.model.name} still finds no leak in "
            f"{detector.traces:,} traces, so this test cannot see the secret and a pass would "
            "mean nothing. Check that the routine reads its secret arguments inside the window, "
            "that they are not declassified, and that the traces and threshold allow a finding"
        )

    def _with_masks_off(
        self, detector: FirstOrderDetector, prober: ModelProber, fixed: str
    ) -> float | None:
        # A loop that rejects zero would never end; it need not run to the full limit to show it.
        patience = min(self.subject.scenario.max_instructions, 8 * self.steps + 100_000)
        try:
            experiment = Experiment(self.subject, prober, fixed, self.engine, "zero", patience)
            return detector.control(experiment)
        except Fault:
            pass
        try:
            return detector.control(Experiment(self.subject, prober, fixed, self.engine, "frozen"))
        except Fault as fault:
            message = f"the control fails with masks of zero, and with frozen ones: {fault.message}"
            raise LeaklineError(message, file=fault.file, line=fault.line) from None


def _distinct(leaks: list[Leak]) -> list[Leak]:
    """What the tests of several fixed values all found is one finding, at its strongest."""
    best: dict[object, Leak] = {}
    for leak in leaks:
        key = leak.model, leak.component, leak.address, *(p.address for p in leak.partners)
        if abs(leak.t) >= abs(best.get(key, leak).t):
            best[key] = leak
    return list(best.values())


def _conclude(result: LeakageResult, quiet: list[str]) -> None:
    order = ("first", "second", "third")[result.order - 1]
    silence = f"no {order}-order leakage detected in {' or '.join(quiet)}"
    count = len(result.findings) + result.findings_omitted
    leaks = f"{count:,} leak{'s' * (count != 1)}, with |t| up to {result.max_t:,.1f}"
    if result.expect == "leak":
        result.verdict = "fail" if quiet else "pass"
        result.message = f"a leak was expected, but {silence}" if quiet else f"as expected, {leaks}"
    elif result.findings:
        result.verdict, result.message = "fail", leaks
    else:
        result.verdict = "pass"
        effect = f"{result.detectable_effect} standard deviations"
        result.message = f"{silence}; an effect of {effect} would show with 90% power"
