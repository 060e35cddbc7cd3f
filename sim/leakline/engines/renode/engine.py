"""Renode as the cycles gate sees it: one process for many runs."""

import contextlib
import struct
from typing import Self

from leakline.engines.renode.install import find_renode
from leakline.engines.renode.process import RenodeProcess
from leakline.engines.renode.protocol import Reply, Request, take_reply, write_request
from leakline.errors import LeaklineError

NOT_INSTALLED = "Renode is not installed; `leakline setup` installs it"

_SLOWEST_INSTRUCTIONS_PER_SECOND = 200_000


class Renode:
    """A context manager. The process starts on first use, and again after any failure.

    `timeout` is the seconds allowed for starting, and for a run beside the time that its
    instructions may take on a slow machine.
    """

    def __init__(self, timeout: float = 120) -> None:
        self._timeout = timeout
        self._installation = find_renode()
        self._process: RenodeProcess | None = None
        self._start_failure: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def available(self) -> bool:
        return self._installation is not None

    def identity(self) -> str | None:
        """Which Renode this is, for the keys of cached results. None when there is none."""
        return None if self._installation is None else self._installation.identity()

    def start(self) -> None:
        """Let Renode start up while the caller does other work. `run` reports any failure."""
        with contextlib.suppress(LeaklineError, OSError):
            self._launched()

    def wait_until_ready(self) -> None:
        """Raise unless this Renode starts and accepts the code that leakline loads into it."""
        self._ready()

    def run(self, request: Request) -> Reply:
        try:
            process = self._ready()
            write_request(process.directory, request)
            running_time = request.max_instructions / _SLOWEST_INSTRUCTIONS_PER_SECOND
            process.serve(self._timeout + running_time)
            return take_reply(process.directory, request)
        except (OSError, ValueError, struct.error) as error:
            self.close()
            raise LeaklineError(f"could not exchange files with Renode: {error}") from error
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.close()

    def _launched(self) -> RenodeProcess:
        if self._installation is None:
            raise LeaklineError(NOT_INSTALLED)
        if self._start_failure is not None:
            raise LeaklineError(self._start_failure)
        if self._process is None:
            self._process = RenodeProcess(self._installation)
        return self._process

    def _ready(self) -> RenodeProcess:
        if self._process is not None and self._process.ended_while_idle:
            self.close()
        process = self._launched()
        try:
            process.wait_until_ready(self._timeout)
        except LeaklineError as error:
            # It would fail the same way for every scenario, perhaps after the same long wait.
            self._start_failure = error.message
            self.close()
            raise
        return process
