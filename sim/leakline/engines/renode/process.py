"""One Renode process that runs Server.cs, with a time limit on everything it is asked."""

import contextlib
import hashlib
import os
import queue
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections import deque
from importlib import resources
from pathlib import Path
from typing import IO

from leakline.engines.renode.install import Installation
from leakline.errors import LeaklineError
from leakline.paths import cache_directory

_MARK = "leakline: "
_LOG_LINES = 6
_NOISE = re.compile(r"\[INFO\]|^at \w+\.|No action for reset|\.renode-root")
_CONFIG = "[general]\ncompiler-cache-enabled = True\n"
_COMPILED = "renode/compiler-cache"  # where Renode keeps compiled C#, below XDG_CONFIG_HOME

# Without --console the monitor listens on a TCP port. `quit` is only reached if serving fails.
_ARGUMENTS = (
    *("--disable-gui", "--plain", "--console", "--config", "config"),
    *("--execute", "include @Server.cs"),
    *("--execute", "emulation ServeLeakline"),
    *("--execute", "quit"),
)


class RunFailed(LeaklineError):
    """Renode is alive, and says that the run went wrong."""


class RenodeProcess:
    """It starts at once. Everything that it writes goes into `directory`."""

    def __init__(self, installation: Installation) -> None:
        # Renode reads a semicolon in its working directory as a list of directories.
        parent = "/tmp" if ";" in tempfile.gettempdir() else None
        self._scratch = tempfile.TemporaryDirectory(
            prefix="leakline-renode-", dir=parent, ignore_cleanup_errors=True
        )
        self.directory = Path(self._scratch.name)
        self._answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._log: deque[str] = deque(maxlen=_LOG_LINES)
        self._ready = False

        server = (resources.files(__package__) / "Server.cs").read_bytes()
        (self.directory / "Server.cs").write_bytes(server)
        (self.directory / "config").write_text(_CONFIG)
        key = hashlib.sha256(os.fsencode(installation.identity()) + server).hexdigest()
        self._compiled = cache_directory("renode-server") / key
        _copy_whole(self._compiled, self.directory / _COMPILED)

        their_end, our_end = os.pipe()
        self._requests = os.fdopen(our_end, "wb", buffering=0)
        environment = {
            "LEAKLINE_REQUESTS": str(their_end),  # standard input belongs to Renode's monitor
            "TMPDIR": self._scratch.name,
            "XDG_CONFIG_HOME": self._scratch.name,
            "DOTNET_EnableDiagnostics": "0",  # or .NET listens on a socket for debuggers
            "DOTNET_TieredPGO": "0",  # profiling costs a short-lived process more than it gains
        }
        try:
            self._process = subprocess.Popen(
                [installation.executable, *_ARGUMENTS],
                cwd=self.directory,
                env=os.environ | installation.environment | environment,
                stdin=subprocess.PIPE,  # stays open and empty: at its end the monitor would spin
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[their_end],
                start_new_session=True,  # `renode` may be a script; its children must end with it
            )
        except OSError as error:
            self._release()
            raise LeaklineError(f"Renode does not start: {error}") from error
        finally:
            os.close(their_end)
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()

    @property
    def ended_while_idle(self) -> bool:
        return self._ready and self._process.poll() is not None

    def wait_until_ready(self, seconds: float) -> None:
        if not self._ready:
            self._expect("ready", seconds, "while starting")
            self._ready = True
            _copy_whole(self.directory / _COMPILED, self._compiled)

    def serve(self, seconds: float) -> None:
        """Have the request in `directory` carried out."""
        with contextlib.suppress(BrokenPipeError):  # the missing answer tells more
            self._requests.write(b"run\n")
        self._expect("done", seconds, "while running the routine")

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._release()

    def _release(self) -> None:
        self._requests.close()
        self._scratch.cleanup()

    def _expect(self, expected: str, seconds: float, when: str) -> None:
        try:
            answer = self._answers.get(timeout=seconds)
        except queue.Empty:
            raise self._failure(f"Renode hung {when}: no answer in {seconds:.0f} s") from None
        if answer is None:
            raise self._failure(f"Renode ended {when}")
        if answer != expected:
            raise RunFailed(f"in Renode, {answer.removeprefix('failed ')}")

    def _failure(self, cause: str) -> LeaklineError:
        log = list(self._log)
        return LeaklineError("\n".join([f"{cause}. Its last output:", *log]) if log else cause)

    def _listen(self, output: IO[bytes]) -> None:
        with output:
            for raw_line in output:
                line = raw_line.decode(errors="replace").strip()
                if line.startswith(_MARK):
                    self._answers.put(line.removeprefix(_MARK))
                elif line and not _NOISE.search(line):
                    self._log.append(line)
        self._answers.put(None)


def _copy_whole(source: Path, target: Path) -> None:
    """Copy a directory in one step or not at all: this only saves compiling Server.cs again."""
    if target.exists():
        return
    with contextlib.suppress(OSError):
        target.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            shutil.copytree(source, Path(scratch, "draft")).rename(target)
