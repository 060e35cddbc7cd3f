"""Progress bars on a terminal, and plain lines in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from leakline.cli.console import stderr, stdout
from leakline.report.document import ScenarioReport
from leakline.report.terminal import scenario_lines, show
from leakline.report.text import clipped, one_line
from leakline.runner.run import Observer

if TYPE_CHECKING:
    from rich.progress import Progress

SECONDS_BETWEEN_LINES = 15


@contextmanager
def watching() -> Iterator[Observer]:
    console = stderr()
    if not (console.file.isatty() and console.is_interactive):
        yield Lines()
        return
    from rich import progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    ) as bars:
        yield Bars(bars)


class Lines(Observer):
    """Speaks up only when the log has been quiet for a while."""

    def __init__(self) -> None:
        self._last_line = time.monotonic()
        self._total = self._finished = 0
        self._subject = ""

    def planned(self, scenarios: int) -> None:
        self._total = scenarios

    def started(self, name: str) -> None:
        self._subject = f"[{self._finished + 1}/{self._total}] {name}: "

    def progressed(self, label: str, done: int, total: int) -> None:
        if time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            share = f" {done / total:.0%}" if total else ""
            show(stderr(), f"...   {self._subject}{label}{share}")

    def finished(self, scenario: ScenarioReport) -> None:
        self._finished += 1
        self._last_line = time.monotonic()
        show(stdout(), *scenario_lines(scenario))


class Bars(Observer):
    """One bar for the run and one for the step at hand."""

    def __init__(self, bars: "Progress") -> None:
        self._bars = bars
        self._run = bars.add_task("reading scenarios", total=None)
        self._step = bars.add_task("", total=None, visible=False)
        self._label: tuple[str, bool] | None = None
        self._total = self._finished = 0

    def planned(self, scenarios: int) -> None:
        self._total = scenarios
        self._bars.update(self._run, total=scenarios)

    def started(self, name: str) -> None:
        title = f"[{self._finished + 1}/{self._total}] {clipped(one_line(name), 40)}"
        self._bars.update(self._run, description=title)
        self._label = None

    def progressed(self, label: str, done: int, total: int) -> None:
        if self._label != (label, bool(total)):
            self._label = label, bool(total)
            finished, self._step = self._step, self._bars.add_task("", total=None, visible=False)
            self._bars.remove_task(finished)
        title = clipped(one_line(label), 50)
        self._bars.update(
            self._step, description=title, completed=done, total=total or None, visible=True
        )

    def finished(self, scenario: ScenarioReport) -> None:
        self._finished += 1
        self._bars.advance(self._run)
        results = stdout()
        # On a shared terminal, only the bars' own console can print above them.
        show(self._bars.console if results.file.isatty() else results, *scenario_lines(scenario))
