"""Ctrl-C, SIGTERM and a closed terminal all unwind the program in the same way."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stopped(BaseException):
    def __init__(self, number: int) -> None:
        self.exit_status = 128 + number


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """The first signal raises KeyboardInterrupt; later ones must not cut the cleaning up short.

    Whatever becomes of that exception, the block ends in Stopped.
    """
    received: list[int] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    # nohup and background jobs start with a signal ignored, and mean it.
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, interrupt) for number in heeded}
    try:
        yield
    finally:
        if received:
            raise Stopped(received[0])
        for number, handler in previous.items():
            signal.signal(number, handler)
