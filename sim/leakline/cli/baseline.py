"""leakline baseline"""

from pathlib import Path
from typing import Annotated

import typer

from leakline.cli import parameters
from leakline.cli.parameters import DEFAULT_OUT
from leakline.cli.reports import conclude_with

DEFAULT_FILE = Path("ci/cycle-baseline.json")
BaselineFile = Annotated[Path, typer.Option("--file", metavar="FILE", help="The baseline.")]

app = typer.Typer(help="Hold cycle counts to those on record.", no_args_is_help=True)


@app.command()
def check(
    report: parameters.ReportFile = DEFAULT_OUT,
    file: BaselineFile = DEFAULT_FILE,
    strict: Annotated[
        bool, typer.Option("--strict", help="Make a count that cannot be compared an error.")
    ] = False,
    markdown: parameters.MarkdownFile = None,
) -> None:
    """Fail if a scenario is slower than its baseline by more than the tolerance."""
    from leakline.report import baseline
    from leakline.report.document import read_report

    conclude_with(
        lambda: baseline.check(baseline.read_baseline(file), read_report(report), strict=strict),
        markdown,
        baseline.MARKDOWN_SIZE,
    )


@app.command()
def update(
    report: parameters.ReportFile = DEFAULT_OUT,
    file: BaselineFile = DEFAULT_FILE,
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", min=0, max=1000, help="Default: the file's, or 2."),
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Drop the scenarios that the report does not know.")
    ] = False,
) -> None:
    """Record a run's cycle counts, with its compiler, as the baseline."""
    from leakline.cli.console import stdout
    from leakline.paths import shown
    from leakline.report import baseline
    from leakline.report.document import read_report
    from leakline.report.files import write_file
    from leakline.report.terminal import show
    from leakline.report.text import counted

    old = baseline.read_baseline(file) if file.exists() else baseline.Baseline(scenarios={})
    new = baseline.updated(old, read_report(report), prune=prune)
    if tolerance is not None:
        new = baseline.Baseline(tolerance_percent=tolerance, scenarios=new.scenarios)
    write_file(file, new.to_json())
    changed = sum(old.scenarios.get(name) != entry for name, entry in new.scenarios.items())
    total = counted(len(new.scenarios), "scenario")
    show(stdout(), f"{shown(file)} holds {total}; {changed:,} new or changed.")
