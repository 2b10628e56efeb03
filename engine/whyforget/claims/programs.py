"""Runs a program of the user's, such as a summariser or a judge."""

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

MOST_BYTES = 16_000_000


def output_of(command: str, text: str, timeout: float, place: str, contract: str) -> str:
    """No shell is involved, and nothing in the program's process group outlives the call."""
    if not 0 < timeout < math.inf:
        raise InputError("`timeout`", f"{timeout:g} is out of range", "Use a number of seconds above 0")
    words = _words(command, place)
    # Files, not pipes: a program that reads nothing, or leaves a child behind, cannot block us.
    with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
        given.write(text.encode())
        given.seek(0)
        try:
            process = subprocess.Popen(words, stdin=given, stdout=out, stderr=err, start_new_session=True)
        except OSError as error:
            problem = f"{words[0]!r} cannot be started ({error.strerror or error})"
            raise InputError(place, problem, "Name an installed program, or give its path") from None
        try:
            code = _wait(process, timeout, place, out, err)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if code:
            ending = f"exited with status {code}" if code > 0 else f"was stopped by signal {-code}"
            raise InputError(place, f"{words[0]!r} {ending}{_last_words(err)}", "Try the command by itself")
        out.seek(0)
        try:
            output = out.read(MOST_BYTES).decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise InputError(place, "its output is not UTF-8 text", contract) from None
        if not output:
            raise InputError(place, f"it printed nothing{_last_words(err)}", contract)
        return output


def without_arguments(command: str, place: str = "`summariser`") -> str:
    """The program and the files that it is given. Any other argument may be a key."""
    program, *rest = _words(command, place)
    return " ".join([program, *(word if os.path.isfile(word) else "…" for word in rest)])  # noqa: PTH113


def _words(command: str, place: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(place, f"the command cannot be read ({error})", "Check its quotes") from None
    if not words:
        raise InputError(place, "the command is empty", "Name a program, such as 'python script.py'")
    return words


def _wait(process: subprocess.Popen[bytes], timeout: float, place: str, *outputs: IO[bytes]) -> int:
    deadline = time.monotonic() + timeout
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.02)
        if any(os.fstat(output.fileno()).st_size > MOST_BYTES for output in outputs):
            problem = f"it printed more than {MOST_BYTES // 1_000_000} MB"
            raise InputError(place, problem, "Make it print only its answer")
        if process.returncode is not None:
            return process.returncode
        if time.monotonic() > deadline:
            problem = f"it did not finish in {timeout:g} s and was stopped"
            mend = "Allow more seconds with `timeout`" if place == "`summariser`" else "Try it by itself"
            raise InputError(place, problem, mend)


def _last_words(err: IO[bytes]) -> str:
    err.seek(max(0, err.seek(0, os.SEEK_END) - 400))
    words = " ".join(err.read(400).decode(errors="replace").split())
    return f"; its error output ends “{words}”" if words else ""
