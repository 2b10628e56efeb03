"""The user's summariser: any program that reads text on standard input and writes text."""

import math
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO

from whyforget.model.errors import InputError

TIMEOUT = 120.0
MOST_BYTES = 16_000_000
_PLACE = "`summariser`"
_CONTRACT = "It must read text on standard input and print the summary, in UTF-8, on standard output"


def summarise_with(command: str, text: str, timeout: float = TIMEOUT) -> str:
    """No shell is involved, and nothing in the program's process group outlives the call."""
    if not 0 < timeout < math.inf:
        raise InputError("`timeout`", f"{timeout:g} is out of range", "Use a number of seconds above 0")
    words = _words(command)
    # Files, not pipes: a program that reads nothing, or leaves a child behind, cannot block us.
    with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
        given.write(text.encode())
        given.seek(0)
        try:
            process = subprocess.Popen(words, stdin=given, stdout=out, stderr=err, start_new_session=True)
        except OSError as error:
            problem = f"{words[0]!r} cannot be started ({error.strerror or error})"
            raise InputError(_PLACE, problem, "Name an installed program, or give its path") from None
        try:
            code = _wait(process, timeout, out, err)
        finally:
            _stop(process)
        if code:
            ending = f"exited with status {code}" if code > 0 else f"was stopped by signal {-code}"
            raise InputError(_PLACE, f"{words[0]!r} {ending}{_last_words(err)}", "Try the command by itself")
        out.seek(0)
        try:
            summary = out.read(MOST_BYTES).decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise InputError(_PLACE, "its output is not UTF-8 text", _CONTRACT) from None
        if not summary:
            raise InputError(_PLACE, f"it printed no summary{_last_words(err)}", _CONTRACT)
        return summary


def without_arguments(command: str) -> str:
    """The program and the files that it is given. Any other argument may be a key."""
    program, *rest = _words(command)
    return " ".join([program, *(word if os.path.isfile(word) else "…" for word in rest)])  # noqa: PTH113


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(_PLACE, f"the command cannot be read ({error})", "Check its quotes") from None
    if not words:
        raise InputError(_PLACE, "the command is empty", "Name a program, such as 'python summarise.py'")
    return words


def _wait(process: subprocess.Popen[bytes], timeout: float, *outputs: IO[bytes]) -> int:
    deadline = time.monotonic() + timeout
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.02)
        if any(os.fstat(output.fileno()).st_size > MOST_BYTES for output in outputs):
            problem = f"it printed more than {MOST_BYTES // 1_000_000} MB"
            raise InputError(_PLACE, problem, "Make it print only the summary")
        if process.returncode is not None:
            return process.returncode
        if time.monotonic() > deadline:
            problem = f"it did not finish in {timeout:g} s and was stopped"
            raise InputError(_PLACE, problem, "Allow more seconds with `timeout`")


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _last_words(err: IO[bytes]) -> str:
    err.seek(max(0, err.seek(0, os.SEEK_END) - 400))
    words = " ".join(err.read(400).decode(errors="replace").split())
    return f"; its error output ends “{words}”" if words else ""
