"""leakline setup and leakline doctor"""

from typing import TYPE_CHECKING, Annotated

import typer

from leakline.errors import LeaklineError

if TYPE_CHECKING:
    from leakline.cli.needs import Need


def setup(
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail if an optional tool, such as Renode, is missing.")
    ] = False,
) -> None:
    """Install the tools that are missing, or print the command that does."""
    from leakline.cli.needs import NEEDS

    failed = False
    for need in NEEDS:
        if problem := _provide(need):
            fatal = strict or need.without is None
            lines = [f"{'error' if fatal else 'warning'}: {need.name}: {problem}", *_advice(need)]
            _say("\n  ".join(lines), error=True)
            failed |= fatal
    if failed:
        raise typer.Exit(2)


def doctor() -> None:
    """Show which tools were found, and how to mend what was not."""
    from leakline.cli.needs import NEEDS

    width = max(len(need.name) for need in NEEDS)
    failed = False
    for need in NEEDS:
        try:
            status, lines = "ok", [need.find()]
            need.try_out()
        except (LeaklineError, OSError) as error:
            status = "error" if need.without is None else "warning"
            lines = [*str(error).splitlines(), *_advice(need)]
            failed |= need.without is None
        head = f"{status:7}  {need.name:{width}}  "
        _say(head + f"\n{' ' * len(head)}".join(lines))
    if failed:
        raise typer.Exit(2)


def _provide(need: "Need") -> str | None:
    """Install it if it is missing. Returns what is still wrong."""
    try:
        need.find()
    except (LeaklineError, OSError) as error:
        if need.install is None:
            return str(error)
    else:
        return None
    _say(f"{need.name} is missing: installing it", error=True)
    try:
        need.install()
        found = need.find()
        need.try_out()
    except (LeaklineError, OSError) as error:
        return str(error)
    _say(f"{need.name}: {found}")
    return None


def _advice(need: "Need") -> list[str]:
    return [*([f"Without it, {need.without}."] if need.without else []), f"To mend: {need.mend()}"]


def _say(text: str, *, error: bool = False) -> None:
    from leakline.report.text import visible

    typer.echo(visible(text), err=error)
