"""What a Python process costs, from its start to its end."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from whyforget.model.errors import InputError

_CHECKOUT = Path(__file__).parents[1]
"""Where a child can import `benchmarks`."""


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    peak_megabytes: float
    """Never less than its parent's."""
    cpu_seconds: float


def process(*arguments: object, refusal: str | None = None) -> Run:
    """It must succeed, or else fail with the words of the `refusal`."""
    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=_CHECKOUT) as child:
        said = child.stderr.read().decode(errors="replace") if child.stderr else ""
        _, status, usage = os.wait4(child.pid, 0)
    if status and not (refusal and refusal in said):
        raise InputError("benchmark", "a timed process failed", f"It said: {said.strip()}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(time.perf_counter() - start, peak, usage.ru_utime + usage.ru_stime)
