"""Exceptions as messages: a user never sees a traceback unless they ask for it."""

import os
import traceback
from pathlib import Path

from leakline.errors import LeaklineError
from leakline.report.text import clipped, visible

MESSAGE_LIMIT = 20_000


def explain(error: BaseException) -> str:
    if os.environ.get("LEAKLINE_DEBUG"):
        traceback.print_exception(error)
    if isinstance(error, LeaklineError):
        message = str(error)
    elif isinstance(error, MemoryError):
        message = "out of memory"
    elif isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        frames = traceback.extract_tb(error.__traceback__)
        place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
        message = (
            f"unexpected {type(error).__name__}{place}: {error}\n"
            "This may be a bug in leakline; LEAKLINE_DEBUG=1 shows how it came about."
        )
    return clipped(visible(message), MESSAGE_LIMIT)
