"""Results go to standard output; progress and errors to standard error."""

import os
import sys

from rich.console import Console


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader that has gone (`| head`) must not cost the reports or change the exit status."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def stdout() -> Console:
    return _Console(file=sys.stdout, highlight=False, markup=False, emoji=False)


def stderr() -> Console:
    return _Console(file=sys.stderr, highlight=False, markup=False, emoji=False)
