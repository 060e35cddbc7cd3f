"""leakline list"""

from typing import Annotated

import typer

from leakline.cli import parameters
from leakline.cli.parameters import Profile


def list_scenarios(
    paths: parameters.Paths = None,
    patterns: parameters.Patterns = None,
    only: parameters.Only = None,
    profile: Annotated[
        Profile, typer.Option(help="Only the scenarios that this profile runs.")
    ] = Profile.nightly,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False,
) -> None:
    """List scenarios with their profile, gates and file. Builds nothing."""
    import json

    from leakline.cli.console import stderr, stdout
    from leakline.paths import shown
    from leakline.report.terminal import error_lines, show
    from leakline.runner.selection import Selection, gates_of, make_plan, selection_errors

    selection = Selection(paths or [], patterns or [], parameters.split_commas(only))
    plan = make_plan(selection, profile)
    rows = [[s.name, s.profile, ",".join(gates_of(s)), shown(s.file)] for s in plan.scenarios]
    if as_json:
        entries = [
            {
                "name": scenario.name,
                "profile": scenario.profile,
                "gates": gates_of(scenario),
                "file": shown(scenario.file),
                "description": scenario.description,
            }
            for scenario in plan.scenarios
        ]
        print(json.dumps(entries, indent=2))
    else:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        show(stdout(), *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
    errors = [entry.message or entry.name for entry in plan.broken]
    errors += selection_errors(plan, selection, profile)
    for message in errors:
        show(stderr(), *error_lines(message))
    raise typer.Exit(2 if errors else 0)
